#include "tools/analysis/times.h"

#include <llvm/ADT/DenseMap.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tools/analysis/fit.h"
#include "tools/analysis/guesses.h"

namespace callcap::analysis {
namespace {

// The families of sums that the estimates must agree with.
enum Family : uint8_t { kBySite, kByState, kByGroup };

// How much of a time is taken to have been in a state that no sample found it in.
constexpr double kUnseenQueueing = 0.02;
constexpr double kUnseenWaiting = 0.001;
// Errors that more samples do not lessen, as shares of: the samples in a function's entry hook, the
// cost of reading the clock, and what the kernel's account has moved into another state.
constexpr double kErrorOfHooks = 0.25;
constexpr double kErrorOfRemoval = 0.5;
constexpr double kErrorOfMove = 0.15;

double square(double value) { return value * value; }
double part_of(double part, double whole) {
  return whole > 0 ? std::clamp(part / whole, 0.0, 1.0) : 0;
}
double sum_of(const ByState& ns) { return std::accumulate(ns.begin(), ns.end(), 0.0); }

// A node's own code or one of its external calls. Nothing tells apart the nodes of one function
// that have no samples, so all those in a group make one part.
struct Part {
  NodeIndex node = 0;  // The first.
  const reader::RawSamples* samples = nullptr;
  uint32_t thread = 0;
  uint32_t site = KernelProfile::kNoSite;
  uint32_t group = ClockTimes::kAlone;  // If it has none, its node's time is measured.
  Guess guess{};
  ByState seen{};
  ByState ns{};
  double samples_of_state = 0;
};

class Estimator {
 public:
  Estimator(const RawProcess& process, const Lifetime& lifetime, std::span<const double> work)
      : process_(process),
        ns_per_tick_(lifetime.ns_per_tick),
        has_states_(process.about.mode == Mode::kAdaptive && process.was_sampled),
        interval_ns_(interval_of_samples(process)),
        clock_(read_clock_times(process, lifetime)),
        guesses_(guess_times(process, ns_per_tick_, clock_, work)),
        times_{std::vector<NodeTime>(process.nodes.size()), {}, {}, KernelProfile(process)} {}

  Times estimate() && {
    settle_small_groups();
    add_parts();
    divide_by_samples();
    settle_accounts();
    fit();
    add_shares();
    return std::move(times_);
  }

 private:
  static constexpr uint32_t kNoPart = UINT32_MAX;

  // A large program has millions. No sample has seen them, so their guesses only need scaling.
  void settle_small_groups() {
    guessed_ns_.resize(clock_.group_ns.size());
    is_settled_.reserve(guessed_ns_.size());
    for (const double ns : clock_.group_ns) is_settled_.push_back(ns < interval_ns_ / 16);
    for (NodeIndex node = 0; node < guesses_.size(); ++node) {
      const uint32_t group = clock_.nodes[node].group;
      if (group == ClockTimes::kAlone) continue;
      // Each can then take what the others cannot.
      guessed_ns_[group] += guesses_[node].ns +=
          1e-9 * (std::max(clock_.nodes[node].pooled_ns, 0.0) + 1e-3);
      if (process_.nodes[node].sample_weight != 0) is_settled_[group] = false;
    }
    for (NodeIndex node = 0; node < guesses_.size(); ++node) {
      const uint32_t group = clock_.nodes[node].group;
      if (group != ClockTimes::kAlone && is_settled_[group])
        guesses_[node].ns *= clock_.group_ns[group] / guessed_ns_[group];
    }
  }

  // What of a node's time is fixed, and what the fit may change.
  [[nodiscard]] std::pair<double, double> fixed_and_open_ns(NodeIndex node) const {
    const ClockTimes::Node& measured = clock_.nodes[node];
    const bool is_open = measured.group != ClockTimes::kAlone && !is_settled_[measured.group];
    return {measured.own_ns + (is_open ? 0 : guesses_[node].ns), is_open ? guesses_[node].ns : 0};
  }

  uint32_t add_part(NodeIndex node, const reader::RawSamples* samples, uint32_t group,
                    Guess guess) {
    parts_.push_back({node, samples, process_.nodes[node].thread,
                      times_.kernel.site_of(node, samples), group, guess});
    return static_cast<uint32_t>(parts_.size() - 1);
  }

