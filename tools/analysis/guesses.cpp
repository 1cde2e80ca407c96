#include "tools/analysis/guesses.h"

#include <algorithm>
#include <cmath>

namespace callcap::analysis {

namespace {

// An untimed path has proved its calls to be shorter. Any more is the time of others.
constexpr double kLongestShortCallNs = 2000;

// These are for each interval from one hook to the next, in units of a bare call and its return.
// `bench/run accuracy` has chosen them.
constexpr double kUsualInterval = 2;
constexpr double kErrorOfCursor = 1;
constexpr double kErrorOfBurst = 3;
constexpr double kErrorOfFirstCalls = 20;
constexpr double kSharedError = 20;  // Hooks disturb those three sources alike.
// A sample sees the callee only between the hooks' two stores, and so takes its call, its entry
// hook and its return for the caller's time.
constexpr double kUnseenOfCall = 2;

double squared(double value) { return value * value; }

class WeightedMean {
 public:
  void add(double value, double variance) {
    const double weight = 1 / std::max(variance, 1e-6);
    sum_ += value * weight;
    weight_ += weight;
  }
  [[nodiscard]] double value() const { return sum_ / weight_; }
  [[nodiscard]] double variance() const { return 1 / weight_; }

 private:
  double sum_ = 0;
  double weight_ = 0;
};

// Of a node, or of all that one function has of one kind: the timed ones, or the untimed.
struct Evidence {
  double intervals = 0;
  double untimed_intervals = 0;
  double seen_ns = 0;  // By the cursor.
  double expected_ns = 0;
};

struct FunctionEvidence : Evidence {
  double burst_ns = 0;
  double burst_intervals = 0;
  double timed_ns = 0;
  double timed_calls = 0;
  bool has_work = false;
  Guess guess;
  double weights = 0;

  [[nodiscard]] bool has_bursts() const { return burst_intervals > 0; }
};

class Guesser {
 public:
  Guesser(const RawProcess& process, double ns_per_tick, const ClockTimes& clock)
      : process_(process),
        clock_(clock),
        ns_per_tick_(ns_per_tick),
        call_ns_(process.costs.bare_call * ns_per_tick),
        interval_ns_(interval_of_samples(process)),
        nodes_(process.nodes.size()),
        untimed_calls_(process.nodes.size()) {
    double seen_ns = 0;
    double all_ns = 0;
    for (const double ns : clock.group_ns) all_ns += ns;
    for (NodeIndex node = 0; node < nodes_.size(); ++node) {
      seen_ns += nodes_[node].seen_ns = static_cast<double>(process.nodes[node].sample_weight);
      if (clock.nodes[node].group != ClockTimes::kAlone) {
        members_.push_back(node);
      } else {
        all_ns += clock.nodes[node].own_ns;
      }
    }
    coverage_ = all_ns > 0 ? std::min(seen_ns / all_ns, 1.0) : 0;
    missed_ns_ = (1 - coverage_) * all_ns;
    for (const reader::RawFastCalls& fast : process.fast_calls) {
      const auto calls = static_cast<double>(fast.calls);
      untimed_calls_[fast.callee] += calls;
      for (const NodeIndex node : {fast.caller, fast.callee})
        nodes_[node].untimed_intervals += calls;
    }
    for (const NodeIndex node : members_)
      nodes_[node].intervals =
          nodes_[node].untimed_intervals + static_cast<double>(process.nodes[node].intervals);
  }

  std::vector<Guess> guess(std::span<const double> work) {
    give_calls_to_callees();
    expect_by_first_calls(work);
    expect_by_bursts();
    expect_rest_of_timed_nodes();
    for (const NodeIndex node : members_) {
      Evidence& sum = function_of(node);
      const Evidence& own = nodes_[node];
      sum = {sum.intervals + own.intervals, sum.untimed_intervals + own.untimed_intervals,
             sum.seen_ns + own.seen_ns, sum.expected_ns + own.expected_ns};
    }
    for (size_t slot = 0; slot < functions_.size(); ++slot) weigh(functions_[slot], slot % 2 != 0);
    return share_among_paths();
  }

