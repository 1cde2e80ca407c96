#include "tools/queries/query.h"

#include <algorithm>
#include <utility>

#include "tools/model/headline.h"

namespace callcap {
namespace {

using Trees = std::vector<std::shared_ptr<Tree>>;

std::shared_ptr<Tree> sum_of(Trees parts, bool abridges) {
  if (abridges) {
    std::vector<const Tree*> pointers;
    std::ranges::transform(parts, std::back_inserter(pointers), &Trees::value_type::get);
    return std::make_shared<Tree>(Tree::abridged(pointers));
  }
  if (parts.size() <= 1) return parts.empty() ? std::make_shared<Tree>() : parts.front();
  // The first may be huge, so it is not copied unless someone else needs it too.
  CallTree sum = parts[0].use_count() == 1 ? std::move(*parts[0]).take_paths() : parts[0]->paths();
  parts[0].reset();
  for (auto& part : std::span(parts).subspan(1)) sum.add(std::exchange(part, {})->paths());
  return std::make_shared<Tree>(std::move(sum));
}

Trees trees_of(const std::vector<Query::Group>& groups) {
  Trees trees;
  std::ranges::transform(groups, std::back_inserter(trees), &Query::Group::tree);
  return trees;
}

}  // namespace

Query::Query(Profile profile) : Facts(std::move(static_cast<Facts&>(profile))) {
  for (Profile::Group& group : profile.groups) {
    if (!group.tree.empty())
      groups.push_back({group, std::make_shared<Tree>(std::move(group.tree))});
  }
  sort_groups();
}

void Query::sort_groups() {
  std::ranges::stable_sort(groups, {}, [](const Group& group) {
    const Cost& all = group.tree->total();
    return std::tuple(~(all.ns - std::min(all.ns, all.wait_ns)), ~all.calls, group.label);
  });
}

Query Query::regrouped(Grouping grouping, bool abridges) && {
  if (grouping >= Grouping::kFirstThreadsApart) return std::move(*this);
  std::map<std::pair<FunctionIndex, std::string>, std::pair<ThreadSet, Trees>> joined;
  if (abridges && grouping != Grouping::kAllInOne) sum_ = sum_of(trees_of(groups), true);
  for (Group& group : std::exchange(groups, {})) {
    const FunctionIndex first = threads[group.threads.front()].first_function.value_or(0);
    auto& [set, trees] = joined[{grouping == Grouping::kByFirstFunction ? first : 0,
                                 grouping == Grouping::kByThreadName ? group.label : ""}];
    set.threads.insert(set.threads.end(), group.threads.begin(), group.threads.end());
    trees.push_back(std::move(group.tree));
  }
  for (auto& [key, members] : joined) {
    auto& [set, trees] = members;
    std::ranges::sort(set.threads);
    set.label = label_of(*this, set);
    groups.push_back({set, sum_of(std::move(trees), abridges)});
  }
  if (groups.size() == 1) sum_.reset();
  sort_groups();
  return std::move(*this);
}

const Tree& Query::tree() const {
  if (groups.size() == 1) return *groups.front().tree;
  if (!sum_) sum_ = sum_of(trees_of(groups), false);
  return *sum_;
}

size_t Query::count_paths() const {
  size_t paths = 0;
  for (const Group& group : groups) paths += group.tree->size() - 1;
  return paths;
}

Tail Query::tail_of(const FunctionTotal& total, const Group* group) const {
  const Durations& durations = *total.values.durations;
  const uint64_t p99 = durations.percentile(99);
  Tail tail{.least_ns = UINT64_MAX, .places = {}};
  std::map<FunctionIndex, double> weights;
  double whole = 0;
  for (const SlowSamples& one : slow_samples) {
    if (one.least_ns <= p99 / 2 || function_at(one.call) != total.function ||
        (group != nullptr && !std::ranges::binary_search(group->threads, one.thread)))
      continue;
    tail.least_ns = std::min(tail.least_ns, one.least_ns);
    weights[function_at(one.path)] += static_cast<double>(one.ns);
    whole += static_cast<double>(one.ns);
  }
  for (const auto& [ns, calls] : durations.counts) tail.calls += ns >= tail.least_ns ? calls : 0;
  for (const auto& [function, weight] : weights)
    tail.places.emplace_back(weight / std::max(whole, 1.0), function);
  std::ranges::sort(tail.places, std::greater());
  return tail;
}

}  // namespace callcap