  void add_parts() {
    for (const reader::RawSamples& samples : process_.samples) {
      const NodeIndex node = samples.node;
      const uint32_t group = clock_.nodes[node].group;
      const auto all_ns = static_cast<double>(process_.nodes[node].sample_weight);
      if (samples.weight_ns == 0 || all_ns == 0) continue;
      const double ns = group != ClockTimes::kAlone ? guesses_[node].ns : clock_.nodes[node].own_ns;
      add_part(node, &samples, group,
               {ns * part_of(static_cast<double>(samples.weight_ns), all_ns),
                group != ClockTimes::kAlone ? guesses_[node].dispersion : interval_ns_});
    }
    llvm::DenseMap<std::pair<uint64_t, uint64_t>, uint32_t> known;
    const auto join = [&](NodeIndex node, uint32_t group, double ns) {
      if (ns <= 0) return kNoPart;
      const RawNode& about = process_.nodes[node];
      const uint32_t site = times_.kernel.site_of(node, nullptr);
      const auto [entry, is_new] = known.try_emplace(
          {uint64_t{about.thread} << 32U | group, uint64_t{about.function + 1} << 32U | site});
      if (is_new) entry->second = add_part(node, nullptr, group, {});
      Guess& sum = parts_[entry->second].guess;
      const double dispersion =
          group != ClockTimes::kAlone ? guesses_[node].dispersion : interval_ns_;
      sum = {sum.ns + ns, (sum.ns * sum.dispersion + ns * dispersion) / (sum.ns + ns)};
      return entry->second;
    };
    parts_of_nodes_.reserve(guesses_.size());
    for (NodeIndex node = 0; node < guesses_.size(); ++node) {
      const auto [fixed_ns, open_ns] = fixed_and_open_ns(node);
      const uint32_t group = clock_.nodes[node].group;
      const bool has_samples = process_.nodes[node].sample_weight != 0;
      parts_of_nodes_.emplace_back(
          join(node, ClockTimes::kAlone, has_samples && group == ClockTimes::kAlone ? 0 : fixed_ns),
          join(node, group, has_samples ? 0 : open_ns));
    }
    first_hook_part_ = parts_.size();
    for (uint32_t thread = 0; thread < clock_.hook_ns.size(); ++thread)
      parts_.push_back({.thread = thread, .guess = {clock_.hook_ns[thread], interval_ns_}});
  }

  // By thread: the share of its time that no sampler was there for.
  [[nodiscard]] std::vector<double> unwatched_shares() const {
    std::vector<double> shares(process_.threads.size());
    for (const reader::RawSamples& samples : process_.samples)
      shares[process_.nodes[samples.node].thread] += static_cast<double>(samples.weight_ns);
    for (size_t thread = 0; thread < shares.size(); ++thread) {
      const reader::RawAccount& account = process_.threads[thread].account;
      const double all_ns = clock_.thread_ns[thread] + clock_.hook_ns[thread];
      const double seen_ns =
          std::max(shares[thread] + static_cast<double>(account.blocked_in_runtime_ns),
                   static_cast<double>(account.watched_ns));
      const bool is_by_chance =
          seen_ns > 0 && all_ns - seen_ns < 3 * std::sqrt(all_ns * interval_ns_);
      shares[thread] = !has_states_ ? 1 : is_by_chance ? 0 : 1 - part_of(seen_ns, all_ns);
    }
    return shares;
  }

  // A part without samples is taken to wait as much as its function does elsewhere.
  void divide_by_samples() {
    std::unordered_map<FunctionIndex, std::pair<double, double>> functions;  // Blocked, and all.
    for (const reader::RawSamples& samples : process_.samples) {
      auto& [blocked_ns, all_ns] = functions[process_.nodes[samples.node].function];
      blocked_ns += static_cast<double>(samples.blocked_ns);
      all_ns += static_cast<double>(samples.weight_ns);
    }
    unwatched_ = unwatched_shares();
    for (Part& part : parts_) {
      const reader::RawSamples none;
      const reader::RawSamples& samples = part.samples != nullptr ? *part.samples : none;
      const auto weight_ns = static_cast<double>(samples.weight_ns);
      const auto share = [&](uint64_t ns) { return part_of(static_cast<double>(ns), weight_ns); };
      double blocked = share(samples.blocked_ns);
      if (&part >= &parts_[first_hook_part_]) {
        blocked = part_of(
            static_cast<double>(process_.threads[part.thread].account.blocked_in_runtime_ns),
            part.guess.ns);
      } else if (const auto function = functions.find(process_.nodes[part.node].function);
                 part.samples == nullptr && function != functions.end()) {
        blocked = part_of(function->second.first, function->second.second);
      }
      const double unknown = std::min(share(samples.unknown_ns), 1 - blocked);
      const double queued = std::min(share(samples.queued_ns), 1 - blocked - unknown);
      const double seen = unwatched_[part.thread] > 0 ? part_of(weight_ns, part.guess.ns) : 1;
      const double ns = part.guess.ns * seen;
      part.seen = {ns * (1 - blocked - queued - unknown), ns * blocked, ns * queued,
                   part.guess.ns - ns * (1 - unknown)};
      part.samples_of_state = weight_ns / interval_ns_;
    }
  }

