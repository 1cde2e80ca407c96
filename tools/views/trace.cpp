#include <algorithm>
#include <utility>

#include "tools/views/columns.h"
#include "tools/views/ranking.h"
#include "tools/views/views.h"

namespace callcap::views {
namespace {

constexpr size_t kCallsShown = 200;

std::vector<const TracedCall*> choose_calls(const Context& context) {
  const Query& query = context.query;
  const PruningOptions& pruning = context.options.pruning;
  const double minimum =
      pruning.min.empty() ? 0
                          : minimum_amount(pruning.min, Metric(Metric::kTime),
                                           static_cast<double>(query.end_ns() - query.start_ns()));
  std::vector<const TracedCall*> calls;
  for (const TracedCall& call : query.trace) {
    if (static_cast<double>(call.end_ns - call.start_ns) >= minimum &&
        (pruning.depth == 0 || call.depth < pruning.depth))
      calls.push_back(&call);
  }
  return calls;
}

// Those that ended last, and so also all that were still open.
size_t keep_last(std::vector<const TracedCall*>& calls, size_t limit) {
  if (calls.size() <= limit) return 0;
  std::vector<const TracedCall*> latest = calls;
  std::ranges::stable_sort(latest, std::greater(), &TracedCall::end_ns);
  latest.resize(limit);
  std::ranges::sort(latest);
  return std::exchange(calls, latest).size() - limit;
}

std::string describe(const TracedCall& call, const Context& context) {
  std::string text = context.name_of(context.query.function_at(call.path)) + call.arguments;
  if (!call.result.empty()) text += " = " + call.result;
  if (call.end == TracedCall::End::kOpen) text += "  [did not return]";
  if (call.end == TracedCall::End::kSkipped) text += "  [exit not seen]";
  return call.has_entry ? text : text + "  [entry not seen]";
}

}  // namespace

void print_trace(const Context& context) {
  const Query& query = context.query;
  const PruningOptions& pruning = context.options.pruning;
  std::vector<const TracedCall*> calls = choose_calls(context);
  const size_t usual =
      context.prunes_by_default() && pruning.min.empty() ? kCallsShown : calls.size();
  const size_t dropped = keep_last(calls, pruning.limit != 0 ? pruning.limit : usual);
  say_dropped(context, dropped, "call");

  const bool has_fibers = std::ranges::any_of(query.trace, &TracedCall::fiber);
  Table table(context.page);
  const auto fill = [&](Row& row, const TracedCall& call, std::string_view thread) {
    add_moment(row, query, call.start_ns, 6);
    row.amount({"duration", "duration_ns"}, call.end_ns - call.start_ns, Unit::kTime,
               call.end == TracedCall::End::kReturned ? "" : "> ");
    row.number({"tid", "tid"}, std::to_string(call.tid), std::to_string(call.tid))
        .text({"thread", "thread"}, thread);
    row.amount({"", "depth"}, uint64_t{call.depth}, Unit::kCount)
        .flag("returned", call.end == TracedCall::End::kReturned);
    row.text({"", "function"}, context.name_of(context.query.function_at(call.path)))
        .text({"", "arguments"}, call.arguments);
    row.number({"", "result"}, "", call.result);
    if (has_fibers)
      row.number({"fiber", "fiber"}, call.fiber != 0 ? std::to_string(call.fiber) : "",
                 std::to_string(call.fiber));
    const size_t levels = std::max<size_t>(context.page.width() / 5, 1);
    const std::string indent =
        (call.depth > levels ? fmt::format("+{} ", call.depth / levels * levels) : "") +
        std::string(2 * (call.depth > levels ? call.depth % levels : call.depth), ' ');
    if (!row.is_for_scripts())
      row.text({"call", ""}, describe(call, context), indent, indent + "    ");
  };
  table.declare([&](Row& row) { fill(row, {}, ""); });
  for (const TracedCall* call : calls)
    table.add([&](Row& row) { fill(row, *call, query.threads[call->thread].name); });
  table.print();
}

}  // namespace callcap::views
