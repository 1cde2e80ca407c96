#include "tools/analysis/work.h"

#include <algorithm>
#include <unordered_set>

#include "tools/analysis/flow.h"
#include "tools/analysis/open_calls.h"
#include "tools/model/prices.h"

namespace callcap::analysis {
namespace {

using Item = CodeCounts::Item;

// Over ten years of one processor. More comes of a damaged counter, and would overflow sums.
constexpr double kMostWork = 0x1p62;

// For a function whose price is unknown.
constexpr uint32_t kLeastPrice = 10;

// At least as much as any sum of these counts, or of their work.
double bound_of(const Code& code, const Flow& flow, std::span<const uint64_t> counts) {
  double bound = 0;
  for (const int64_t count : flow) bound += static_cast<double>(count);
  for (size_t index = 0; index < code.segments.size(); ++index) {
    if (flow[index] == 0) continue;
    const Code::Segment& segment = code.segments[index];
    uint64_t weight = segment.work_without_line;
    for (const Code::Piece& piece : segment.pieces) weight += uint64_t{piece.work} + 1;
    bound += static_cast<double>(flow[index]) * static_cast<double>(weight);
  }
  for (const Code::CallSite& call : code.calls) {
    if (flow[call.segment] != 0)
      bound += static_cast<double>(flow[call.segment]) * (code.price(call) + kLeastPrice);
    bound += static_cast<double>(counts[call.bytes_counter]);
  }
  return bound;
}

std::vector<int64_t> work_by_position(const Code& code, const Flow& flow,
                                      const std::vector<int64_t>& library_work) {
  std::vector<uint64_t> work(code.positions.size());
  for (size_t index = 0; index < code.segments.size(); ++index) {
    const auto count = static_cast<uint64_t>(flow[index]);
    if (count == 0) continue;
    work[0] += count * code.segments[index].work_without_line;
    for (const Code::Piece& piece : code.segments[index].pieces)
      work[piece.position] += count * piece.work;
  }
  for (size_t index = 0; index < code.calls.size(); ++index)
    work[code.calls[index].position] += library_work[index];
  return {work.begin(), work.end()};
}

CodeCounts count_lines(const reader::RawBlockCounts& raw, const LineCounter& counter,
                       const Flow& flow, const std::vector<int64_t>& work,
                       const std::vector<int64_t>& library_work) {
  const Code& code = *raw.code;
  CodeCounts counts{raw.code};
  const auto add = [&](Item item) {
    if (item.count != 0 || item.work != 0) counts.items.push_back(item);
  };
  for (uint32_t index = 0; index < code.positions.size(); ++index)
    add({Item::Kind::kPosition, index, counter.count_position(index, flow), work[index]});
  for (uint32_t index = 0; index < code.calls.size(); ++index)
    add({Item::Kind::kCall, index, flow[code.calls[index].segment], 0, library_work[index]});
  for (uint32_t index = 1; index < code.scopes.size(); ++index)
    add({Item::Kind::kScope, index, counter.count_scope(index, flow)});
  return counts;
}

// A function that has hooks and was called has a node.
std::unordered_set<size_t> hooked_symbols(const RawProcess& process,
                                          const FunctionTable& functions) {
  std::unordered_set<size_t> keys;
  std::vector<bool> seen(functions.size());
  for (const RawNode& node : process.nodes) {
    if (node.function == RawNode::kNoFunction || seen[node.function]) continue;
    seen[node.function] = true;
    keys.insert(key_of_symbol(functions[node.function].symbol));
  }
  return keys;
}

bool knows_work_of(const Code& code, const std::string& symbol) {
  return std::ranges::any_of(code.calls, [&](const Code::CallSite& call) {
    return call.symbol == symbol && code.knows_work_of(call);
  });
}

// By node: its calls of functions with hooks. Those in a scope count for the function that holds
// it.
std::vector<int64_t> hooked_calls_from(const RawProcess& process) {
  std::vector<int64_t> calls(process.nodes.size());
  for (const reader::RawLink& link : process.links) {
    calls[link.from] += static_cast<int64_t>(link.calls);
    calls[process.nodes[link.to].parent] -= static_cast<int64_t>(link.calls);
  }
  for (size_t index = calls.size(); index-- > 0;) {
    const RawNode& node = process.nodes[index];
    calls[node.parent] += node.is_scope ? calls[index] : static_cast<int64_t>(node.calls);
  }
  return calls;
}

// Returns the work of each call, as far as it is in code without hooks.
std::vector<int64_t> price_calls(const reader::RawBlockCounts& raw, const Flow& flow,
                                 const std::unordered_set<size_t>& hooked, int64_t hooked_calls,
                                 WorkFindings& found) {
  const Code& code = *raw.code;
  NodeWork& own = found.nodes[raw.node];
  std::vector<int64_t> work;
  int64_t through_pointers = 0;
  for (const Code::CallSite& call : code.calls) {
    const int64_t count = flow[call.segment];
    int64_t price = 0;
    if (call.symbol.empty()) {
      through_pointers += count;
    } else if (hooked.contains(call.key)) {
      hooked_calls -= count;
    } else if (count != 0) {
      found.library_calls.push_back({raw.node, call.symbol, static_cast<uint64_t>(count)});
      const bool is_known = code.knows_work_of(call);
      price = is_known || code.prices_calls == 0 ? code.price(call) : kLeastPrice;
      own.unknown_calls += is_known ? 0 : count;
    }
    own.prices += price * count;
    work.push_back(price * count + static_cast<int64_t>(raw.counts[call.bytes_counter] /
                                                        abi::kBytesPerInstruction));
    own.in_libraries += work.back();
  }
  own.unknown_calls += std::clamp<int64_t>(through_pointers - hooked_calls, 0, through_pointers);
  return work;
}

}  // namespace

WorkFindings add_work(const RawProcess& process, Vocabulary& names, bool with_lines,
                      std::vector<Values>& values) {
  WorkFindings found;
  if (process.block_counts.empty()) return found;
  const size_t metric = names.add(Metric(Metric::kWork));
  const std::unordered_set<size_t> hooked = hooked_symbols(process, names.functions);
  std::unordered_map<const Code*, FlowSolver> solvers;
  std::unordered_map<const Code*, LineCounter> counters;
  const OpenCalls open_calls(process, names.functions);
  const std::vector<int64_t> hooked_calls = hooked_calls_from(process);
  found.nodes.resize(values.size());
  double work_left = kMostWork;
  for (const reader::RawBlockCounts& raw : process.block_counts) {
    const Code& code = *raw.code;
    Values& own = values[raw.node];
    const FlowSolver& solver = solvers.try_emplace(&code, code).first->second;
    Flow flow = solver.solve(own.calls, raw.counts);
    const std::vector<uint32_t> places = open_calls.places_in(raw.node, code, flow);
    if (!places.empty()) flow = solver.solve_with_open_call(own.calls, raw.counts, places);
    const double bound = bound_of(code, flow, raw.counts);
    own.has_work = true;
    if (bound > work_left) {
      found.has_impossible_counts = true;
      continue;
    }
    work_left -= bound;
    found.has_older_work |= code.prices_calls == 0;
    const std::vector<int64_t> library_work =
        price_calls(raw, flow, hooked, hooked_calls[raw.node], found);
    const std::vector<int64_t> work = work_by_position(code, flow, library_work);
    for (const int64_t part : work) own.extras.add(metric, part);
    if (with_lines) {
      CodeCounts lines = count_lines(raw, counters.try_emplace(&code, code).first->second, flow,
                                     work, library_work);
      lines.was_running = !places.empty();
      own.lines.edit().add(lines);
    }
  }
  return found;
}

void add_checks_of_work(const RawProcess& process, const WorkFindings& found,
                        std::vector<Values>& values) {
  if (found.nodes.empty()) return;
  for (size_t node = 0; node < values.size(); ++node) {
    const NodeWork& work = found.nodes[node];
    Extras& extras = values[node].extras;
    extras.add(Metric::kUnknownCalls, work.unknown_calls);
    extras.add(Metric::kPricedWork,
               work.unknown_calls != 0 ? extras[Metric::kWork] : work.in_libraries);
  }
  for (const reader::RawSamples& samples : process.samples) {
    NodeIndex holder = samples.node;
    while (process.nodes[holder].is_scope && !process.nodes[holder].is_case)
      holder = process.nodes[holder].parent;
    if (!process.nodes[holder].is_compiled || values[holder].is_zero()) continue;
    const auto ns = static_cast<int64_t>(
        samples.weight_ns - std::min(samples.weight_ns, samples.blocked_ns + samples.queued_ns));
    // Samples do not tell a call through a pointer, or of an excluded function, from own code.
    const bool is_unknown =
        !values[holder].has_work ||
        (found.nodes[holder].unknown_calls != 0 &&
         (samples.external_call.empty() || price_of(samples.external_call) == 0));
    Extras& extras = values[holder].extras;
    extras.add(
        is_unknown || !samples.external_call.empty() ? Metric::kPricedNs : Metric::kCountedNs, ns);
    extras.add(Metric::kUnknownNs, is_unknown ? ns : 0);
  }
}

void measure_missing_work(const RawProcess& process, const std::vector<Values>& values,
                          const std::vector<TimeShare>& shares, std::vector<Thread>& threads) {
  std::vector<uint64_t> running(values.size());
  for (size_t node = 0; node < values.size(); ++node) running[node] = values[node].ns;
  for (const TimeShare& share : shares) {
    running[share.node] -= std::min(running[share.node], share.blocked_ns);
    if (share.library_call() == nullptr || !values[share.node].has_work) continue;
    const auto raw = std::ranges::lower_bound(process.block_counts, share.node, {},
                                              &reader::RawBlockCounts::node);
    if (!knows_work_of(*raw->code, share.library_call()->external_call))
      threads[process.nodes[share.node].thread].ns_without_work +=
          share.ns - std::min(share.ns, share.blocked_ns);
  }
  for (size_t node = 0; node < values.size(); ++node) {
    if (process.nodes[node].function == RawNode::kNoFunction || process.nodes[node].is_case)
      continue;
    Thread& thread = threads[process.nodes[node].thread];
    thread.running_ns += running[node];
    // The lines of a scope count in the function that holds it.
    if (values[node].has_work ||
        (process.nodes[node].is_scope && values[process.nodes[node].parent].has_work))
      continue;
    thread.ns_without_work += running[node];
    thread.calls_without_work += values[node].calls;
  }
}

}  // namespace callcap::analysis
