// The runtime as a guest, and its modes.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

ON_BOTH_TARGETS(Runtime);

TEST_P(Runtime, ThunksKeepRegistersAndStack) {
  build_program("thunk_registers.c", GetParam() + std::string(" -fno-pic -no-pie -Wl,-z,now"));
  for (const char* mode : {"exact", "counts"}) {
    const std::string entries = record(fmt::format("--mode {}", mode));
    EXPECT_EQ(calls()["by_hand"], std::stoi(entries));
  }
}

TEST_P(Runtime, NeedsOnlyLibc) {
  build_c("int main(void) { return 0; }", GetParam());
  EXPECT_THAT(split(ok("ldd app | awk '/=>/ { print $1 }'")),
              ElementsAre("libcallcap.so.1", "libc.so.6"));
}

// The compiler may call these on its own, and libc's versions use vector registers.
TEST_P(Runtime, CallsNoStringFunctionOfLibc) {
  build_c("int main(void) { return 0; }", GetParam());
  // The measuring interfaces are called like any function, so they may.
  const std::string imports =
      ok(R"(nm -Au $(dirname $(ldd app | awk '/libcallcap/ { print $3 }'))/libcallcap.a |
      grep -vFf <(ls "$SOURCE/runtime/measures" | sed 's/^/:/'))");
  EXPECT_THAT(imports, HasSubstr(" on_exit\n"));
  EXPECT_THAT(imports, Not(ContainsRegex(" (mem(cpy|move|set|cmp)|strlen|malloc)\n")));
}

TEST_P(Runtime, ModeNeverWritesNothingAndSaysSo) {
  build_c(R"(int main(void) {
    int (*const calls[])(int, unsigned long) = {StartProfile, StopProfile, SuspendProfile, ResumeProfile};
    for (int i = 0; i < 4; i++) CHECK(calls[i](7, 0) == PROFILE_ERROR_MODE_NEVER);
    CHECK(MarkProfile(0) == MARK_ERROR_MODE_NEVER && CommentMarkProfile(1, "") == MARK_ERROR_MODE_NEVER);
    CHECK(CommentMarkAtProfile(0, 1, "") == MARK_ERROR_MODE_NEVER);
    CHECK(NameProfile("x", 7, 0) == NAME_ERROR_LEVEL_NOEXIST);
    CHECK(NameProfile("", PROFILE_THREADLEVEL, 0) == NAME_ERROR_INVALID_NAME);
    REPEAT(2) CHECK(NameProfile("a name of more than thirty-one bytes", PROFILE_THREADLEVEL, 0) == NAME_OK);
  })",
          GetParam());
  EXPECT_EQ(
      ok("CALLCAP_MODE=' Never ' ./app 2>&1 && callcap record --mode never -- ./app 2>&1 && ls"),
      "app\napp.c\n");

  const Result unwritable = run("CALLCAP_OUTPUT=/proc/nowhere ./app");
  EXPECT_EQ(unwritable.status, 0);
  EXPECT_THAT(split(unwritable.err),
              ElementsAre(AllOf(HasSubstr("/proc/nowhere"), HasSubstr("CALLCAP_OUTPUT"))));
}

TEST_P(Runtime, ChargesOnlyTheTimeThatItRecords) {
  build_c(R"(
    KEEP void waits(void) {
      usleep(300000);
      const long long start = now_ns(CLOCK_MONOTONIC);
      StartCAP();
      usleep(20000);
      StopCAP();
      printf("%lld", now_ns(CLOCK_MONOTONIC) - start);
      usleep(300000);
    }
    int main(void) { waits(); })",
          GetParam());
  const int64_t bracket = std::stoll(record());
  const int64_t recorded = folded("time")["main;waits"];
  EXPECT_GE(recorded, 19'900'000);
  EXPECT_LE(recorded, bracket * 101 / 100);
}