 private:
  FunctionEvidence& function_of(NodeIndex node) {
    // A node without a function has the largest index, and so comes first here.
    const size_t slot =
        2 * size_t{process_.nodes[node].function + 1} + (process_.nodes[node].untimed ? 1 : 0);
    if (slot >= functions_.size()) functions_.resize(slot + 1);
    return functions_[slot];
  }

  // As far as the caller's samples go.
  void give_calls_to_callees() {
    const double unseen_ns = kUnseenOfCall * call_ns_ * coverage_;
    std::vector<float> payable(nodes_.size());
    for (NodeIndex node = 0; node < nodes_.size(); ++node) {
      const double owed_ns = (nodes_[node].untimed_intervals - untimed_calls_[node]) * unseen_ns;
      payable[node] =
          static_cast<float>(owed_ns > 0 ? std::min(nodes_[node].seen_ns / owed_ns, 1.0) : 0);
    }
    for (const reader::RawFastCalls& fast : process_.fast_calls) {
      const double moved_ns = static_cast<double>(fast.calls) * unseen_ns * payable[fast.caller];
      nodes_[fast.caller].seen_ns = std::max(nodes_[fast.caller].seen_ns - moved_ns, 0.0);
      nodes_[fast.callee].seen_ns += moved_ns;
    }
  }

  [[nodiscard]] double charged_ns(NodeIndex node) const {
    return std::max(clock_.nodes[node].pooled_ns, 0.0);
  }

  [[nodiscard]] double ns_per_work(std::span<const double> work) const {
    double ns = 0;
    double units = 0;
    for (size_t node = 0; node < work.size(); ++node) {
      ns += work[node] > 0 ? clock_.nodes[node].own_ns + clock_.nodes[node].pooled_ns : 0;
      units += work[node];
    }
    for (const reader::RawSamples& samples : process_.samples) {
      if (!work.empty() && work[samples.node] > 0)
        ns -= static_cast<double>(samples.external_call.empty() ? samples.blocked_ns
                                                                : samples.weight_ns);
    }
    return ns > 0 ? ns / units : 0;
  }

  // Or by its work, which is better.
  void expect_by_first_calls(std::span<const double> work) {
    for (const NodeIndex node : members_) {
      const RawNode& about = process_.nodes[node];
      if (!about.untimed || !process_.tells_timed_calls) continue;
      const double calls = std::max(static_cast<double>(about.calls) - untimed_calls_[node], 0.0);
      function_of(node).timed_calls += calls;
      function_of(node).timed_ns +=
          std::min(clock_.nodes[node].own_ns + charged_ns(node), calls * kLongestShortCallNs);
    }
    const double work_ns = ns_per_work(work);
    for (const NodeIndex node : members_) {
      if (!process_.nodes[node].untimed) continue;
      FunctionEvidence& function = function_of(node);
      const bool has_work = work_ns > 0 && work[node] > 0;
      function.has_work |= has_work;
      nodes_[node].expected_ns =
          has_work ? work[node] * work_ns
                   : std::max(static_cast<double>(process_.nodes[node].calls) * function.timed_ns /
                                  std::max(function.timed_calls, 1.0),
                              nodes_[node].intervals * call_ns_);
    }
  }

