#include "tools/compare/unseen_work.h"

#include <cmath>

#include "common/support/failure.h"
#include "tools/model/code.h"

namespace callcap::compare {
namespace {

// With few samples of counted code, its speed is taken to be the usual one.
constexpr double kUsualWorkPerNs = 2.5;
constexpr double kWeightOfUsualNs = 20e6;
// Two runs of one program differ by so much of their time in libraries, and by their first page
// faults.
constexpr double kUsualDrift = 0.25;
constexpr double kStartUpNs = 2e6;

double amount(const Cost& cost, Metric::Id id) { return static_cast<double>(cost.extras[id]); }

double growth_of(const std::array<Cost, 2>& sides, Metric::Id id) {
  return amount(sides[1], id) - amount(sides[0], id);
}

void require_work(const Query& query) {
  if (std::ranges::any_of(query.processes, &Process::shares_block_counters))
    throw Failure(
        "fibers moved between threads, so work may be off; judge calls, or keep each fiber on one "
        "thread");
  if (std::ranges::any_of(query.processes, &Process::has_impossible_counts))
    throw Failure("a line counter is damaged, so some work is missing; record again");
  if (query.sum_over_threads(&Thread::calls_without_work) == 0 ||
      (query.has_times() && query.sum_over_threads(&Thread::ns_without_work) <=
                                query.sum_over_threads(&Thread::running_ns) / 2))
    return;
  throw Failure("{}; build that code with --callcap-lines too{}", query.describe_missing_work(),
                query.has_times()
                    ? ", or judge its calls or its time"
                    : ", or record in mode adaptive to show that it takes little time");
}

}  // namespace

UnseenWork::UnseenWork(const Comparison& comparison) : comparison_(comparison) {
  for (const size_t index : {0, 1}) {
    const Side& side = index == 0 ? comparison.before : comparison.after;
    const Cost& whole = side.tree.total();
    work_per_ns_[index] = (amount(whole, Metric::kWork) - amount(whole, Metric::kPricedWork) +
                           kUsualWorkPerNs * kWeightOfUsualNs) /
                          (amount(whole, Metric::kCountedNs) + kWeightOfUsualNs);
    double longest_ns = 0;
    for (const Process& process : side.query.processes)
      longest_ns = std::max(longest_ns, process.sample_interval_ns);
    interval_ns_ = longest_ns > 0 ? std::max(interval_ns_, longest_ns) : 0;
    if (index != 0 || longest_ns > 0) continue;
    // A run of a few milliseconds may end before the sampler comes.
    for (const Thread& thread : side.query.threads) {
      const Process& process = side.query.processes[thread.process];
      unsampled_ns_ += static_cast<double>(process.end_ns - process.start_ns);
    }
  }
}

// The machine may have been slower in one run, and the counted code may have become faster. So the
// growth must show both by the clock and in proportion to that code.
double UnseenWork::least_growth(const std::array<Cost, 2>& sides) const {
  const double old_ns = amount(sides[0], Metric::kPricedNs) + unsampled_ns_;
  const double new_ns = amount(sides[1], Metric::kPricedNs);
  const double doubt_ns =
      2 * std::sqrt((old_ns + new_ns) * interval_ns_) + kUsualDrift * old_ns + kStartUpNs;
  return (new_ns * std::min(work_per_ns_[1] / work_per_ns_[0], 1.0) - old_ns - doubt_ns) *
             work_per_ns_[0] -
         std::max(growth_of(sides, Metric::kPricedWork), 0.0);
}

double UnseenWork::most_growth(const std::array<Cost, 2>& sides) const {
  if (interval_ns_ == 0) return INFINITY;
  const double old_ns = amount(sides[0], Metric::kUnknownNs);
  const double new_ns = amount(sides[1], Metric::kUnknownNs);
  return (new_ns + 2 * std::sqrt((old_ns + new_ns + interval_ns_) * interval_ns_)) *
             work_per_ns_[1] -
         old_ns * work_per_ns_[0] - std::max(growth_of(sides, Metric::kPricedWork), 0.0);
}

// The function where it has grown most, and the calls there that may be to blame.
std::string UnseenWork::place_of_growth(Metric::Id by) const {
  const Query& query = comparison_.after.query;
  const FunctionTotal& worst = *std::ranges::max_element(
      comparison_.after.tree.functions(), {}, [&](const FunctionTotal& one) {
        return one.values.extras[by] -
               comparison_.before.tree.function(one.function).values.extras[by];
      });
  // Those without a price come first, and then the frequent ones.
  std::tuple<bool, int64_t, std::string> suspect;
  for (const CodeCounts& counts : worst.values.lines->all) {
    for (const CodeCounts::Item& item : counts.items) {
      if (item.library_work == 0) continue;
      const Code::CallSite& call = counts.code->calls[item.index];
      suspect =
          std::max(suspect, {!counts.code->knows_work_of(call), item.library_work, call.symbol});
    }
  }
  const auto& [is_unknown, work, symbol] = suspect;
  const bool is_by_pointer = !is_unknown && worst.values.extras[Metric::kUnknownCalls] != 0;
  return query.names[worst.function].brief +
         (is_by_pointer    ? ", which calls such code through a pointer"
          : symbol.empty() ? ""
                           : ", which calls " + name_of_symbol(symbol));
}

void UnseenWork::check(const Rule& rule, const std::array<Cost, 2>& sides, double runs,
                       const std::string& subject) const {
  constexpr const char* kRemedy =
      "judge cpu over several runs, or build such code of your own with --callcap-lines and hooks";
  if (!rule.is_ceiling || !rule.limit.has_sign) return;
  const double before = amount(sides[0], Metric::kWork) +
                        std::max(amount(sides[0], Metric::kPricedNs) * work_per_ns_[0] -
                                     amount(sides[0], Metric::kPricedWork),
                                 0.0);
  const auto fires_with = [&](double unseen) {
    return unseen > 0 &&
           rule.fires(before / runs, (before + growth_of(sides, Metric::kWork) + unseen) / runs,
                      Unit::kCount);
  };
  if (interval_ns_ != 0 && fires_with(least_growth(sides))) {
    throw Failure(
        "{}time in code without hooks grew from {} to {}, which its work does not explain, most in "
        "{}; {}",
        subject, format_time(amount(sides[0], Metric::kPricedNs)),
        format_time(amount(sides[1], Metric::kPricedNs)), place_of_growth(Metric::kPricedNs),
        kRemedy);
  }
  if (growth_of(sides, Metric::kUnknownCalls) > amount(sides[0], Metric::kUnknownCalls) / 10 &&
      fires_with(most_growth(sides))) {
    throw Failure("{}calls of code whose work is unknown grew from {} to {}, most in {}; {}, or {}",
                  subject, format_count(sides[0].extras[Metric::kUnknownCalls]),
                  format_count(sides[1].extras[Metric::kUnknownCalls]),
                  place_of_growth(Metric::kUnknownCalls),
                  interval_ns_ == 0 ? "run for some milliseconds under `callcap record`, whose "
                                      "samples may show that they are cheap"
                                    : "samples do not show that they are cheap, so run for longer",
                  kRemedy);
  }
}

void require_comparable_work(const Query& before, const Query& after) {
  const auto is_older = [](const Query& side) {
    return std::ranges::any_of(side.processes, &Process::has_older_work);
  };
  if (is_older(before) != is_older(after)) {
    throw Failure(
        "the {} recording is of an earlier release, whose work left out library calls; rebuild, "
        "and record it again",
        is_older(before) ? "old" : "new");
  }
  for (const Query* side : {&after, &before}) {
    try {
      require_work(*side);
    } catch (const Failure& failure) {
      throw Failure("{}: {}", side == &after ? "new" : "old", failure.what());
    }
  }
}

}  // namespace callcap::compare
