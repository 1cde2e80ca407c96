// A program that is simply run has no sampler, and times some of its hot calls itself.
#include <csignal>

#include "common/recording/format/early_overflow.h"
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

ON_BOTH_TARGETS(Alone);

TEST_P(Alone, HotCallsGoUntimedAndStillRankRight) {
  build_c(R"(volatile unsigned sink;
    #define CHURN(rounds) { unsigned x = sink; REPEAT(rounds) { x = x * x + 1; __asm__("" : "+r"(x)); } sink = x; }
    KEEP void light(void) CHURN(30)
    KEEP void heavy(void) CHURN(150)
    KEEP void nap(void) { usleep(200000); OPAQUE(); }
    int main(void) { StartCAP(); REPEAT(3000001) { light(); heavy(); } nap(); StopCAP(); })",
          GetParam());
  ok("CALLCAP_OUTPUT=rec ./app");
  EXPECT_EQ(calls(), (Counts{{"main;light", 3000001}, {"main;heavy", 3000001}, {"main;nap", 1}}));
  EXPECT_THAT(report(), AllOf(HasSubstr("adaptive"), HasSubstr("no samples without `record`")));
  for (Record& row : table("--view flat --focus heavy")) EXPECT_EQ(row["sampled"], "1");
  Counts times = folded("time");
  EXPECT_GT(times["main;heavy"], 2 * times["main;light"]);
  EXPECT_GT(times["main;light"], times["main;heavy"] / 40);
  EXPECT_GE(times["main;nap"], 200'000'000);
}

TEST_P(Alone, CallsThatTurnSlowAreNoticedAtTheNextTimedCallOrElseTheTimeIsMarked) {
  build_c(R"(LEAF(rare)
    KEEP void moody(int slow) { if (slow) usleep(2000); OPAQUE(); }
    int main(int count, char** words) {
      REPEAT(2000000) moody(0);
      REPEAT(200) { moody(1); if (count > 1 && repetition % 20 == 0) rare(); }
    })",
          GetParam());
  ok("CALLCAP_OUTPUT=rec ./app timed");
  EXPECT_GT(folded("time")["main;moody"], 300'000'000) << report();
  ok("rm -r rec && CALLCAP_OUTPUT=rec ./app");
  Record slowest = table("--view flat").at(0);
  EXPECT_TRUE(slowest["function"] == "moody" || slowest["unsure"] == "1") << report();
}

TEST_P(Alone, CountsStayExactAcrossSwitchesMarksForksAndAKill) {
  build_c(R"(LEAF(inner) KEEP void hot(void) { inner(); OPAQUE(); }
    void* worker(void* unused) { REPEAT(1234567) hot(); return unused; }
    int main(void) {
      REPEAT(40) { StartCAPAll(); REPEAT(50021) hot(); StopCAPAll(); REPEAT(70001) hot(); }
      StartCAPAll();
      MarkCAP(1); REPEAT(777777) hot(); MarkCAP(2);
      run_thread(worker, 0);
      const pid_t child = fork();
      REPEAT(1000003) hot();
      if (child == 0) exit(0);
      expect_clean_exit(child);
      raise(SIGKILL);
    })",
          GetParam());
  EXPECT_EQ(run("CALLCAP_OUTPUT=rec ./app").status, 128 + SIGKILL);
  Counts functions = by_function(calls());
  EXPECT_EQ(functions["hot"], 40 * 50021 + 777777 + 1234567 + 2 * 1000003);
  EXPECT_EQ(functions["inner"], functions["hot"]);
  EXPECT_EQ(calls("--between 1,2")["main;hot;inner"], 777777 + 1000003)
      << "the child is shown whole";
  EXPECT_THAT(report("--between 1,2"), HasSubstr("no samples without `record`"));
}

TEST(EarlyOverflow, EveryStateOnTheWayToTheNextOverflowHasTheSameCalls) {
  namespace early = format::early_overflow;
  for (const uint32_t overflows : {1U, 2U, 77U, 1U << 30U, (1U << 30U) + 5}) {
    const uint64_t calls = early::calls_at(overflows, 9);
    const auto step = static_cast<uint32_t>(early::calls_at(overflows + 1, 9) - calls);
    const uint32_t winding = early::kWinding | (overflows % 2 != 0 ? early::kOdd : 0);
    EXPECT_EQ(early::calls(-1U, overflows, 9), calls - 1);
    EXPECT_EQ(early::calls(3, overflows, 9), calls + 3);
    EXPECT_EQ(early::calls(winding + 3, overflows, 9), calls + 3);
    EXPECT_EQ(early::calls(winding + 3, overflows + 1, 9), calls + 3);
    EXPECT_EQ(early::calls(3 - step, overflows + 1, 9), calls + 3);
  }
}

}  // namespace
}  // namespace callcap::test
