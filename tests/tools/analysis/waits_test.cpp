// Phases, scopes, waits, library rows and stalls.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

ON_BOTH_TARGETS(Phases);

TEST_P(Phases, BetweenTwoMarksCountsAreExact) {
  build_c(R"(LEAF(load) LEAF(serve)
    int main(void) {
      REPEAT(5000) load();
      CommentMarkProfile(1, "warm"); REPEAT(7) load(); REPEAT(300000) serve();
      MarkCAP(2); serve();
      REPEAT(70) MarkCAP(3);
      MarkCAP(4);
    })",
          GetParam());
  record();
  EXPECT_EQ(calls("--between warm,2"), (Counts{{"main;load", 7}, {"main;serve", 300000}}));
  EXPECT_EQ(calls("--between start,1"), (Counts{{"main", 1}, {"main;load", 5000}}));
  EXPECT_EQ(calls("--between 2,end"), (Counts{{"main;serve", 1}}));
  EXPECT_EQ(table("--view marks").at(0)["calls"], "300007");
  EXPECT_THAT(refusal("callcap report rec --between 2,1"), HasSubstr("after the first"));
  EXPECT_THAT(refusal("callcap report rec --between 1,4"), HasSubstr("first 64 marks"));
}

TEST_P(Phases, HotCallsCountOnlyWhileRecordingHoweverOftenTheSwitchFlips) {
  build_c(R"(LEAF(inner) KEEP void hot(void) { inner(); }
    int main(void) {
      REPEAT(20000) { REPEAT(3) hot(); StartCAP(); REPEAT(5) hot(); StopCAP(); }
      StartCAP(); MarkCAP(1); REPEAT(100) hot(); StopCAP(); REPEAT(100) hot(); StartCAP(); MarkCAP(2); hot();
    })",
          GetParam());
  for (const char* mode : {"--mode counts", "--mode adaptive"}) {
    record(mode);
    EXPECT_EQ(calls(), (Counts{{"main;hot", 100101}, {"main;hot;inner", 100101}}));
    EXPECT_EQ(calls("--between 1,2")["main;hot;inner"], 100);
  }
}

TEST_P(Phases, ScopesAreNamedAtRunTimeUpToALimit) {
  build_cxx(R"(#include <callcap/scope.h>
    LEAF(run)
    KEEP void query(const char* text) { CALLCAP_SCOPE(text); run(); if (*text == '!') throw 1; }
    int main() {
      REPEAT(2000) query("SELECT 1");
      try { query("!"); } catch (int) {}
      callcap_scope_begin("outer"); callcap_scope_begin(nullptr); run(); callcap_scope_end(); run(); callcap_scope_end(); callcap_scope_end();
      for (int number = 0; number < 1100; ++number) { char text[20]; sprintf(text, "q%d", number); query(text); }
    })",
            GetParam());
  record();
  EXPECT_THAT(calls(), IsSupersetOf(Counts{{"main;query;SELECT 1", 2000},
                                           {"main;query;SELECT 1;run", 2000},
                                           {"main;query;!;run", 1},
                                           {"main;outer;run", 1},
                                           {"main;query;[other scopes];run", 104}}));
}

using Waits = Sandbox;

TEST_F(Waits, SleepingSpinningAndLibrariesAreToldApart) {
  build_c(R"(KEEP void sleeps(void) { usleep(300000); }
    KEEP void spins(void) { spin_ms(300); }
    KEEP int compare(const void* a, const void* b) { spin_ms(50); return 0; }
    int main(void) { sleeps(); spins(); int pair[2] = {0}; qsort(pair, 2, sizeof(int), compare); })");
  record();
  Counts wait = folded("wait");
  Counts time = folded("time");
  EXPECT_GT(wait["main;sleeps"], 240'000'000) << "the rest may be a wait for a processor";
  EXPECT_LT(wait["main;spins"], time["main;spins"] / 10);
  EXPECT_EQ(calls(),
            (Counts{{"main", 1}, {"main;sleeps", 1}, {"main;spins", 1}, {"main;compare", 1}}));
  EXPECT_THAT(
      report("--view tree"),
      AllOf(HasSubstr("usleep [libc]"), ContainsRegex("\\* [^\n]*spins"), HasSubstr("% waiting")));
  EXPECT_GT(folded("time", "--library-rows")["main;sleeps;usleep [libc]"], time["main;sleeps"] / 2);
  Record thread = table("--view threads").at(0);
  EXPECT_GT(std::stoll(thread["blocked_ns"]), 200'000'000);
  EXPECT_GT(std::stoll(thread["running_ns"]) + std::stoll(thread["queued_ns"]), 250'000'000);
}