  // Each timed interval holds the same overhead: what all of them together have too much.
  void expect_by_bursts() {
    constexpr double kWeightOfOtherPaths = 4;
    if (process_.intervals.empty()) return;
    std::vector<const reader::RawIntervals*> timed(nodes_.size());
    for (const reader::RawIntervals& one : process_.intervals) {
      if (clock_.nodes[one.node].group == ClockTimes::kAlone) continue;
      timed[one.node] = &one;
      function_of(one.node).burst_ns += static_cast<double>(one.ticks) * ns_per_tick_;
      function_of(one.node).burst_intervals += static_cast<double>(one.count);
    }
    double excess_ns = 0;
    double intervals = 0;
    for (const double ns : clock_.group_ns) excess_ns -= ns;
    for (const NodeIndex node : members_) {
      const FunctionEvidence& function = function_of(node);
      if (function.has_bursts()) {
        const reader::RawIntervals own =
            timed[node] != nullptr ? *timed[node] : reader::RawIntervals();
        nodes_[node].expected_ns =
            nodes_[node].intervals *
            (static_cast<double>(own.ticks) * ns_per_tick_ +
             kWeightOfOtherPaths * function.burst_ns / function.burst_intervals) /
            (static_cast<double>(own.count) + kWeightOfOtherPaths);
        intervals += nodes_[node].intervals;
      } else if (process_.nodes[node].untimed && nodes_[node].seen_ns > 0) {
        nodes_[node].expected_ns = nodes_[node].seen_ns;
      }
      excess_ns += nodes_[node].expected_ns;
    }
    const double overhead_ns =
        std::max(excess_ns / std::max(intervals, 1.0), process_.costs.clock_read * ns_per_tick_);
    for (const NodeIndex node : members_) {
      Evidence& own = nodes_[node];
      if (function_of(node).has_bursts())
        own.expected_ns =
            std::max(own.expected_ns - own.intervals * overhead_ns, own.intervals * call_ns_ / 2);
    }
  }

  // They may have had long intervals that nothing has seen, so they get what is left.
  void expect_rest_of_timed_nodes() {
    constexpr double kLeastShare = 0.01;
    std::vector<double> left_ns = clock_.group_ns;
    std::vector<double> timed_ns(left_ns.size());
    for (const NodeIndex node : members_) {
      const uint32_t group = clock_.nodes[node].group;
      const double error_ns = function_of(node).has_bursts() ? kErrorOfBurst * call_ns_ : 0;
      left_ns[group] -= nodes_[node].expected_ns + nodes_[node].intervals * error_ns;
      if (!process_.nodes[node].untimed) timed_ns[group] += charged_ns(node);
    }
    for (const NodeIndex node : members_) {
      const uint32_t group = clock_.nodes[node].group;
      if (process_.nodes[node].untimed || timed_ns[group] <= 0) continue;
      double& expected_ns = nodes_[node].expected_ns;
      expected_ns =
          std::max(expected_ns + charged_ns(node) * std::max(left_ns[group], 0.0) / timed_ns[group],
                   function_of(node).has_bursts() ? 0 : kLeastShare * charged_ns(node));
    }
  }

  // The variance of what the cursor says about a time of about this size.
  [[nodiscard]] double variance_of_samples(double ns, double largest_ns) const {
    return interval_ns_ * (ns + interval_ns_ / 2) / coverage_ +
           squared((1 - coverage_) * largest_ns);
  }

  // Bursts show what ran while there was no sampler.
  [[nodiscard]] bool has_rested(const FunctionEvidence& function, bool is_untimed) const {
    return !process_.intervals.empty() && is_untimed && !function.has_bursts();
  }

  // Its part of the time that the sampler has missed.
  [[nodiscard]] double missed_ns_of(const FunctionEvidence& function, bool is_untimed) const {
    if (process_.intervals.empty()) return function.seen_ns * (1 / coverage_ - 1);
    if (has_rested(function, is_untimed)) return 0;
    return std::clamp(function.expected_ns - function.seen_ns, 0.0, missed_ns_);
  }