  void settle_accounts() {
    std::vector<ByState> seen(process_.threads.size());
    std::vector<double> variances(seen.size(), square(interval_ns_));
    std::vector<double> open_ns(clock_.group_ns.size());
    for (const Part& part : parts_) {
      if (part.group != ClockTimes::kAlone) open_ns[part.group] += part.guess.ns;
    }
    for (const Part& part : parts_) {
      const double scale = part.group != ClockTimes::kAlone && open_ns[part.group] > 0
                               ? clock_.group_ns[part.group] / open_ns[part.group]
                               : 1;
      for (size_t state = 0; state < kStates; ++state)
        seen[part.thread][state] += scale * part.seen[state];
      variances[part.thread] += scale * part.seen[kBlocked] * (interval_ns_ + bias_of_waits(part));
    }
    for (size_t thread = 0; thread < seen.size(); ++thread) {
      accounts_.push_back(has_states_ ? settle_account(process_.threads[thread], ns_per_tick_,
                                                       seen[thread], std::sqrt(variances[thread]))
                                      : Account{seen[thread]});
    }
  }

  // As a dispersion. The sampler gets a processor most easily while a thread waits, and so sees too
  // much of brief waits. And each wait ends in a moment in the queue, which it takes for running.
  static double bias_of_waits(const Part& part) {
    const double blocked = part_of(part.seen[kBlocked], part.guess.ns);
    return part.guess.ns * blocked * (1 - blocked);
  }

  // Returns each site's sum, and notes its variance.
  std::vector<uint32_t> add_sums_of_sites(Fit& fit) {
    KernelProfile& kernel = times_.kernel;
    kernel.cover(accounts_);
    std::vector<double> running_ns(kernel.sites().size());
    for (const Part& part : parts_) {
      if (part.site != KernelProfile::kNoSite && kernel.covers(part.thread))
        running_ns[part.site] += part.seen[kRunning];
    }
    if (process_.about.kernel_sight == KernelSight::kUser)
      kernel.add_system_time(accounts_, running_ns);
    double covered_ns = 0;
    for (uint32_t thread = 0; thread < accounts_.size(); ++thread) {
      if (kernel.covers(thread))
        covered_ns += accounts_[thread].ns[kRunning] *
                      part_of(clock_.thread_ns[thread], sum_of(accounts_[thread].ns));
    }
    double seen_ns = kernel.seen_outside_ns();
    for (const KernelProfile::Site& site : kernel.sites()) seen_ns += site.seen_ns;
    std::vector<uint32_t> sums(running_ns.size(), Fit::kNone);
    site_variances_.assign(sums.size(), INFINITY);
    const double scale = seen_ns > 0 ? covered_ns / seen_ns : 0;
    const double step_ns = scale * static_cast<double>(process_.kernel_interval_ns);
    for (size_t index = 0; index < sums.size() && scale > 0; ++index) {
      const KernelProfile::Site& site = kernel.sites()[index];
      if (!site.is_comparable) continue;
      const double ns = scale * site.seen_ns;
      site_variances_[index] =
          step_ns * (ns + step_ns / 2) + square(kErrorOfHooks * scale * site.in_hooks_ns) +
          square((1 - kernel.coverage()) * std::max(ns, running_ns[index]) / 2) + 1;
      sums[index] = fit.add_sum(kBySite, ns, site_variances_[index]);
    }
    return sums;
  }