TEST_P(Runtime, AdaptiveModeSamplesHotPathsAndMeasuresTheRest) {
  build_c(R"(LEAF(tiny)
    KEEP void busy(void) { REPEAT(200) { REPEAT(10000) tiny(); usleep(1000); } }
    int main(void) { busy(); })",
          GetParam());
  record();
  EXPECT_EQ(calls()["main;busy;tiny"], 2'000'000);
  std::map<std::string, std::string> sampled;
  for (Record& row : table("--no-library-rows")) sampled[row["path"]] = row["sampled"];
  EXPECT_EQ(sampled, (Record{{"main", "0"}, {"main;busy", "1"}, {"main;busy;tiny", "1"}}));
}

// Samples hardly ever find such a function, and here there are next to none.
TEST_P(Runtime, ATinyFunctionGetsTheTimeOfItsCalls) {
  build_c(R"(LEAF(tiny)
    int main(void) { REPEAT(200) { REPEAT(100000) tiny(); usleep(1000); } })",
          GetParam());
  record("--frequency 20");
  EXPECT_GT(folded("time")["main;tiny"], calls()["main;tiny"] / 10);
}

// Whatever the hooks cost, the calls themselves take some of the time.
TEST_P(Runtime, TheEstimateLeavesTheProgramItsShare) {
  build_c("LEAF(tiny) int main(void) { REPEAT(100000000) tiny(); }", GetParam());
  record();
  EXPECT_EQ(ok("callcap export rec --format json | jq '.threads[0] | .hook_ns > 0 and .hook_ns < "
               ".total_ns'"),
            "true\n");
}

using Modes = Sandbox;

TEST_F(Modes, CountsGivesTheSameReportEveryTime) {
  ok(R"(callcap c++ -O1 "$SOURCE/bench/workloads/regex.cpp" -o app)");
  record("--mode counts");
  const std::string first = report() + report("--view flat");
  record("--mode counts");
  EXPECT_EQ(report() + report("--view flat"), first);
  EXPECT_THAT(first, Not(ContainsRegex("[0-9] [mun]?s ")));
  EXPECT_THAT(refusal("callcap export rec --format folded --metric time"),
              HasSubstr("mode counts"));
}

TEST_F(Modes, WithoutTheToolAProgramRecordsIntoTheDefaultPlace) {
  build_c("LEAF(f) int main(int argc, char** argv) { REPEAT(argc) f(); }");
  ok("./app && sleep 0.02 && ./app a b");
  EXPECT_THAT(ok("callcap report --view tree"),
              AllOf(HasSubstr("| adaptive | 4 calls"), HasSubstr("longest")));
  EXPECT_EQ(ok("ls callcap.out | wc -l"), "2\n");
  EXPECT_THAT(ok("CALLCAP_MODE=exact ./app && callcap report"), HasSubstr("| exact | 2 calls"));
}

TEST_F(Modes, ABadVariableCostsOneWarning) {
  build_c("int main(void) {}");
  const Result result = run("CALLCAP_MODE=fast CALLCAP_OUTPUT=rec ./app");
  EXPECT_THAT(split(result.err), ElementsAre(HasSubstr("adaptive, exact, counts or never")));
  EXPECT_EQ(calls(), (Counts{{"main", 1}}));
}

TEST_F(Modes, WaitingCanBeOverriddenAndIsExplained) {
  build_c(R"(LEAF(f) int main(int argc, char** argv) {
    if (argc == 2) StopCAP();
    if (argc > 1) StartCAP();
    f();
  })");
  record();
  EXPECT_THAT(warnings(), Contains("never-started"));
  EXPECT_THAT(report(), HasSubstr("CALLCAP_START=now"));
  record("", "stop");
  EXPECT_THAT(warnings(), Contains("stop-came-first"));
  record("", "only start");
  EXPECT_THAT(warnings(), IsEmpty());
  record("--start now");
  EXPECT_EQ(calls(), (Counts{{"main", 1}, {"main;f", 1}}));

  build_c("int main(void) {}");
  record("--start wait");
  EXPECT_THAT(calls(), IsEmpty());
}

}  // namespace
}  // namespace callcap::test
