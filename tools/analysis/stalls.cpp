#include "tools/analysis/stalls.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <unordered_map>

#include "common/recording/terms/limits.h"
#include "tools/analysis/folds.h"

namespace callcap::analysis {
namespace {

constexpr uint64_t kTimesTheMean = 100;

// By the last word of its name.
bool is_lock(const std::string& symbol) {
  static const llvm::Regex kLock(
      "(^|[_:])(timed|clock)?(rd|wr)?lock(_shared)?$|[a-z]Lock(Exclusive|Shared)?$|^(flock|lockf|"
      "flockfile)(64)?$");
  return kLock.match(name_of_symbol(symbol));
}

// Without this call, and without longer ones if they are few: a slow start must not hide it.
uint64_t mean_of_others(const std::vector<uint64_t>& long_calls, uint64_t duration_ns,
                        uint64_t calls, uint64_t total_ns) {
  uint64_t count = 0;
  uint64_t sum = 0;
  for (const uint64_t other : long_calls) {
    count += other >= duration_ns ? 1 : 0;
    sum += other >= duration_ns ? other : 0;
  }
  if (count * kFewestCallsForStall > calls) return (total_ns - duration_ns) / (calls - 1);
  return (total_ns - std::min(sum, total_ns)) / (calls - count);
}

// A fold and its shared nodes have no count that would tell the sampler one call from the next.
bool is_uncounted(const RawProcess& raw, NodeIndex node) {
  return raw.nodes[node].is_fold || is_shared(raw, node);
}

// Nested slow calls are one stall: the innermost.
void drop_enclosing_stalls(std::vector<Stall>& stalls) {
  std::ranges::sort(
      stalls, {}, [](const Stall& one) { return std::tuple(one.thread, one.start_ns, one.call); });
  std::vector<Stall> kept;
  for (Stall& stall : stalls) {
    const bool nests =
        !kept.empty() && kept.back().thread == stall.thread && kept.back().overlaps(stall);
    if (nests && stall.duration_ns > kept.back().duration_ns / 2)
      kept.back() = std::move(stall);
    else if (!nests)
      kept.push_back(std::move(stall));
  }
  stalls = std::move(kept);
}

}  // namespace

void find_stalls(const RawProcess& raw, const std::vector<PathIndex>& paths,
                 std::vector<CallTree>& trees, Events& events) {
  std::unordered_map<NodeIndex, std::vector<uint64_t>> long_calls;
  for (const reader::RawStall& record : raw.stalls)
    long_calls[record.node].push_back(record.duration_ns);
  std::vector<std::vector<Cost>> subtrees(trees.size());
  for (const reader::RawStall& record : raw.stalls) {
    const uint32_t thread = raw.nodes[record.node].thread;
    const PathIndex path = paths[record.node];
    if (is_uncounted(raw, record.node)) continue;
    if (path == CallTree::kRoot || raw.nodes[record.culprit].thread != thread) continue;
    CallTree& tree = trees[thread];
    if (subtrees[thread].empty()) subtrees[thread] = sum_subtrees(tree);
    Values& values = tree.values(path);
    const uint64_t total_ns = subtrees[thread][path].ns;
    const uint64_t duration_ns = std::min(record.duration_ns, total_ns);
    if (raw.nodes[record.node].untimed)
      values.longest_ns = std::max(values.longest_ns, duration_ns);
    if (values.calls < kFewestCallsForStall) continue;
    const uint64_t mean_ns =
        mean_of_others(long_calls[record.node], duration_ns, values.calls, total_ns);
    if (duration_ns <= kTimesTheMean * mean_ns || duration_ns == 0) continue;

    NodeIndex culprit = record.culprit;
    while (is_uncounted(raw, culprit)) culprit = raw.nodes[culprit].parent;
    Stall stall{.thread = thread,
                .tid = record.tid,
                .start_ns = record.start_ns & INT64_MAX >> 2U,
                .duration_ns = duration_ns,
                .blocked_ns = record.blocked_ns,
                .mean_ns = mean_ns,
                .call = raw.add_path_to(record.node, events.event_paths),
                .path = raw.add_path_to(culprit, events.event_paths),
                .external_call = culprit == record.culprit ? record.external_call : ""};
    stall.waits_for_lock = stall.blocked_ns > duration_ns / 2 && is_lock(stall.external_call);
    if (functions_on(tree, path).size() <= functions_on(tree, paths[culprit]).size())
      events.stalls.push_back(std::move(stall));
  }
  drop_enclosing_stalls(events.stalls);
}

}  // namespace callcap::analysis
