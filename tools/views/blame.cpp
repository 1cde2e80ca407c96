#include "tools/views/blame.h"

#include <fmt/ranges.h>

#include <cmath>

#include "tools/compare/blame.h"
#include "tools/queries/call_sites.h"
#include "tools/views/table.h"

namespace callcap::views {
namespace {

constexpr size_t kMostBlamedFunctions = 4;
constexpr size_t kMostBlamedLines = 3;
constexpr size_t kMostRefactorings = 4;

template <class Change>
void add_work(Row& row, const Change& one) {
  row.amount({"old work", ""}, int64_t{std::llround(one.old_work)}, Unit::kCount);
  row.amount({"new work", ""}, int64_t{std::llround(one.new_work)}, Unit::kCount);
  row.amount({"change", ""}, int64_t{std::llround(one.change())}, Unit::kCount,
             one.change() > 0 ? "+" : "");
}

std::string describe_change(const compare::FunctionChange& change,
                            const compare::Comparison& comparison, const Options& options) {
  const Tree& tree = comparison.after.tree;
  const PathIndex parent = tree[change.path].parent;
  std::string text = comparison.path_text(parent, change.path, options.full_names);
  if (parent != CallTree::kRoot)
    text += ", under " + comparison.path_text(tree[parent].parent, parent, options.full_names);
  if (change.old_calls == change.new_calls) return text + "; called as often as before";
  return fmt::format("{}; {}, was {}", text, counted(change.new_calls, "call"),
                     format_count(change.old_calls));
}

std::string describe_change(const compare::LineChange& line) {
  const std::string place = place_text(line.file, line.line);
  if (line.is_gone) return place + " of the old build no longer runs";
  const std::string times = counted(std::llround(line.new_count), "time");
  const std::string call = line.call.empty() ? "" : "; most in " + name_of_symbol(line.call);
  if (line.old_count == line.new_count)
    return fmt::format("{} ran {}, as before{}", place, times, call);
  return fmt::format("{} ran {}, was {}{}", place, times,
                     format_count(std::llround(line.old_count)), call);
}

}  // namespace

bool print_blame(const compare::Comparison& comparison, const Options& options, Page& page) {
  if (!comparison.before.query.has(Metric::kWork) || !comparison.after.query.has(Metric::kWork))
    return false;
  const std::vector<compare::FunctionChange> changes =
      compare::blame(comparison, kMostBlamedFunctions);
  Table table(page);
  for (const compare::FunctionChange& change : changes) {
    if (std::abs(change.change()) < std::abs(changes.front().change()) / 20) break;
    table.add([&](Row& row) {
      add_work(row, change);
      row.text({"where", ""}, describe_change(change, comparison, options), "", "    ");
    });
    for (const compare::LineChange& line :
         std::span(change.lines).first(std::min(change.lines.size(), kMostBlamedLines))) {
      if (std::abs(line.change()) < std::abs(change.lines.front().change()) / 10) break;
      table.add([&](Row& row) {
        add_work(row, line);
        row.text({"where", ""}, describe_change(line), "  ", "    ");
      });
    }
  }
  table.print();
  std::vector<std::string> unseen;
  for (const compare::LibraryChange& one : compare::more_library_calls(comparison)) {
    if (unseen.size() == kMostBlamedFunctions) break;
    unseen.push_back(fmt::format("{} {} (was {})", name_of_symbol(one.symbol),
                                 format_count(one.new_calls), format_count(one.old_calls)));
  }
  if (!unseen.empty())
    page.warn(fmt::format("more calls of code without hooks, whose work is unknown: {}",
                          fmt::join(unseen, ", ")));
  return true;
}

void print_refactorings(const Query& query, const Options& options, Page& page) {
  const Context context{query, options, page};
  constexpr const char* kTitles[] = {"renamed or moved",
                                     "extracted, and counted with its caller",
                                     "inlined, and counted with its caller",
                                     "moved, and counted where it was",
                                     "new, and not judged",
                                     "gone, and not judged"};
  constexpr const char* kRelations[] = {"was", "from", "into", "into", "", ""};
  for (size_t kind = 0; kind < std::size(kTitles); ++kind) {
    std::vector<std::string> texts;
    for (const Refactoring& one : query.refactorings) {
      if (static_cast<size_t>(one.kind) != kind) continue;
      texts.push_back(context.name_of(one.function));
      if (one.other != one.function)
        texts.back() += fmt::format(" ({} {})", kRelations[kind], context.name_of(one.other));
    }
    if (texts.size() > kMostRefactorings && !options.pruning.all) {
      texts[kMostRefactorings - 1] =
          fmt::format("and {} more", texts.size() - kMostRefactorings + 1);
      texts.resize(kMostRefactorings);
    }
    if (!texts.empty()) page.say(fmt::format("{}: {}", kTitles[kind], fmt::join(texts, ", ")));
  }
}

}  // namespace callcap::views
