#include "tools/analysis/waits.h"

#include <llvm/ADT/DenseMap.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace callcap::analysis {
namespace {

// How likely a place is to have lost the processor unseen, beside one where samples saw that.
constexpr double kWeightWithoutEvidence = 0.02;
constexpr double kErrorOfGuess = 0.15;
constexpr double kRareWait = 0.1;
// While a thread runs, the kernel's account is a timer tick behind.
constexpr double kShortestWatchNs = 50e6;

struct Part {
  uint32_t thread = 0;
  double ns = 0;
  double blocked_ns = 0;
  double queued_ns = 0;
  double fleeting_ns = 0;  // The part of blocked_ns that samples may have overstated.
  double leeway_ns = 0;    // How much more it may have waited without the samples showing it.
  double seen_off_ns = 0;  // In samples that found it blocked or queued.
  double most_queued_ns = INFINITY;
  double deviation = 0;   // Of the share of its time that it waited.
  double guessed_ns = 0;  // Has become one of the two, only to match the kernel's account.

  [[nodiscard]] double running_ns() const { return ns - blocked_ns - queued_ns; }
};

struct Seen {
  double ns = 0;
  double blocked_ns = 0;
};

// A thread's parts in sum, and how each must change for that sum to be the kernel's.
struct Balance {
  Part sum;
  double cpu_ns = 0;
  double of_fleeting = 1;  // What stays.
  double of_waits = 1;     // What stays.
  double wait_ns = 0;
  double of_queue = 1;  // What stays.
  double of_running = 1;
  double system_share = 0;
};

double as_ns(uint64_t ns) { return static_cast<double>(ns); }
double ratio(double part, double whole) {
  return whole > 0 ? std::clamp(part / whole, 0.0, 1.0) : 0;
}

void take_account(const RawThread& thread, double ns_per_tick, Balance& balance) {
  const Part& sum = balance.sum;
  const reader::RawAccount& watched = thread.account;
  const reader::RawFinalAccount& whole = thread.final_account;
  const double scale =
      watched.watched_ns != 0 ? std::min(sum.ns / as_ns(watched.watched_ns), 1.0) : 1;
  const double queued_ns = as_ns(watched.queued_ns) * scale;
  double wait_ns = sum.blocked_ns;
  balance.system_share = ratio(as_ns(watched.system_ns), as_ns(watched.cpu_ns));
  // A thread that did not record all its life has used more than its paths have.
  if (whole.ticks != 0 &&
      std::abs(as_ns(whole.ticks) * ns_per_tick - sum.ns) < sum.ns / 50 + 100'000) {
    balance.cpu_ns = std::min(as_ns(whole.user_ns + whole.system_ns), sum.ns);
    balance.system_share = ratio(as_ns(whole.system_ns), as_ns(whole.user_ns + whole.system_ns));
    wait_ns = whole.has_slept ? sum.ns - balance.cpu_ns - queued_ns : 0;
  } else if (as_ns(watched.watched_ns) >= kShortestWatchNs) {
    const double unwatched = 1 - ratio(as_ns(watched.watched_ns), sum.ns);
    balance.cpu_ns = std::min(
        as_ns(watched.cpu_ns) * scale + unwatched * (sum.ns - sum.blocked_ns - sum.queued_ns),
        sum.ns);
    wait_ns = sum.ns - balance.cpu_ns - queued_ns - unwatched * sum.queued_ns;
  } else {
    balance.cpu_ns = std::max(sum.ns - sum.blocked_ns - std::max(sum.queued_ns, queued_ns), 0.0);
  }
  // What neither account explains is time that a virtual machine's host took, and counts as queued.
  const double lasting_ns = sum.blocked_ns - sum.fleeting_ns;
  balance.of_fleeting = ratio(wait_ns - lasting_ns, sum.fleeting_ns);
  balance.of_waits = ratio(wait_ns, lasting_ns);
  balance.wait_ns = wait_ns;
}

// Few brief calls lose the processor, so only what they take beyond their median can be that.
double most_queued_share(const Values& values) {
  constexpr uint64_t kBriefNs = 500'000;
  const uint64_t median = values.durations->percentile(50);
  if (!values.has_percentiles() || median > kBriefNs) return 1;
  double excess_ns = 0;
  for (const auto& [ns, calls] : values.durations->counts)
    excess_ns += as_ns(ns - std::min(ns, median)) * as_ns(calls);
  return ratio(excess_ns, as_ns(values.ns));
}

struct Claim {
  double weight;
  double most;
};

// Adds to `field` what each thread is `missing`, by the weights of its parts' claims. What one
// cannot take goes to the others.
template <class ClaimOf>
void share_out(std::vector<double> missing, double Part::* field, std::vector<Part>& parts,
               ClaimOf claim_of) {
  constexpr int kRounds = 8;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<double> weights(missing.size());
    for (const Part& part : parts) {
      if (const Claim claim = claim_of(part); claim.most > 0) weights[part.thread] += claim.weight;
    }
    const std::vector<double> offered = missing;
    for (Part& part : parts) {
      const Claim claim = claim_of(part);
      if (claim.most <= 0 || offered[part.thread] <= 0) continue;
      const double taken =
          std::min(offered[part.thread] * ratio(claim.weight, weights[part.thread]), claim.most);
      part.*field += taken;
      part.guessed_ns += taken;
      missing[part.thread] -= taken;
    }
  }
}

