#include "tools/analysis/folds.h"

#include <algorithm>
#include <map>

#include "tools/analysis/lifetime.h"

namespace callcap::analysis {
namespace {

using reader::RawLink;
using reader::RawProcess;
using reader::RawStackSamples;

// By fold: its own cost, without that of the folds inside it.
std::map<PathIndex, Cost> costs_of_folds(const CallTree& tree, FunctionIndex fold) {
  std::map<PathIndex, Cost> costs;
  std::vector<Cost*> innermost(tree.size());
  for (PathIndex index = 1; index < tree.size(); ++index) {
    const Path& path = tree[index];
    Cost* cost = innermost[index] = path.function == fold ? &costs[index] : innermost[path.parent];
    if (cost != nullptr) *cost += path.values;
  }
  return costs;
}

// The share of the fold's cost that `some` have of `all` its samples.
Cost share_by_samples(const Cost& fold, const RawStackSamples& some, const RawStackSamples& all) {
  const auto part_of = [](auto whole, uint64_t part, uint64_t sum) {
    return to_whole_ns(static_cast<double>(whole) * static_cast<double>(std::min(part, sum)) /
                       static_cast<double>(std::max<uint64_t>(sum, 1)));
  };
  const uint64_t wait_ns = std::min(fold.wait_ns, fold.ns);
  const uint64_t own_wait_ns = part_of(wait_ns, some.blocked_us, all.blocked_us);
  Cost share;
  share.ns = part_of(fold.ns - wait_ns, some.running_us, all.running_us) + own_wait_ns;
  share.cpu_ns = part_of(fold.cpu_ns, some.running_us, all.running_us);
  share.wait_ns = own_wait_ns;
  const auto hits = static_cast<double>(some.count);
  const double draws = std::max(static_cast<double>(all.count), hits);
  const double step_ns = static_cast<double>(fold.ns) / draws;
  share.doubt.time = static_cast<float>(step_ns * step_ns * hits * (1 - hits / (draws + 1)));
  return share;
}

class ThreadFolds {
 public:
  ThreadFolds(const RawProcess& raw, uint32_t thread, std::span<const PathIndex> paths,
              CallTree& tree)
      : raw_(raw), thread_(thread), paths_(paths), tree_(tree) {}

  void add_times_on_stack() {
    if (raw_.stack_samples.empty()) return;
    const FunctionIndex fold = raw_.nodes[raw_.stack_samples.front().fold].function;
    const std::map<PathIndex, Cost> costs = costs_of_folds(tree_, fold);
    std::map<reader::NodeIndex, const RawStackSamples*> all;
    std::map<reader::NodeIndex, RawStackSamples> broken;
    for (const RawStackSamples& samples : raw_.stack_samples) {
      if (samples.function == fold) all[samples.fold] = &samples;
      if (samples.function == FunctionTable::kOtherPaths) broken[samples.fold] = samples;
    }
    std::set<FunctionIndex> without_rows{fold, FunctionTable::kOtherPaths};
    for (const reader::RawNode& node : raw_.nodes) {
      if (node.unwanted) without_rows.insert(node.function);
    }
    for (const RawStackSamples& samples : raw_.stack_samples) {
      const auto cost = costs.find(paths_[samples.fold]);
      if (raw_.nodes[samples.fold].thread != thread_ || without_rows.contains(samples.function) ||
          samples.count == 0 || cost == costs.end() || !all.contains(samples.fold))
        continue;
      const RawStackSamples& whole = *all[samples.fold];
      Cost share = share_by_samples(cost->second, samples, whole);
      // The function may have been on the part of the stack that a walk did not reach.
      const auto unseen_ns =
          static_cast<float>(share_by_samples(cost->second, broken[samples.fold], whole).ns);
      share.doubt.time += unseen_ns * unseen_ns;
      Values& row = tree_.values(tree_.child(cost->first, samples.function));
      row.folded.edit().elsewhere += share;
      row.recursive = true;
    }
  }

  void add_calls(std::span<const RawLink> links) {
    const std::vector<Cost> subtrees = sum_subtrees(tree_);
    for (const RawLink& link : links) {
      if (raw_.nodes[link.to].thread != thread_) continue;
      const PathIndex shared = paths_[link.to];
      const Boxed<Folded>& folded = tree_[shared].values.folded;
      if (!folded) continue;  // A filter of the runtime has left it out.
      const uint64_t cost = raw_.about.mode != Mode::kCounts
                                ? subtrees[shared].ns + folded->elsewhere.ns
                                : subtrees[shared].calls + folded->calls;
      Values row;
      row.calls = link.calls;
      row.recursive = true;
      row.doubt.folded = 1 + static_cast<float>(cost) * static_cast<float>(link.calls) /
                                 static_cast<float>(folded->calls);
      tree_.values(tree_[shared].parent).doubt.folded -= row.doubt.folded;
      tree_.append(paths_[link.from], tree_[shared].function, row);
    }
  }

 private:
  const RawProcess& raw_;
  uint32_t thread_;
  std::span<const PathIndex> paths_;
  CallTree& tree_;
};

}  // namespace

bool is_shared(const RawProcess& raw, reader::NodeIndex node) {
  return raw.nodes[raw.nodes[node].parent].is_fold;
}

std::vector<RawLink> take_shared_calls(const RawProcess& raw, std::vector<Values>& values) {
  std::vector<RawLink> links;
  for (RawLink link : raw.links) {
    link.calls = std::min(link.calls, values[link.to].calls);
    if (link.calls == 0 || !is_shared(raw, link.to) || raw.nodes[link.to].unwanted) continue;
    values[link.to].calls -= link.calls;
    values[link.to].folded.edit().calls += link.calls;
    links.push_back(link);
  }
  return links;
}

void add_folds(const RawProcess& raw, std::span<const RawLink> shared_calls,
               std::span<const PathIndex> paths, std::vector<CallTree>& trees) {
  std::set<uint32_t> threads;
  for (const RawLink& link : shared_calls) threads.insert(raw.nodes[link.to].thread);
  for (const RawStackSamples& samples : raw.stack_samples)
    threads.insert(raw.nodes[samples.fold].thread);
  for (const uint32_t thread : threads) {
    ThreadFolds folds(raw, thread, paths, trees[thread]);
    folds.add_times_on_stack();
    folds.add_calls(shared_calls);
  }
}

}  // namespace callcap::analysis
