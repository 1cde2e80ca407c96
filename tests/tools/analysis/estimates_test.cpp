// The estimates of time, waits and hook cost, on hand-built input.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "common/recording/format/stopwatch.h"
#include "tools/analysis/fit.h"
#include "tools/analysis/hook_cost.h"
#include "tools/compare/runs.h"

namespace callcap::analysis {
namespace {

using ::testing::AllOf;
using ::testing::DoubleNear;
using ::testing::ElementsAre;

// A root, a timed caller of 1,000 ticks, and two callees of it. A tick is a nanosecond.
RawProcess caller_and_two_callees() {
  RawProcess process;
  process.threads.resize(1);
  process.nodes = {
      {},
      {.parent = 0, .function = 10, .calls = 1, .self_ticks = 1000, .sampled_ticks = 1000},
      {.parent = 1, .function = 11, .calls = 10},
      {.parent = 1, .function = 12, .calls = 10}};
  return process;
}

constexpr uint64_t kMs = 1'000'000;

std::vector<uint64_t> self_ns(const RawProcess& process, const Lifetime& lifetime = {}) {
  std::vector<uint64_t> ns;
  for (const NodeTime& node : estimate_times(process, lifetime).nodes) ns.push_back(node.ns);
  return ns;
}

auto about_ms(uint64_t ms, uint64_t slack) {
  return AllOf(::testing::Ge((ms - slack) * kMs), ::testing::Le((ms + slack) * kMs));
}

// The caller has run for a second under a sampler.
RawProcess sampled_second() {
  RawProcess process = caller_and_two_callees();
  process.about.mode = Mode::kAdaptive;
  process.was_sampled = true;
  process.nodes[1].self_ticks = process.nodes[1].sampled_ticks = 1000 * kMs;
  return process;
}

void add_samples(RawProcess& process, const reader::RawSamples& samples) {
  process.samples.push_back(samples);
  process.nodes[samples.node].sample_weight += samples.weight_ns;
}

TEST(SelfTimes, TheCostOfReadingTheClockComesOutButLeavesNothingNegative) {
  RawProcess process = caller_and_two_callees();
  process.costs.timed_event = 10;
  process.nodes[1].intervals = 21;
  process.nodes[2].self_ticks = 60;
  process.nodes[2].intervals = 10;
  EXPECT_THAT(self_ns(process), ElementsAre(0, 790, 0, 0));
  EXPECT_NEAR(estimate_times(process, {}).threads.at(0).hook_ns, 270, 1);
}

TEST(SelfTimes, SamplesSplitOnlyWhatWasMeasuredTogether) {
  RawProcess process = sampled_second();
  process.nodes[2].untimed = true;
  process.nodes[3].self_ticks = process.nodes[3].sampled_ticks = 70 * kMs;
  add_samples(process, {.node = 1, .weight_ns = 250 * kMs});
  add_samples(process, {.node = 2, .weight_ns = 750 * kMs});
  add_samples(process, {.node = 3, .weight_ns = 90 * kMs});
  EXPECT_THAT(self_ns(process), ElementsAre(0, about_ms(250, 5), about_ms(750, 5), 70 * kMs));
  process.nodes[1].self_ticks += 600 * kMs;
  EXPECT_THAT(self_ns(process), ElementsAre(0, about_ms(850, 5), about_ms(750, 5), 70 * kMs));
}

TEST(SelfTimes, AThreadThatHangsIsChargedUpToTheEnd) {
  RawProcess process = caller_and_two_callees();
  process.threads[0].current = 3;
  process.threads[0].last_event_ticks = 1000;
  EXPECT_THAT(self_ns(process, {.ns_per_tick = 2, .end_ticks = 1500}),
              ElementsAre(0, 2000, 0, 1000));
}

TEST(SelfTimes, ACoarseCounterMakesAFewShortCallsUnsureButNotMany) {
  const auto is_unsure = [](uint64_t ns_per_tick, uint64_t calls) {
    RawProcess process = caller_and_two_callees();
    process.nodes[2].calls = calls;
    process.nodes[2].self_ticks = 30 * calls / ns_per_tick;
    const NodeTime time =
        estimate_times(process, {.ns_per_tick = static_cast<double>(ns_per_tick)}).nodes[2];
    EXPECT_EQ(time.ns, 30 * calls);
    return may_be_far_off(time.variance / std::pow(time.ns, 2));
  };
  EXPECT_TRUE(is_unsure(40, 4));
  EXPECT_FALSE(is_unsure(40, 4000));
  EXPECT_FALSE(is_unsure(1, 4));
}

TEST(SelfTimes, ACalleeThatNoSampleHasSeenStillGetsTheTimeOfItsCalls) {
  RawProcess process = sampled_second();
  process.nodes[2].untimed = true;
  process.nodes[2].calls = 50'000'000;
  process.fast_calls = {{.caller = 1, .callee = 2, .calls = process.nodes[2].calls}};
  process.costs.bare_call = 1;
  add_samples(process, {.node = 1, .weight_ns = 1000 * kMs});
  const std::vector<uint64_t> ns = self_ns(process);
  EXPECT_THAT(ns[2], about_ms(130, 70));
  EXPECT_NEAR(ns[1] + ns[2], 1000 * kMs, 2);
}

TEST(SelfTimes, PathsWithoutSamplesGetTheirPartOfTheirFunctions) {
  RawProcess process = sampled_second();
  process.nodes.resize(2);
  process.costs.bare_call = 1;
  process.nodes.resize(102,
                       {.parent = 1, .function = 11, .untimed = true, .calls = 10, .intervals = 1});
  add_samples(process, {.node = 1, .weight_ns = 990 * kMs});
  for (NodeIndex node = 2; node < 12; ++node)
    add_samples(process, {.node = node, .weight_ns = kMs});
  const std::vector<uint64_t> ns = self_ns(process);
  EXPECT_GT(ns.back(), ns[2] / 4);
  EXPECT_THAT(std::accumulate(ns.begin() + 2, ns.end(), uint64_t{0}), about_ms(10, 3));
}

TEST(SelfTimes, TheKernelsSamplesOutweighTheCursorsWhereCallsAreShort) {
  RawProcess process = sampled_second();
  process.nodes[2].untimed = true;
  process.nodes[2].calls = 100'000'000;
  process.fast_calls = {{.caller = 1, .callee = 2, .calls = process.nodes[2].calls}};
  process.costs.bare_call = 1;
  add_samples(process, {.node = 1, .weight_ns = 900 * kMs});
  add_samples(process, {.node = 2, .weight_ns = 100 * kMs});
  EXPECT_LT(self_ns(process)[2], 400 * kMs);
  process.about.kernel_sight = KernelSight::kAll;
  process.kernel_interval_ns = kMs;
  for (const auto& [function, ms] : {std::pair(10U, 300U), {11U, 700U}}) {
    reader::RawKernelSamples& samples = process.kernel_samples.emplace_back();
    samples.thread = 0;
    samples.function = function;
    samples.weight_ns = ms * kMs;
  }
  EXPECT_THAT(self_ns(process), ElementsAre(0, about_ms(300, 20), about_ms(700, 20), 0));
}

TEST(Fit, TheLessCertainValueYieldsAndABindingSumComesOutExactly) {
  Fit fit;
  const uint32_t whole = fit.add_sum(2, 230);
  fit.add_value(100, 1, {Fit::kNone, Fit::kNone, whole});
  fit.add_value(100, 9, {Fit::kNone, Fit::kNone, whole});
  fit.solve();
  EXPECT_THAT(fit[0], DoubleNear(103, 0.5));
  EXPECT_THAT(fit[0] + fit[1], DoubleNear(230, 1e-6));
}

TEST(Fit, ASumWithAnErrorMeetsItsValueHalfWayAndNothingTurnsNegative) {
  Fit fit;
  fit.add_value(100, 1, {fit.add_sum(0, 120, 100), Fit::kNone, Fit::kNone});
  const uint32_t whole = fit.add_sum(2, 10);
  fit.add_value(100, 1, {Fit::kNone, Fit::kNone, whole});
  fit.add_value(1, 1e6, {Fit::kNone, Fit::kNone, whole});
  fit.solve();
  EXPECT_THAT(fit[0], DoubleNear(110, 1));
  EXPECT_GE(fit[2], 0);
  EXPECT_THAT(fit[1] + fit[2], DoubleNear(10, 1e-6));
}

TEST(HookCost, AKeptFunctionPaysForItsCallToo) {
  RawProcess process = caller_and_two_callees();
  process.fast_calls = {{.caller = 1, .callee = 2, .calls = 10},
                        {.caller = 1, .callee = 3, .calls = 10}};
  process.nodes[1].self_ticks = 1'000'000'000;
  process.costs = {.fast_hooks = 200, .bare_call = 200};
  process.nodes[3].kept = true;
  const HookCost cost = estimate_hook_cost(process, 1, estimate_times(process, {}));
  EXPECT_GT(cost.by_node[2], 1500);
  EXPECT_NEAR(cost.by_node[3], cost.by_node[2] + 10 * 200, 2);
  EXPECT_THAT(cost.by_thread, ElementsAre(cost.by_node[2] + cost.by_node[3]));
}

TEST(HookCost, ACallCostsMoreAmongManyHotPaths) {
  const auto cost_of_calls_on = [](uint64_t paths) {
    RawProcess process = caller_and_two_callees();
    process.nodes[1].self_ticks = 1'000'000'000;
    process.fast_calls.assign(paths, {.caller = 1, .callee = 2, .calls = (1 << 20) / paths});
    process.costs = {.fast_hooks = 1};
    return estimate_hook_cost(process, 1, estimate_times(process, {})).by_thread[0];
  };
  EXPECT_NEAR(cost_of_calls_on(1), 1 << 20, 1 << 18);
  EXPECT_GT(cost_of_calls_on(4096), 3 * cost_of_calls_on(1));
}

TEST(HookCost, SamplesInThunksAddWhatTheCalibrationHasMissed) {
  RawProcess process = caller_and_two_callees();
  process.threads[0].account = {.cpu_ns = 1'000'000, .in_thunks_ns = 400};
  const auto cost = [&] {
    return estimate_hook_cost(process, 1, estimate_times(process, {})).by_thread[0];
  };
  EXPECT_NEAR(cost(), 500, 1);
  process.threads[0].growth_ticks = 300;
  EXPECT_NEAR(cost(), 500, 1) << "the samples have seen that too";
  process.threads[0].account.queued_ns = 3'000'000;
  EXPECT_EQ(cost(), 300) << "most of them found it without a processor";
}

TEST(HookCost, ItNeverExceedsTheTimeThatThereWas) {
  RawProcess process = caller_and_two_callees();
  process.fast_calls = {{.caller = 1, .callee = 2, .calls = 10}};
  process.costs.fast_hooks = 1e6;
  EXPECT_THAT(estimate_hook_cost(process, 1, estimate_times(process, {})).by_thread,
              ElementsAre(1000));
}

TEST(WaitEstimate, SamplesDivideASelfTimeAndOnlyCodeWithoutHooksGetsARow) {
  RawProcess process = sampled_second();
  add_samples(process, {.node = 1,
                        .weight_ns = 600 * kMs,
                        .blocked_ns = 300 * kMs,
                        .external_call = "read",
                        .library = "libc"});
  add_samples(process, {.node = 1, .weight_ns = 400 * kMs});
  const std::vector<TimeShare> shares = estimate_times(process, {}).shares;
  ASSERT_EQ(shares.size(), 2);
  EXPECT_THAT(shares[0].ns, about_ms(600, 2));
  EXPECT_THAT(shares[0].blocked_ns, about_ms(300, 2));
  EXPECT_EQ(shares[0].library_call(), process.samples.data());
  EXPECT_THAT(shares[1].ns, about_ms(400, 2));
  EXPECT_EQ(shares[1].library_call(), nullptr);
}

TEST(WaitEstimate, TheKernelsAccountOfAThreadDecidesHowMuchItRan) {
  RawProcess process = sampled_second();
  add_samples(process, {.node = 1, .weight_ns = 1000 * kMs});
  process.threads[0].final_account = {
      .ticks = 1000 * kMs, .user_ns = 200 * kMs, .system_ns = 50 * kMs};
  const Times times = estimate_times(process, {});
  EXPECT_THAT(times.shares.at(0).cpu_ns, about_ms(250, 1));
  EXPECT_EQ(times.shares.at(0).blocked_ns, 0) << "it never slept, so the rest is queueing";
  EXPECT_DOUBLE_EQ(times.threads.at(0).account.system_share, 0.2);
}

TEST(WaitEstimate, TimeInHooksIsNoMoreThanTheKernelCounted) {
  RawProcess process = sampled_second();
  add_samples(process, {.node = 1, .weight_ns = 1000 * kMs});
  process.threads[0].growth_ticks = 3000 * kMs;
  process.threads[0].final_account = {.ticks = 4000 * kMs, .user_ns = 400 * kMs};
  const Times times = estimate_times(process, {});
  EXPECT_NEAR(static_cast<double>(times.shares.at(0).cpu_ns) + times.threads.at(0).hook_cpu_ns,
              400e6, 5e6);
}

TEST(WaitEstimate, UnseenQueueingGoesToWhereTheThreadWakesUp) {
  RawProcess process = sampled_second();
  process.nodes[1].self_ticks = process.nodes[1].sampled_ticks = 0;
  process.nodes[2].self_ticks = 9000 * kMs;
  process.nodes[3].self_ticks = 1000 * kMs;
  add_samples(process, {.node = 2, .weight_ns = 9000 * kMs, .blocked_ns = 4000 * kMs});
  add_samples(process, {.node = 3, .weight_ns = 1000 * kMs});
  process.threads[0].final_account = {
      .ticks = 10'000 * kMs, .user_ns = 1500 * kMs, .has_slept = true};
  process.threads[0].account = {.watched_ns = 10'000 * kMs, .queued_ns = 4500 * kMs};
  const Times times = estimate_times(process, {});
  EXPECT_THAT(times.shares.at(1).cpu_ns, about_ms(1000, 50));
  EXPECT_THAT(times.shares.at(0).cpu_ns, about_ms(500, 50));
}

TEST(WaitEstimate, OnlyTimeThatTheSamplerWatchedAddsToTheWaitOfAPreemptedThread) {
  const auto blocked_ns = [](uint64_t watched_ns) {
    RawProcess process = sampled_second();
    add_samples(process, {.node = 1, .weight_ns = 1000 * kMs, .blocked_ns = 300 * kMs});
    process.threads[0].final_account = {
        .ticks = 1000 * kMs, .user_ns = 100 * kMs, .has_slept = true, .was_preempted = true};
    process.threads[0].account = {
        .watched_ns = watched_ns, .cpu_ns = watched_ns / 10, .queued_ns = 400 * kMs};
    return estimate_times(process, {}).shares.at(0).blocked_ns;
  };
  EXPECT_THAT(blocked_ns(1000 * kMs), about_ms(500, 2));
  EXPECT_THAT(blocked_ns(900 * kMs), about_ms(410, 2));
  EXPECT_THAT(blocked_ns(500 * kMs), about_ms(300, 2));
}

TEST(WaitEstimate, UnseenTimeWithoutAProcessorIsWaitingOnlyIfNothingTookTheProcessor) {
  RawProcess process = sampled_second();
  add_samples(process, {.node = 1, .weight_ns = 1000 * kMs, .unknown_ns = 1000 * kMs});
  process.threads[0].final_account = {.ticks = 1000 * kMs, .user_ns = 50 * kMs, .has_slept = true};
  EXPECT_THAT(estimate_times(process, {}).shares.at(0).blocked_ns, about_ms(950, 2));
  process.threads[0].final_account.was_preempted = true;
  const TimeShare share = estimate_times(process, {}).shares.at(0);
  EXPECT_EQ(share.blocked_ns, 0);
  EXPECT_THAT(share.cpu_ns, about_ms(50, 2));
  EXPECT_THAT(share.unknown_ns, about_ms(950, 2));
}

TEST(WaitEstimate, AStateThatNothingHasToldIsNotTakenForRunning) {
  RawProcess process = sampled_second();
  add_samples(process, {.node = 1, .weight_ns = 1000 * kMs, .unknown_ns = 1000 * kMs});
  const TimeShare share = estimate_times(process, {}).shares.at(0);
  EXPECT_EQ(share.cpu_ns, 0);
  EXPECT_THAT(share.unknown_ns, about_ms(1000, 1));
}

TEST(MainMetric, IsProcessorTimeForARunThatMostlyWaitsUnlessItHasNone) {
  Profile profile;
  profile.optional_metrics = {Metric(Metric::kWait)};
  Process& process = profile.processes.emplace_back();
  process.mode = Mode::kAdaptive;
  process.has_kernel_accounts = true;
  profile.threads.emplace_back().total_ns = 1000;
  EXPECT_EQ(profile.main_metric().name, "time");
  profile.threads[0].cpu_ns = 100;
  EXPECT_EQ(profile.main_metric().name, "cpu");
}

TEST(Noise, OneVerySlowRunDoesNotHideThatAllAreSlower) {
  EXPECT_FALSE(compare::is_noise({{100, 101, 99}}, {{300, 320, 900}}));
  EXPECT_TRUE(compare::is_noise({{100, 140, 90}}, {{130, 95, 150}}));
}

// For four degrees of freedom, the tables give 2.776 at one in twenty and 8.610 at one in a
// thousand.
TEST(Noise, ManyComparisonsNeedALargerChange) {
  const auto is_noise_at = [](double t, size_t comparisons) {
    const double shift = t * std::sqrt(2.0 / 3);
    return compare::is_noise({{-1, 0, 1}}, {{shift - 1, shift, shift + 1}}, comparisons);
  };
  EXPECT_TRUE(is_noise_at(2.75, 1));
  EXPECT_FALSE(is_noise_at(2.8, 1));
  EXPECT_TRUE(is_noise_at(8.55, 50));
  EXPECT_FALSE(is_noise_at(8.65, 50));
}

TEST(Stopwatch, TicksKeepTheirTopBitsOnAMachineThatHasRunForLong) {
  namespace stopwatch = format::stopwatch;
  for (const uint64_t start : {uint64_t{5}, (uint64_t{1} << 56U) - 3, uint64_t{1} << 60U}) {
    const uint64_t running = stopwatch::flipped(0, start);
    const uint64_t reading = stopwatch::reading(running, start + 1000);
    EXPECT_EQ(stopwatch::whole_ticks(stopwatch::ticks_at(running, reading), start), start + 1000);
  }
}

}  // namespace
}  // namespace callcap::analysis