class WaitEstimator {
 public:
  WaitEstimator(const RawProcess& raw, const std::vector<Values>& values)
      : raw_(raw), values_(values), interval_ns_(std::max(raw.sample_interval_ns(), 1.0)) {
    for (const reader::RawSamples& samples : raw.samples) {
      Seen& seen = by_function_[raw.nodes[samples.node].function];
      seen.ns += as_ns(samples.weight_ns);
      seen.blocked_ns += as_ns(std::min(samples.blocked_ns, samples.weight_ns));
    }
  }

  Waits estimate(double ns_per_tick, const std::vector<uint64_t>& hook_ns) && {
    for (const reader::RawSamples& samples : raw_.samples) add_sampled_share(samples);
    add_unsampled_nodes();
    const size_t first_hook_part = parts_.size();
    for (uint32_t thread = 0; thread < hook_ns.size(); ++thread)
      parts_.push_back({.thread = thread,
                        .ns = as_ns(hook_ns[thread]),
                        .blocked_ns = as_ns(std::min(
                            raw_.threads[thread].account.blocked_in_runtime_ns, hook_ns[thread]))});
    const std::vector<Balance> balances = balance(ns_per_tick);
    const auto cpu_of = [&](const Part& part) {
      const Balance& thread = balances[part.thread];
      return (part.ns - part.blocked_ns - part.queued_ns * thread.of_queue) * thread.of_running;
    };
    for (size_t index = 0; index < waits_.shares.size(); ++index) {
      TimeShare& share = waits_.shares[index];
      const Part& part = parts_[parts_of_shares_[index]];
      const double own = share.samples != nullptr ? 1 : ratio(as_ns(share.ns), part.ns);
      share.blocked_ns = std::min(to_whole_ns(own * part.blocked_ns), share.ns);
      share.cpu_ns = std::min(to_whole_ns(own * cpu_of(part)), share.ns - share.blocked_ns);
      const double unsure_ns = as_ns(share.ns) * part.deviation;
      const double guess_ns =
          kErrorOfGuess * own * std::min(part.guessed_ns, balances[part.thread].cpu_ns);
      share.doubt.state = static_cast<float>(unsure_ns * unsure_ns + guess_ns * guess_ns);
    }
    for (size_t index = 0; index < hook_ns.size(); ++index) {
      const Balance& thread = balances[index];
      waits_.threads.push_back(
          {to_whole_ns(thread.cpu_ns * (1 - thread.system_share)),
           to_whole_ns(thread.cpu_ns * thread.system_share),
           std::min(to_whole_ns(cpu_of(parts_[first_hook_part + index])), hook_ns[index])});
    }
    return std::move(waits_);
  }

 private:
  // `blocked` and `queued` are shares of its time, from so many samples.
  void add_part(NodeIndex node, double ns, double blocked, double queued, double samples) {
    const auto found = by_function_.find(raw_.nodes[node].function);
    const Seen function = found != by_function_.end() ? found->second : Seen();
    const double usual = ratio(function.blocked_ns, function.ns);
    if (samples == 0) blocked = usual;
    const double deviation = std::sqrt(blocked * (1 - blocked) / (samples + 1));
    // The sampler gets a processor most easily while a thread waits, and so sees too much of brief
    // waits. It cannot overstate a place that does nothing but wait.
    const double fleeting_ns = ns * blocked * std::min(4 * (1 - blocked), 1.0);
    const double leeway = 1 / (function.ns / interval_ns_ + 1) + 2 * deviation + blocked;
    // A call that waits is queued each time that it wakes.
    const double most_queued = blocked < kRareWait ? most_queued_share(values_[node]) : 1;
    queued = std::min({queued, most_queued, 1 - blocked});
    parts_.push_back({raw_.nodes[node].thread, ns, ns * blocked, ns * queued, fleeting_ns,
                      ns * std::min(leeway, 1 - blocked), ns * (blocked + queued), ns * most_queued,
                      deviation});
  }

