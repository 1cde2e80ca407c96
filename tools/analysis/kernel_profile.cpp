#include "tools/analysis/kernel_profile.h"

#include <algorithm>

namespace callcap::analysis {

using reader::RawKernelSamples;

namespace {

// Each thread's first sample comes one interval after its start. So brief threads are all seen at
// the same few moments of their lives, and would give those places all their time.
KernelProfile::Samples fair_samples(const RawProcess& process) {
  constexpr uint64_t kFewestSamplesOfThread = 6;
  std::vector<uint64_t> seen_ns(process.threads.size());
  for (const RawKernelSamples& samples : process.kernel_samples) {
    if (samples.thread) seen_ns[*samples.thread] += samples.weight_ns;
  }
  KernelProfile::Samples fair;
  for (const RawKernelSamples& samples : process.kernel_samples) {
    if (!samples.thread || seen_ns[*samples.thread] >= process.threads[*samples.thread].threads *
                                                           kFewestSamplesOfThread *
                                                           process.kernel_interval_ns)
      fair.emplace_back(samples);
  }
  return fair;
}

}  // namespace

KernelProfile::KernelProfile(const RawProcess& process)
    : process_(process), samples_(fair_samples(process)), covered_(process.threads.size()) {
  if (process.kernel_interval_ns == 0) return;
  std::vector<uint32_t> by_function;
  own_sites_.reserve(process.nodes.size());
  for (const RawNode& node : process.nodes) {
    if (node.function == RawNode::kNoFunction || !node.is_compiled) {
      own_sites_.push_back(node.parent < own_sites_.size() ? own_sites_[node.parent] : kNoSite);
      continue;
    }
    if (node.function >= by_function.size()) by_function.resize(node.function + 1, kNoSite);
    uint32_t& site = by_function[node.function];
    if (site == kNoSite) site = sites_of_functions_[node.function] = add_site(node.function, false);
    own_sites_.push_back(site);
  }
  for (const reader::RawSamples& samples : process.samples) {
    if (samples.external_call.empty() || own_sites_[samples.node] == kNoSite) continue;
    const FunctionIndex function = sites_[own_sites_[samples.node]].function;
    const auto [entry, is_new] = sites_of_calls_.try_emplace({function, samples.external_call});
    if (is_new) entry->second = add_site(function, true);
  }
  std::set<FunctionIndex> mixed;
  for (const auto& [host, guest] : process.shared_code) mixed.insert({host, guest});
  for (Site& site : sites_) site.is_comparable = !mixed.contains(site.function);
  for (const RawKernelSamples& samples : samples_) {
    const uint32_t site = site_of(samples);
    if (site != kNoSite && samples.kind != RawKernelSamples::Kind::kRuntime)
      add_piece(site, rows_of(samples),
                static_cast<double>(samples.weight_ns) *
                    (samples.kind == RawKernelSamples::Kind::kProgram ? 1 : kShareOfEntryHook),
                samples.node);
  }
}

uint32_t KernelProfile::add_site(FunctionIndex function, bool is_call) {
  sites_.push_back({.function = function, .is_call = is_call});
  return static_cast<uint32_t>(sites_.size() - 1);
}

void KernelProfile::add_piece(uint32_t index, Rows rows, double ns, std::optional<NodeIndex> node) {
  Site& site = sites_[index];
  std::string name;
  for (const Function& row : rows) name += row.symbol + '\0' + row.library + '\0';
  const size_t piece = pieces_.try_emplace({index, name}, site.pieces.size()).first->second;
  if (piece == site.pieces.size()) site.pieces.push_back(std::move(rows));
  const auto add = [&](std::vector<double>& weights) {
    weights.resize(std::max(weights.size(), piece + 1));
    weights[piece] += ns;
  };
  add(site.weights);
  if (node) add(site.weights_on_paths[*node]);
}

uint32_t KernelProfile::site_of(NodeIndex node, const reader::RawSamples* samples) const {
  const uint32_t own = own_sites_.empty() ? kNoSite : own_sites_[node];
  if (own == kNoSite || samples == nullptr || samples->external_call.empty()) return own;
  return sites_of_calls_.at({sites_[own].function, samples->external_call});
}

uint32_t KernelProfile::site_of(const RawKernelSamples& samples) const {
  auto call = sites_of_calls_.find({samples.function, samples.call.symbol});
  for (auto [guest, end] = process_.shared_code.equal_range(samples.function);
       guest != end && call == sites_of_calls_.end(); ++guest)
    call = sites_of_calls_.find({guest->second, samples.call.symbol});
  if (call != sites_of_calls_.end()) return call->second;
  const auto own = sites_of_functions_.find(samples.function);
  return own != sites_of_functions_.end() ? own->second : kNoSite;
}

KernelProfile::Rows KernelProfile::rows_of(const RawKernelSamples& samples) const {
  Rows rows;
  if (samples.kind != RawKernelSamples::Kind::kProgram) return rows;
  const uint32_t site = site_of(samples);
  if (!samples.call.symbol.empty() && (site == kNoSite || !sites_[site].is_call))
    rows.push_back(samples.call);
  if (samples.is_in_kernel) rows.push_back(Function::kernel());
  if (!samples.inner.symbol.empty()) rows.push_back(samples.inner);
  return rows;
}

void KernelProfile::cover(std::span<const Account> accounts) {
  std::vector<double> seen_ns(accounts.size());
  for (const RawKernelSamples& samples : samples_) {
    if (samples.thread) seen_ns[*samples.thread] += static_cast<double>(samples.weight_ns);
  }
  // A thread that is nearly always in the kernel may have no samples outside it.
  const auto slack_ns = static_cast<double>(2 * process_.kernel_interval_ns);
  const bool sees_kernel = process_.about.kernel_sight == KernelSight::kAll;
  double all_seen_ns = slack_ns;
  double all_visible_ns = slack_ns;
  for (size_t thread = 0; thread < accounts.size() && !sites_.empty(); ++thread) {
    const double running_ns = accounts[thread].ns[kRunning];
    const double visible_ns = running_ns * (sees_kernel ? 1 : 1 - accounts[thread].system_share);
    covered_[thread] = running_ns > slack_ns && seen_ns[thread] >= (visible_ns - slack_ns) / 2;
    if (!covered_[thread]) continue;
    all_seen_ns += seen_ns[thread];
    all_visible_ns += visible_ns;
  }
  coverage_ = all_visible_ns > 0 ? std::min(all_seen_ns / all_visible_ns, 1.0) : 0;
  for (const RawKernelSamples& samples : samples_) {
    if (!samples.thread || !covered_[*samples.thread] ||
        samples.kind == RawKernelSamples::Kind::kRuntime)
      continue;
    const uint32_t site = site_of(samples);
    const auto ns = static_cast<double>(samples.weight_ns);
    const bool is_in_hook = samples.kind == RawKernelSamples::Kind::kEntryHook;
    (site != kNoSite ? sites_[site].seen_ns : seen_outside_ns_) +=
        ns * (is_in_hook ? kShareOfEntryHook : 1);
    if (is_in_hook && site != kNoSite) sites_[site].in_hooks_ns += ns;
  }
}

// External calls come first. What a function's own code has too much may just be the cursor's
// error.
void KernelProfile::add_system_time(std::span<const Account> accounts,
                                    std::span<const double> running_ns) {
  double left_ns = 0;
  for (size_t thread = 0; thread < accounts.size(); ++thread) {
    if (covered_[thread])
      left_ns += accounts[thread].ns[kRunning] * accounts[thread].system_share * coverage_;
  }
  for (const bool is_call : {true, false}) {
    std::vector<double> excess_ns(sites_.size());
    double whole_ns = 0;
    for (size_t index = 0; index < sites_.size(); ++index) {
      const Site& site = sites_[index];
      if (site.is_call == is_call && site.is_comparable)
        whole_ns += excess_ns[index] = std::max(running_ns[index] * coverage_ - site.seen_ns -
                                                    (1 - kShareOfEntryHook) * site.in_hooks_ns,
                                                0.0);
    }
    const double share = whole_ns > 0 ? std::min(left_ns / whole_ns, 1.0) : 0;
    left_ns -= share * whole_ns;
    for (uint32_t index = 0; index < sites_.size(); ++index) {
      const double ns = share * excess_ns[index];
      if (ns < static_cast<double>(process_.kernel_interval_ns)) continue;
      sites_[index].seen_ns += ns;
      add_piece(index, {Function::kernel()}, ns, std::nullopt);
      // Those samples alone would have nothing in the kernel.
      sites_[index].weights_on_paths.clear();
    }
  }
}

}  // namespace callcap::analysis
