// The views of types, of the allocator and of the heap.
#include <fmt/ranges.h>

#include "tools/views/columns.h"
#include "tools/views/ranking.h"
#include "tools/views/views.h"

namespace callcap::views {

void print_types(const Context& context) {
  const Query& query = context.query;
  const Metric metric = query.metric_named(
      context.options.pruning.sort.empty() ? "bytes" : context.options.pruning.sort);
  using Type = std::pair<std::string, Allocations>;
  const auto size = [&](const Type& type) {
    const Allocations& all = type.second;
    return static_cast<double>(metric.id == Metric::kAllocs
                                   ? all.blocks
                                   : all.bytes -
                                         (metric.id == Metric::kLive ? all.freed_bytes : 0));
  };
  std::vector<Type> types(query.collected.types.begin(), query.collected.types.end());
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
    if (query.has_option(kProfGc))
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
  const Query& query = context.query;
  const HeapSummary& heap = query.collected.heap;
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
  add(query.processes.size() > 1 ? "peak live in one process" : "peak live", std::nullopt,
      heap.peak_bytes);
  add("time in the allocator", std::nullopt, heap.allocator_ns, Unit::kTime);
  std::vector<Mark> marks = query.marks;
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
  const Query& query = context.query;
  const Metric bytes = query.require(Metric::kLive);
  const Metric blocks = query.require(Metric::kLiveBlocks);
  Table for_scripts(context.page);
  const auto print_dump = [&](const std::string& label, const Tree& tree) {
    std::vector<PathIndex> paths;
    for (PathIndex path = 1; path < tree.size(); ++path) {
      if (blocks.of(tree[path].values) != 0) paths.push_back(path);
    }
    const Cost& all = tree.total();
    const auto whole = static_cast<double>(bytes.of(all));
    const auto size = [&](PathIndex path) {
      return static_cast<double>(bytes.of(tree[path].values));
    };
    const size_t dropped = keep_largest(paths, context, bytes, whole, size);
    context.page.say(fmt::format("{}: {} live in {}", label, format_bytes(whole),
                                 counted(blocks.of(all), "block")));
    Table for_people(context.page);
    Table& table = context.page.is_for_scripts() ? for_scripts : for_people;
    const auto fill = [&](Row& row, PathIndex path) {
      row.text({"", "dump"}, label)
          .amount({"live", "live"}, bytes.of(tree[path].values), Unit::kBytes)
          .percent(size(path), whole);
      row.amount({"blocks", "blocks"}, blocks.of(tree[path].values), Unit::kCount);
      row.text({"allocated by", "path"},
               fmt::to_string(fmt::join(context.names_on(tree.paths(), path),
                                        row.is_for_scripts() ? ";" : " > ")),
               "", "  ");
    };
    if (!context.page.is_for_scripts() || !for_scripts.has_titles())
      table.declare([&](Row& row) { fill(row, CallTree::kRoot); });
    for (const PathIndex path : paths) table.add([&](Row& row) { fill(row, path); });
    table.print();
    say_dropped(context, dropped, "path");
  };
  for (const HeapDump& dump : query.collected.heap_dumps) print_dump(dump.label, Tree(dump.tree));
  print_dump("at the end", query.tree());
  context.page.say(
      "note: live does not mean leaked; nothing checks whether a block can still be reached",
      Tone::kFaint);
}

}  // namespace callcap::views
