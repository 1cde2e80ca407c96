// The views of types, of the allocator and of the heap.
#include <fmt/ranges.h>

#include "tools/views/columns.h"
#include "tools/views/ranking.h"
#include "tools/views/views.h"

namespace callcap::views {
namespace {

std::string path_to(PathIndex path, const CallTree& tree, const Context& context) {
  std::vector<std::string_view> frames;
  for (const FunctionIndex function : functions_on(tree, path))
    frames.push_back(context.name_of(function));
  return fmt::to_string(fmt::join(frames, context.page.is_for_scripts() ? ";" : " > "));
}

}  // namespace

void print_types(const Context& context) {
  const Profile& profile = context.profile;
  const Metric metric = profile.metric_named(
      context.options.pruning.sort.empty() ? "bytes" : context.options.pruning.sort);
  using Type = std::pair<std::string, Allocations>;
  const auto size = [&](const Type& type) {
    const Allocations& all = type.second;
    return static_cast<double>(metric.name == "allocs"
                                   ? all.blocks
                                   : all.bytes - (metric.name == "live" ? all.freed_bytes : 0));
  };
  std::vector<Type> types(profile.collected.types.begin(), profile.collected.types.end());
  double whole = 0;
  for (const Type& type : types) whole += size(type);
  const bool has_size_classes =
      std::ranges::any_of(types, [](const Type& type) { return type.first.starts_with('['); });
  const size_t dropped = keep_largest(types, context, metric, whole, size);

  Table table(context.page);
  const auto fill = [&](Row& row, const Type& type) {
    const Allocations& all = type.second;
    row.amount({"allocs", "allocs"}, all.blocks, Unit::kCount)
        .amount({"bytes", "bytes"}, all.bytes, Unit::kBytes);
    if (profile.has_option(kProfGc))
      row.amount({"live", "live"}, all.bytes - all.freed_bytes, Unit::kBytes);
    row.percent(size(type), whole).text({"type", "type"}, type.first, "", "  ");
  };
  table.declare([&](Row& row) { fill(row, {}); });
  for (const Type& type : types) table.add([&](Row& row) { fill(row, type); });
  table.print();
  say_dropped(context, dropped, "type");
  if (has_size_classes)
    context.page.say("note: only `new` in code built with -g has a type; other blocks are by size",
                     Tone::kFaint);
}

void print_allocator(const Context& context) {
  const Profile& profile = context.profile;
  const HeapSummary& heap = profile.collected.heap;
  Table table(context.page);
  const auto add = [&](const std::string& what, std::optional<uint64_t> blocks, uint64_t amount,
                       Unit unit = Unit::kBytes) {
    table.add([&](Row& row) {
      blocks ? row.amount({"blocks", "blocks"}, *blocks, Unit::kCount)
             : row.blank({"blocks", "blocks"});
      row.amount({"amount", "amount"}, amount, unit)
          .text({"", "unit"}, unit_name(unit))
          .text({"what", "what"}, what);
    });
  };
  add("allocated", heap.all.blocks, heap.all.bytes);
  add("freed", heap.all.freed_blocks, heap.all.freed_bytes);
  add("live at the end", heap.all.blocks - heap.all.freed_blocks,
      heap.all.bytes - heap.all.freed_bytes);
  add(profile.processes.size() > 1 ? "peak live in one process" : "peak live", std::nullopt,
      heap.peak_bytes);
  add("time in the allocator", std::nullopt, heap.allocator_ns, Unit::kTime);
  std::vector<Mark> marks = profile.marks;
  const size_t dropped = keep_first(marks, context);
  for (const Mark& mark : marks) {
    add(fmt::format("live at mark {}{}{}", mark.marker, mark.comment.empty() ? "" : ", ",
                    mark.comment),
        std::nullopt, mark.live_bytes);
  }
  table.print();
  say_dropped(context, dropped, "mark");
}

void print_heap(const Context& context) {
  const Profile& profile = context.profile;
  const Metric bytes = profile.metric_named("live");
  const Metric blocks = profile.metric_named("live_blocks");
  Table for_scripts(context.page);
  const auto print_dump = [&](const std::string& label, const CallTree& tree) {
    std::vector<PathIndex> paths;
    for (PathIndex path = 1; path < tree.size(); ++path) {
      if (blocks.self(tree[path].values) != 0) paths.push_back(path);
    }
    const Subtree all = sum_subtrees(tree).front();
    const auto whole = static_cast<double>(bytes.total(all));
    const auto size = [&](PathIndex path) {
      return static_cast<double>(bytes.self(tree[path].values));
    };
    const size_t dropped = keep_largest(paths, context, bytes, whole, size);
    context.page.say(fmt::format("{}: {} live in {}", label, format_bytes(whole),
                                 counted(blocks.total(all), "block")));
    Table for_people(context.page);
    Table& table = context.page.is_for_scripts() ? for_scripts : for_people;
    const auto fill = [&](Row& row, PathIndex path) {
      row.text({"", "dump"}, label)
          .amount({"live", "live"}, bytes.self(tree[path].values), Unit::kBytes)
          .percent(size(path), whole);
      row.amount({"blocks", "blocks"}, blocks.self(tree[path].values), Unit::kCount);
      row.text({"allocated by", "path"}, path_to(path, tree, context), "", "  ");
    };
    if (!context.page.is_for_scripts() || !for_scripts.has_titles())
      table.declare([&](Row& row) { fill(row, CallTree::kRoot); });
    for (const PathIndex path : paths) table.add([&](Row& row) { fill(row, path); });
    table.print();
    say_dropped(context, dropped, "path");
  };
  for (const HeapDump& dump : profile.collected.heap_dumps) print_dump(dump.label, dump.tree);
  print_dump("at the end", profile.summed_tree());
  context.page.say(
      "note: live does not mean leaked; nothing checks whether a block can still be reached",
      Tone::kFaint);
}

}  // namespace callcap::views