  void fit() {
    Fit fit;
    const std::vector<uint32_t> sites = add_sums_of_sites(fit);
    std::vector<std::array<uint32_t, kStates>> states(accounts_.size());
    for (size_t thread = 0; thread < states.size() && has_states_; ++thread) {
      for (size_t state = 0; state < kStates; ++state)
        states[thread][state] = fit.add_sum(kByState, accounts_[thread].ns[state]);
    }
    std::vector<uint32_t> groups(clock_.group_ns.size());
    llvm::DenseMap<NodeIndex, uint32_t> measured_nodes;
    for (const Part& part : parts_) {
      uint32_t alone = Fit::kNone;
      const bool is_measured = part.group == ClockTimes::kAlone;
      uint32_t& group = !is_measured              ? groups[part.group]
                        : part.samples != nullptr ? measured_nodes[part.node]
                                                  : alone;
      if (group == Fit::kNone)
        group = fit.add_sum(kByGroup, !is_measured              ? clock_.group_ns[part.group]
                                      : part.samples != nullptr ? clock_.nodes[part.node].own_ns
                                                                : part.guess.ns);
      const uint32_t site = part.site != KernelProfile::kNoSite && times_.kernel.covers(part.thread)
                                ? sites[part.site]
                                : Fit::kNone;
      // What samples have not told may turn out to be in any state, if the kernel's account knows
      // it.
      const double untold_ns = part.seen[kUnknown];
      const double open_ns = accounts_[part.thread].is_final ? untold_ns / 2 : 0;
      const double told_ns = part.guess.ns - untold_ns;
      const ByState unseen{kUnseenWaiting * told_ns + open_ns, kUnseenWaiting * told_ns + open_ns,
                           kUnseenQueueing * (told_ns + open_ns), 0};
      const double bias = bias_of_waits(part) + open_ns;
      for (size_t state = 0; state < kStates; ++state) {
        fit.add_value(part.seen[state] + unseen[state],
                      (state == kBlocked ? interval_ns_ : part.guess.dispersion) + bias,
                      {state == kRunning ? site : Fit::kNone, states[part.thread][state], group});
      }
    }
    fit.solve();
    for (size_t index = 0; index < fit.size(); ++index)
      parts_[index / kStates].ns[index % kStates] = fit[index];
  }

  // By part: its variance over its size, now that the kernel's samples have been heard too.
  [[nodiscard]] std::vector<double> final_dispersions() const {
    std::vector<std::pair<double, double>> sites(site_variances_.size());  // Size and variance.
    for (const Part& part : parts_) {
      if (part.site == KernelProfile::kNoSite || !times_.kernel.covers(part.thread)) continue;
      sites[part.site].first += sum_of(part.ns);
      sites[part.site].second += sum_of(part.ns) * part.guess.dispersion;
    }
    std::vector<double> dispersions;
    dispersions.reserve(parts_.size());
    for (const Part& part : parts_) {
      const double ns = std::max(sum_of(part.ns), 1.0);
      double dispersion = part.guess.dispersion;
      if (part.site != KernelProfile::kNoSite && times_.kernel.covers(part.thread))
        dispersion *= std::lerp(1 / (1 + sites[part.site].second / site_variances_[part.site]), 1.0,
                                unwatched_[part.thread]);
      // Without a sampler, what the guesses have missed of a group may have been anyone's.
      if (part.group != ClockTimes::kAlone) {
        const double whole_ns = std::max(clock_.group_ns[part.group], 1.0);
        dispersion +=
            square(unwatched_[part.thread] * (whole_ns - guessed_ns_[part.group])) / whole_ns;
      }
      dispersions.push_back(std::min(
          std::max(dispersion, process_.samples.empty() ? 0 : interval_ns_ / 2), 1e6 * ns));
    }
    return dispersions;
  }

  // `ns` is by state.
  TimeShare& add_share(NodeIndex node, const Part& part, const ByState& ns) {
    TimeShare share{
        .node = node, .site = part.site, .ns = to_whole_ns(sum_of(ns)), .samples = part.samples};
    share.blocked_ns = std::min(to_whole_ns(ns[kBlocked]), share.ns);
    share.unknown_ns = std::min(to_whole_ns(ns[kUnknown]), share.ns - share.blocked_ns);
    share.cpu_ns =
        std::min(to_whole_ns(ns[kRunning]), share.ns - share.blocked_ns - share.unknown_ns);
    const double all_ns = std::max(sum_of(part.ns), 1.0);
    const double blocked = part.ns[kBlocked] / all_ns;
    const double moved =
        std::min(std::abs(part.ns[kRunning] / all_ns - part_of(part.seen[kRunning], part.guess.ns)),
                 part.ns[kRunning] / all_ns);
    double variance = square(sum_of(ns)) * (blocked * (1 - blocked) / (part.samples_of_state + 1) +
                                            square(kErrorOfMove * moved));
    // The kernel's samples have seen the running time itself.
    if (part.site != KernelProfile::kNoSite && times_.kernel.covers(part.thread))
      variance =
          std::min(variance, ns[kRunning] * static_cast<double>(process_.kernel_interval_ns));
    share.doubt.state = has_states_ ? static_cast<float>(variance) : 0;
    times_.nodes[node].ns += share.ns;
    return times_.shares.emplace_back(share);
  }

