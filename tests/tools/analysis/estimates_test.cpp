// The estimates of time, waits and hook cost, on hand-built input.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "common/recording/format/stopwatch.h"
#include "tools/analysis/hook_cost.h"
#include "tools/analysis/shares.h"
#include "tools/analysis/waits.h"
#include "tools/compare/runs.h"

namespace callcap::analysis {
namespace {

using ::testing::AllOf;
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

TEST(SelfTimes, TheCostOfReadingTheClockComesOutButLeavesNothingNegative) {
  RawProcess process = caller_and_two_callees();
  process.costs.timed_event = 10;
  process.nodes[1].intervals = 21;
  process.nodes[2].self_ticks = 60;
  process.nodes[2].intervals = 10;
  const SelfTimes times = estimate_self_times(process, {});
  EXPECT_THAT(times.ns, ElementsAre(0, 790, 0, 0));
  EXPECT_THAT(times.removed_ns, ElementsAre(270));
  EXPECT_THAT(times.is_sampled, ElementsAre(false, false, false, false));
}

TEST(SelfTimes, SamplesSplitOnlyWhatWasMeasuredTogetherUnderASampler) {
  RawProcess process = caller_and_two_callees();
  process.nodes[1].sample_weight = 1;
  process.nodes[2].untimed = true;
  process.nodes[2].sample_weight = 3;
  process.nodes[3].self_ticks = process.nodes[3].sampled_ticks = 70;
  process.nodes[3].sample_weight = 50;
  EXPECT_THAT(estimate_self_times(process, {}).ns, ElementsAre(0, 250, 750, 70));
  process.nodes[1].sampled_ticks = 400;
  EXPECT_THAT(estimate_self_times(process, {}).ns, ElementsAre(0, 700, 300, 70));
}

TEST(SelfTimes, AThreadThatHangsIsChargedUpToTheEnd) {
  RawProcess process = caller_and_two_callees();
  process.threads[0].current = 3;
  process.threads[0].last_event_ticks = 1000;
  EXPECT_THAT(estimate_self_times(process, {.ns_per_tick = 2, .end_ticks = 1500}).ns,
              ElementsAre(0, 2000, 0, 1000));
}

TEST(SelfTimes, ACallAndItsReturnMoveToTheCalleeAsFarAsTheCallersTimeGoes) {
  RawProcess process = caller_and_two_callees();
  process.fast_calls = {{.caller = 1, .callee = 2, .calls = 10}};
  process.costs.bare_call = 5;
  EXPECT_THAT(estimate_self_times(process, {}).ns, ElementsAre(0, 950, 50, 0));
  process.costs.bare_call = 500;
  EXPECT_THAT(estimate_self_times(process, {}).ns, ElementsAre(0, 0, 1000, 0));
}

TEST(HookCost, AKeptFunctionPaysForItsCallToo) {
  RawProcess process = caller_and_two_callees();
  process.fast_calls = {{.caller = 1, .callee = 2, .calls = 10},
                        {.caller = 1, .callee = 3, .calls = 10}};
  process.nodes[1].self_ticks = 1'000'000'000;
  process.costs = {.fast_hooks = 200, .bare_call = 200};
  process.nodes[3].kept = true;
  const HookCost cost = estimate_hook_cost(process, 1, estimate_self_times(process, {}));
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
    return estimate_hook_cost(process, 1, estimate_self_times(process, {})).by_thread[0];
  };
  EXPECT_NEAR(cost_of_calls_on(1), 1 << 20, 1 << 18);
  EXPECT_GT(cost_of_calls_on(4096), 3 * cost_of_calls_on(1));
}

TEST(HookCost, SamplesInThunksAddWhatTheCalibrationHasMissed) {
  RawProcess process = caller_and_two_callees();
  process.threads[0].account = {.cpu_ns = 1'000'000, .in_thunks_ns = 400};
  const auto cost = [&] {
    return estimate_hook_cost(process, 1, estimate_self_times(process, {})).by_thread[0];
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
  EXPECT_THAT(estimate_hook_cost(process, 1, estimate_self_times(process, {})).by_thread,
              ElementsAre(1000));
}

TEST(WaitEstimate, SamplesDivideASelfTimeAndOnlyCodeWithoutHooksGetsARow) {
  RawProcess process = caller_and_two_callees();
  process.nodes[1].sample_weight = 10;
  process.samples = {
      {.node = 1, .weight_ns = 6, .blocked_ns = 3, .external_call = "read", .library = "libc"},
      {.node = 1, .weight_ns = 4}};
  std::vector<Values> values(4);
  values[1].ns = 1000;
  const std::vector<TimeShare> shares = estimate_waits(process, 1, values, {0}).shares;
  ASSERT_EQ(shares.size(), 2);
  EXPECT_EQ(shares[0].ns, 600);
  EXPECT_EQ(shares[0].blocked_ns, 300);
  EXPECT_EQ(shares[0].library_call(), process.samples.data());
  EXPECT_EQ(shares[1].ns, 400);
  EXPECT_EQ(shares[1].library_call(), nullptr);
}

TEST(WaitEstimate, TheKernelsAccountOfAThreadDecidesHowMuchItRan) {
  RawProcess process = caller_and_two_callees();
  process.nodes[1].sample_weight = 10;
  process.samples = {{.node = 1, .weight_ns = 10}};
  process.threads[0].final_account = {.ticks = 1000, .user_ns = 200, .system_ns = 50};
  std::vector<Values> values(4);
  values[1].ns = 1000;
  const Waits waits = estimate_waits(process, 1, values, {0});
  EXPECT_EQ(waits.shares.at(0).cpu_ns, 250);
  EXPECT_EQ(waits.shares.at(0).blocked_ns, 0) << "it never slept, so the rest is queueing";
  EXPECT_EQ(waits.threads.at(0).system_ns, 50);
}

TEST(WaitEstimate, TimeInHooksIsNoMoreThanTheKernelCounted) {
  RawProcess process = caller_and_two_callees();
  process.threads[0].final_account = {.ticks = 4000, .user_ns = 400};
  std::vector<Values> values(4);
  values[1].ns = 1000;
  const Waits waits = estimate_waits(process, 1, values, {3000});
  EXPECT_EQ(waits.shares.at(0).cpu_ns, 100);
  EXPECT_EQ(waits.threads.at(0).hook_ns, 300);
}

TEST(WaitEstimate, UnseenQueueingGoesToWhereTheThreadWakesUp) {
  RawProcess process = caller_and_two_callees();
  process.nodes[2].sample_weight = 9000;
  process.nodes[3].sample_weight = 1000;
  process.samples = {{.node = 2, .weight_ns = 9000, .blocked_ns = 4000},
                     {.node = 3, .weight_ns = 1000}};
  process.threads[0].final_account = {.ticks = 10'000, .user_ns = 1500, .has_slept = true};
  process.threads[0].account = {.watched_ns = 10'000, .queued_ns = 4500};
  std::vector<Values> values(4);
  values[2].ns = 9000;
  values[3].ns = 1000;
  const Waits waits = estimate_waits(process, 1, values, {0});
  EXPECT_NEAR(waits.shares.at(1).cpu_ns, 1000, 50);
  EXPECT_NEAR(waits.shares.at(0).cpu_ns, 500, 50);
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

TEST(Shares, PathsWithoutSamplesGetTheirPartOfTheirFunctions) {
  std::vector<Member> members(100, {.function = 1, .expected_ns = 5, .coverage = 1});
  for (size_t index = 0; index < 10; ++index) members[index].seen_ns = 1000;
  const std::vector<double> weights = weigh_members(members, 1000);
  EXPECT_NEAR(std::accumulate(weights.begin(), weights.end(), 0.0), 10'000, 1);
  EXPECT_THAT(weights, ::testing::Each(AllOf(::testing::Gt(80), ::testing::Lt(200))));
}

TEST(Shares, ManySamplesOutweighWhatWasExpected) {
  const Member members[] = {
      {.function = 1, .seen_ns = 90'000, .expected_ns = 10, .is_known = true, .coverage = 1},
      {.function = 2, .expected_ns = 90'000, .is_known = true, .coverage = 1}};
  const std::vector<double> weights = weigh_members(members, 1000);
  EXPECT_GT(weights[0], 100 * weights[1]);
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