  // A source that can be far off is taken to be off by as much as the largest of them says.
  void weigh(FunctionEvidence& function, bool is_untimed) const {
    const double seen_ns =
        coverage_ > 0 ? function.seen_ns + missed_ns_of(function, is_untimed) : 0;
    const double all_calls_ns = function.intervals * call_ns_;
    const double largest_ns = std::max(seen_ns, function.expected_ns);
    // How much of it may have been in the time that the sampler has missed.
    const double doubted_ns = largest_ns / (has_rested(function, is_untimed) ? 4 : 1);
    WeightedMean mean;
    if (coverage_ > 0)
      mean.add(seen_ns, variance_of_samples(seen_ns, doubted_ns) +
                            squared(kErrorOfCursor * function.untimed_intervals * call_ns_));
    const bool is_by_bursts = function.has_bursts() && is_untimed;
    if (is_by_bursts) {
      mean.add(function.expected_ns, 2 * squared(function.expected_ns) / function.burst_intervals +
                                         squared(kErrorOfBurst * all_calls_ns) +
                                         squared(coverage_ * largest_ns / 4));
    } else if (function.expected_ns > 0 || coverage_ == 0) {
      const bool is_by_first_calls = is_untimed && !function.has_work;
      mean.add(
          function.expected_ns,
          squared(largest_ns) + squared(is_by_first_calls ? kErrorOfFirstCalls * all_calls_ns : 0));
    }
    if (is_untimed && all_calls_ns > 0) {
      const double usual_ns = kUsualInterval * all_calls_ns;
      mean.add(usual_ns, squared(std::max(usual_ns, mean.value())));
    }
    // Nothing checks what is said of the time that a sampler has missed.
    const double unchecked_ns = coverage_ > 0 ? (1 - coverage_) * doubted_ns / 2 : 0;
    const double shared_error =
        std::min(mean.value(), kSharedError * function.untimed_intervals * call_ns_ + unchecked_ns);
    function.guess = {mean.value(),
                      (mean.variance() + squared(shared_error)) / std::max(mean.value(), 1.0)};
  }

  // A path with few samples gets its part of what its function has.
  std::vector<Guess> share_among_paths() {
    std::vector<Guess> guesses(nodes_.size());
    for (const NodeIndex node : members_) {
      FunctionEvidence& function = function_of(node);
      const Evidence& own = nodes_[node];
      const double seen_ns = coverage_ > 0 ? own.seen_ns / coverage_ : 0;
      const double expected_ns = function.expected_ns > 0
                                     ? function.guess.ns * own.expected_ns / function.expected_ns
                                     : seen_ns;
      const double largest_ns = std::max(seen_ns, expected_ns);
      WeightedMean mean;
      mean.add(expected_ns, squared(largest_ns) / 4);
      if (coverage_ > 0) mean.add(seen_ns, variance_of_samples(largest_ns, largest_ns));
      function.weights += guesses[node].ns = mean.value();
    }
    for (const NodeIndex node : members_) {
      const FunctionEvidence& function = function_of(node);
      guesses[node] = {
          function.weights > 0 ? guesses[node].ns * function.guess.ns / function.weights : 0,
          function.guess.dispersion};
    }
    // One that has had long intervals has probably had more.
    for (const reader::RawIntervals& timed : process_.intervals) {
      const double unseen_ns = static_cast<double>(timed.long_ticks) * ns_per_tick_;
      guesses[timed.node].dispersion += squared(unseen_ns) / std::max(guesses[timed.node].ns, 1.0);
    }
    return guesses;
  }

  const RawProcess& process_;
  const ClockTimes& clock_;
  double ns_per_tick_;
  double call_ns_;
  double interval_ns_;
  double coverage_ = 0;  // How much of the time the cursor was sampled, from 0 to 1.
  double missed_ns_ = 0;
  std::vector<Evidence> nodes_;
  std::vector<double> untimed_calls_;  // By node.
  std::vector<NodeIndex> members_;     // Of any group.
  std::vector<FunctionEvidence> functions_;
};

}  // namespace

double interval_of_samples(const RawProcess& process) {
  constexpr double kUsualIntervalNs = 1e6;
  const double measured_ns = process.sample_interval_ns();
  return measured_ns > 0 ? measured_ns : kUsualIntervalNs;
}

std::vector<Guess> guess_times(const RawProcess& process, double ns_per_tick,
                               const ClockTimes& clock, std::span<const double> work) {
  if (clock.group_ns.empty()) return std::vector<Guess>(process.nodes.size());
  return Guesser(process, ns_per_tick, clock).guess(work);
}

}  // namespace callcap::analysis