  void add_shares() {
    const std::vector<double> dispersions = final_dispersions();
    std::vector<double> open_ns(guesses_.size());
    times_.shares.reserve(parts_.size() + guesses_.size());
    for (size_t index = 0; index < parts_.size() && parts_[index].samples != nullptr; ++index) {
      const Part& part = parts_[index];
      add_share(part.node, part, part.ns);
      if (part.group == ClockTimes::kAlone) continue;
      open_ns[part.node] += sum_of(part.ns);
      times_.nodes[part.node].variance += static_cast<float>(sum_of(part.ns) * dispersions[index]);
    }
    for (size_t index = 0; index < times_.shares.size(); ++index) {
      TimeShare& share = times_.shares[index];
      const auto ns = static_cast<double>(share.ns);
      share.doubt.time =
          static_cast<float>(ns * std::min(dispersions[index], interval_ns_) *
                             (1 - part_of(ns, static_cast<double>(times_.nodes[share.node].ns))));
    }
    for (NodeIndex node = 0; node < guesses_.size(); ++node)
      add_unsampled_share(node, dispersions, open_ns[node]);
    for (uint32_t thread = 0; thread < accounts_.size(); ++thread) {
      const ByState& hooks = parts_[first_hook_part_ + thread].ns;
      times_.threads.push_back({accounts_[thread], clock_.thread_ns[thread], clock_.hook_ns[thread],
                                hooks[kRunning] + (has_states_ ? 0 : hooks[kUnknown])});
    }
  }

  // Also settles the node's variance.
  void add_unsampled_share(NodeIndex node, std::span<const double> dispersions, double open_ns) {
    const auto [fixed_guess_ns, open_guess_ns] = fixed_and_open_ns(node);
    const auto [fixed_part, open_part] = parts_of_nodes_[node];
    const ClockTimes::Node& measured = clock_.nodes[node];
    NodeTime& time = times_.nodes[node];
    double variance = time.variance;
    ByState ns{};
    const auto take = [&](const Part& part, double guess_ns) {
      for (size_t state = 0; state < kStates; ++state)
        ns[state] += part.ns[state] * guess_ns / part.guess.ns;
    };
    if (open_part != kNoPart) {
      take(parts_[open_part], open_guess_ns);
      open_ns = sum_of(ns);
      variance = open_ns * dispersions[open_part];
    }
    if (fixed_part != kNoPart) take(parts_[fixed_part], fixed_guess_ns);
    if (fixed_part != kNoPart || open_part != kNoPart)
      add_share(node, parts_[open_part != kNoPart ? open_part : fixed_part], ns);
    time.is_sampled = measured.group != ClockTimes::kAlone;
    if (time.is_sampled && is_settled_[measured.group]) {
      open_ns = guesses_[node].ns;
      variance = open_ns * interval_ns_;
    }
    // The more it has of its group's time, the better that tells its own.
    if (time.is_sampled)
      variance *= 1 - part_of(open_ns, clock_.group_ns[measured.group] + interval_ns_);
    // A tick may be 40 ns on AArch64. Each call begins two intervals, which are off by up to one.
    if (!time.is_sampled)
      variance += square(ns_per_tick_) * static_cast<double>(process_.nodes[node].calls) / 3;
    time.variance = static_cast<float>(variance + square(kErrorOfRemoval * measured.removed_ns));
  }

  const RawProcess& process_;
  double ns_per_tick_;
  bool has_states_;
  double interval_ns_;
  ClockTimes clock_;
  std::vector<Guess> guesses_;
  Times times_;
  std::vector<double> guessed_ns_;  // These two by group.
  std::vector<bool> is_settled_;
  std::vector<Part> parts_;  // Those with samples, those without, and one for each thread's hooks.
  size_t first_hook_part_ = 0;
  // The parts without samples that hold its fixed time and its open time.
  std::vector<std::pair<uint32_t, uint32_t>> parts_of_nodes_;
  std::vector<double> unwatched_;  // These two by thread.
  std::vector<Account> accounts_;
  std::vector<double> site_variances_;
};

}  // namespace

Times estimate_times(const RawProcess& process, const Lifetime& lifetime,
                     std::span<const double> work) {
  return Estimator(process, lifetime, work).estimate();
}

}  // namespace callcap::analysis