TEST_F(Waits, AForkedChildAndItsParentKeepTheirOwnLibraryRows) {
  build_c(R"(KEEP int spawn(void) { return fork(); }
    KEEP void serve(void) { if (spawn() != 0) { wait(0); return; } usleep(1000); poll(0, 0, 1); OPAQUE(); exit(0); }
    int main(void) { serve(); if (spawn() == 0) { spin_ms(1); usleep(200000); exit(0); } wait(0); })",
          "-O2 -include poll.h");
  record();
  Counts time = folded("time", "--library-rows");
  EXPECT_GT(time["main;usleep [libc]"], 100'000'000);
  EXPECT_GT(time["main;wait [libc]"], 100'000'000);
}

// A busy machine adds stalls of its own, so this looks at the whole list and not at the worst
// three.
TEST_F(Waits, TheServersTwoStallsAreFoundAndBlamed) {
  ok(R"(callcap cc -O2 "$SOURCE/examples/server.c" -o app)");
  record();
  EXPECT_EQ(by_function(calls())["cache_put"], 98'000);
  const std::string stalls = report("--view stalls --all --width 200");
  EXPECT_THAT(stalls, AllOf(ContainsRegex("waited [^\n]* flush_log in usleep"),
                            ContainsRegex("ran [^\n]* rebuild_index"),
                            HasSubstr("cache_put in pthread_mutex_lock")));
  EXPECT_THAT(report(), HasSubstr("\nstall: "));
  EXPECT_THAT(report("--view tree"),
              AllOf(HasSubstr("\nstall: "), ContainsRegex("\nworker-[^\n]*\n(.|\n)*\nmain: ")));
  write("flat", report("--view flat --sort cpu --table"));
  const Counts whole = by_function(folded("cpu"));
  Counts in_range = by_function(folded("cpu", "--between 0s,1000s"));
  for (const char* name : {"render_report", "check_signature", "worker"})
    EXPECT_NEAR(in_range[name], whole.at(name), 0.2 * whole.at(name)) << name;
  ok(R"(callcap html rec && node "$SOURCE/tests/readers/page.js" server callcap.html)");
}

TEST_F(Waits, ShortCallsAfterTheSamplerLeftAreNotSplitAsBefore) {
  build_c(
      R"(KEEP void early(void) { REPEAT(900) OPAQUE(); } KEEP void late(void) { REPEAT(900) OPAQUE(); }
    #define FOR_MS(ms) for (long long end = now_ns(CLOCK_MONOTONIC) + ms * 1000000; now_ns(CLOCK_MONOTONIC) < end;)
    int main(void) {
      if (fork() != 0) { tell_and_await("forked", "warm"); return 0; }
      FOR_MS(500) { REPEAT(100) early(); late(); }
      tell_and_await("warm", "go");
      FOR_MS(700) REPEAT(100) late();
    })");
  ok("callcap record -o rec -- ./app && touch go");
  EXPECT_GE(folded("time")["main;late"], 200'000'000) << report();
}

TEST_F(Waits, TimeAfterTheSamplerLeftStaysWithItsFunction) {
  build_c(R"(LEAF(early)
    KEEP void late(int slowly) { if (slowly) spin_ms(20); OPAQUE(); }
    int main(void) {
      if (fork() != 0) { tell_and_await("forked", "warm"); return 0; }
      for (long long end = now_ns(CLOCK_MONOTONIC) + 200000000; now_ns(CLOCK_MONOTONIC) < end; late(0)) REPEAT(100) early();
      tell_and_await("warm", "go");
      REPEAT(10) late(1);
    })");
  ok("callcap record -o rec -- ./app && touch go");
  EXPECT_GE(folded("time")["main;late"], 190'000'000);
}

}  // namespace
}  // namespace callcap::test
