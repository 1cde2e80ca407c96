#include "tools/queries/tree.h"

#include <llvm/ADT/DenseMap.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

namespace callcap {
namespace {

auto key_of_total(const FunctionTotal& total) { return std::pair(total.function, total.caller); }

Totals largest_first(Totals totals, const Metric& metric) {
  std::ranges::stable_sort(totals, std::greater(),
                           [&](const FunctionTotal& one) { return metric.size_of(one.subtree); });
  return totals;
}

}  // namespace

void add_totals(const Totals& more, Totals& into) {
  const auto known = std::ssize(into);
  for (const FunctionTotal& total : more) {
    const auto own = std::ranges::lower_bound(into.begin(), into.begin() + known,
                                              key_of_total(total), {}, key_of_total);
    if (own == into.begin() + known || key_of_total(*own) != key_of_total(total)) {
      into.push_back(total);
      continue;
    }
    own->values += total.values;
    own->subtree += total.subtree;
    own->folded_calls += total.folded_calls;
  }
  std::ranges::inplace_merge(into, into.begin() + known, {}, key_of_total);
}

bool Tree::is_small(const Cost& cost, const Cost& whole) {
  for (int id = Metric::kTime; id < static_cast<int>(cost.extras.size()); ++id) {
    const auto size = std::abs(static_cast<double>(Metric::column(id, cost)));
    if (size != 0 && size >= kSmallShare * std::abs(static_cast<double>(Metric::column(id, whole))))
      return false;
  }
  return true;
}

Tree::Tree(CallTree paths, std::vector<bool> is_cut)
    : paths_(std::move(paths)),
      totals_(sum_subtrees(paths_)),
      children_(paths_),
      is_cut_(std::move(is_cut)) {}

Tree Tree::abridged(std::span<const Tree* const> parts) {
  Tree sum;
  sum.functions_ = sum.calls_ = Totals();
  // For each path that is still to be expanded: the parts' paths that it sums.
  std::deque<std::vector<std::pair<const Tree*, PathIndex>>> members(1);
  std::map<const Tree*, std::vector<bool>> leads_to_long_call;
  for (const Tree* part : parts) {
    std::vector<bool>& leads = leads_to_long_call[part] = std::vector<bool>(part->size());
    for (const PathIndex path : part->indexes() | std::views::reverse) {
      if (leads[path] || (*part)[path].values.longest_ns > kLongCallNs)
        leads[(*part)[path].parent] = true;
    }
    members.front().emplace_back(part, CallTree::kRoot);
    sum.totals_.front() += part->total();
    add_totals(part->functions(), *sum.functions_);
    add_totals(part->calls(), *sum.calls_);
  }
  for (PathIndex path = 0; path < sum.size(); ++path, members.pop_front()) {
    const bool expands = path == CallTree::kRoot || !is_small(sum.total(path), sum.total()) ||
                         std::ranges::any_of(members.front(), [&](const auto& one) {
                           return leads_to_long_call[one.first][one.second];
                         });
    sum.is_cut_.push_back(false);
    for (const auto& [part, member] : members.front()) {
      if (!expands) {
        if (part->has_callees(member)) sum.is_cut_.back() = true;
        continue;
      }
      for (const PathIndex callee : part->children_.of(member)) {
        const PathIndex own = sum.paths_.child(path, (*part)[callee].function);
        sum.totals_.resize(sum.size());
        members.resize(sum.size() - path);
        sum.paths_.values(own) += (*part)[callee].values;
        sum.totals_[own] += part->total(callee);
        members[own - path].emplace_back(part, callee);
      }
    }
  }
  sum.children_ = Children(sum.paths_);
  return sum;
}

std::optional<PathIndex> Tree::find(std::span<const FunctionIndex> functions) const {
  PathIndex path = CallTree::kRoot;
  for (const FunctionIndex function : functions) {
    const std::span<const PathIndex> callees = children_.of(path);
    const auto next =
        std::ranges::find(callees, function, [&](PathIndex one) { return paths_[one].function; });
    if (next == callees.end()) return std::nullopt;
    path = *next;
  }
  return path;
}

std::optional<PathIndex> Tree::heaviest_path(FunctionIndex function, const Metric& metric) const {
  std::optional<PathIndex> best;
  for (const PathIndex path : indexes()) {
    if (paths_[path].function == function &&
        (!best || metric.of(total(path)) > metric.of(total(*best))))
      best = path;
  }
  return best;
}

std::vector<bool> Tree::outermost(const std::vector<bool>& among) const {
  std::vector<bool> is_outermost(size());
  llvm::DenseMap<uint64_t, uint32_t> open;  // By function.
  const auto counts = [&](PathIndex path) { return among.empty() || among[path]; };
  children_.walk(
      [&](PathIndex path) {
        is_outermost[path] = counts(path) && open[paths_[path].function]++ == 0;
      },
      [&](PathIndex path) {
        if (counts(path)) --open[paths_[path].function];
      });
  return is_outermost;
}

Totals Tree::sum_up(bool by_caller) const {
  Totals sums;
  llvm::DenseMap<std::pair<FunctionIndex, FunctionIndex>, uint32_t> indexes;
  std::vector<uint32_t> times_open;  // By sum.
  std::vector<uint32_t> stack;
  children_.walk(
      [&](PathIndex path) {
        const auto& [parent, function, values] = paths_[path];
        const FunctionIndex caller = by_caller ? caller_of(path) : 0;
        const auto [entry, is_new] = indexes.try_emplace({function, caller}, sums.size());
        if (is_new) sums.push_back({function, caller});
        times_open.resize(sums.size());
        FunctionTotal& sum = sums[stack.emplace_back(entry->second)];
        const bool is_outermost = times_open[entry->second]++ == 0;
        if (by_caller && parent == CallTree::kRoot) return;
        if (is_outermost) sum.subtree += total(path);
        if (values.is_folded_call()) sum.folded_calls += values.calls;
        if (by_caller) {
          sum.values.cost() += values;
          sum.values.flags() |= values;
          sum.values.folded += values.folded;
          return;
        }
        sum.values += values;
        sum.values.recursive |= !is_outermost;
        if (values.folded->elsewhere.ns != 0 && function >= FunctionTable::kFirstReal) {
          sum.subtree += values.folded->elsewhere;
          sum.values.has_folded_time = sum.values.total_sampled = true;
        }
      },
      [&](PathIndex /*path*/) {
        --times_open[stack.back()];
        stack.pop_back();
      });
  std::erase_if(sums, [&](const FunctionTotal& one) {
    return by_caller && one.subtree.is_zero() && one.values.is_zero();
  });
  std::ranges::sort(sums, {}, key_of_total);
  return sums;
}

const Totals& Tree::functions() const {
  return functions_ ? *functions_ : functions_.emplace(sum_up(false));
}

const Totals& Tree::calls() const { return calls_ ? *calls_ : calls_.emplace(sum_up(true)); }

const FunctionTotal& Tree::function(FunctionIndex function) const {
  static const FunctionTotal kAbsent;
  const auto found = std::ranges::equal_range(functions(), function, {}, &FunctionTotal::function);
  return found.empty() ? kAbsent : found.front();
}

Totals Tree::callers_of(FunctionIndex function, const Metric& metric) const {
  const auto found = std::ranges::equal_range(calls(), function, {}, &FunctionTotal::function);
  Totals callers(found.begin(), found.end());
  for (FunctionTotal& one : callers) one.function = one.caller;
  return largest_first(std::move(callers), metric);
}

Totals Tree::callees_of(FunctionIndex function, const Metric& metric) const {
  Totals callees;
  std::ranges::copy_if(calls(), std::back_inserter(callees),
                       [&](const FunctionTotal& one) { return one.caller == function; });
  return largest_first(std::move(callees), metric);
}

}  // namespace callcap