  void add_sampled_share(const reader::RawSamples& samples) {
    const double weight = as_ns(samples.weight_ns);
    const double whole = as_ns(raw_.nodes[samples.node].sample_weight);
    if (weight == 0 || whole == 0) return;
    const double self_ns = as_ns(values_[samples.node].ns);
    const double part = ratio(weight, whole);
    parts_of_shares_.push_back(parts_.size());
    add_part(samples.node, self_ns * part, ratio(as_ns(samples.blocked_ns), weight),
             ratio(as_ns(samples.queued_ns), weight), weight / interval_ns_);
    const double variance = self_ns * self_ns * part * (1 - part) * interval_ns_ / whole;
    waits_.shares.push_back({.node = samples.node,
                             .ns = to_whole_ns(self_ns * part),
                             .doubt = {.time = static_cast<float>(variance)},
                             .samples = &samples});
  }

  // A large program has millions. Nothing tells those of one function and thread apart, unless they
  // have a histogram, so they make one part.
  void add_unsampled_nodes() {
    std::vector<std::pair<NodeIndex, double>> sums;  // The first node of each, and their time.
    llvm::DenseMap<uint64_t, uint32_t> indexes;
    waits_.shares.reserve(waits_.shares.size() + values_.size());
    for (NodeIndex node = 0; node < values_.size(); ++node) {
      const RawNode& about = raw_.nodes[node];
      if (about.sample_weight != 0 || values_[node].ns == 0) continue;
      const auto next = static_cast<uint32_t>(sums.size());
      const uint32_t index =
          values_[node].durations->counts.empty()
              ? indexes.try_emplace(uint64_t{about.thread} << 32U | about.function, next)
                    .first->second
              : next;
      if (index == next) sums.emplace_back(node, 0);
      sums[index].second += as_ns(values_[node].ns);
      parts_of_shares_.push_back(parts_.size() + index);
      waits_.shares.push_back({.node = node, .ns = values_[node].ns});
    }
    for (const auto& [node, ns] : sums) add_part(node, ns, 0, 0, 0);
  }

  std::vector<Balance> balance(double ns_per_tick) {
    std::vector<Balance> balances(raw_.threads.size());
    const auto sum_up = [&] {
      for (Balance& thread : balances) thread.sum = {};
      for (const Part& part : parts_) {
        Part& sum = balances[part.thread].sum;
        sum = {0, sum.ns + part.ns, sum.blocked_ns + part.blocked_ns,
               sum.queued_ns + part.queued_ns, sum.fleeting_ns + part.fleeting_ns};
      }
    };
    sum_up();
    for (size_t thread = 0; thread < balances.size(); ++thread)
      take_account(raw_.threads[thread], ns_per_tick, balances[thread]);
    for (Part& part : parts_) {
      const Balance& thread = balances[part.thread];
      part.blocked_ns = (part.blocked_ns - part.fleeting_ns) * thread.of_waits +
                        part.fleeting_ns * thread.of_fleeting;
    }
    const auto missing = [&](auto of_thread) {
      sum_up();
      std::vector<double> all(balances.size());
      std::ranges::transform(balances, all.begin(), of_thread);
      return all;
    };
    share_out(missing([](const Balance& one) { return one.wait_ns - one.sum.blocked_ns; }),
              &Part::blocked_ns, parts_, [](const Part& part) {
                return Claim{part.blocked_ns + kWeightWithoutEvidence * part.leeway_ns,
                             part.leeway_ns - part.guessed_ns};
              });
    for (Part& part : parts_) part.queued_ns = std::min(part.queued_ns, part.ns - part.blocked_ns);
    // A thread is queued for a moment each time that it wakes, and a sample takes that for running.
    share_out(missing([](const Balance& one) { return one.sum.running_ns() - one.cpu_ns; }),
              &Part::queued_ns, parts_, [](const Part& part) {
                return Claim{part.seen_off_ns + kWeightWithoutEvidence * part.ns,
                             std::min(part.running_ns(), part.most_queued_ns - part.queued_ns)};
              });
    sum_up();
    for (Balance& thread : balances) {
      const double runnable_ns = thread.sum.ns - thread.sum.blocked_ns;
      thread.of_queue = ratio(runnable_ns - thread.cpu_ns, thread.sum.queued_ns);
      thread.of_running =
          ratio(thread.cpu_ns, runnable_ns - thread.sum.queued_ns * thread.of_queue);
    }
    return balances;
  }

  const RawProcess& raw_;
  const std::vector<Values>& values_;
  double interval_ns_;
  std::unordered_map<FunctionIndex, Seen> by_function_;
  std::vector<Part> parts_;  // Those of the shares, and then one for each thread's hooks.
  std::vector<uint32_t> parts_of_shares_;
  Waits waits_;
};

}  // namespace

Waits estimate_waits(const RawProcess& raw, double ns_per_tick, const std::vector<Values>& values,
                     const std::vector<uint64_t>& hook_ns) {
  return WaitEstimator(raw, values).estimate(ns_per_tick, hook_ns);
}

}  // namespace callcap::analysis
