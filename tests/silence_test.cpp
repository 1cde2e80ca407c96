// Nothing is dropped or mixed without a word, and no word is false.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

using Silence = Sandbox;

TEST_F(Silence, MergeKeepsMarksFromOutsideAndTheirRanges) {
  build_c(
      R"(LEAF(work) int main(void) { REPEAT(100) work(); tell_and_await("ready", "go"); REPEAT(7) work(); })");
  ok(R"(set -e; CALLCAP_OUTPUT=one ./app & await_file ready; callcap ctl one mark 5 warm; touch go; wait
    CALLCAP_OUTPUT=two ./app; callcap merge -o rec one two; rm -r one two)");
  EXPECT_THAT(json(".marks[].comment"), ElementsAre("warm"));
  EXPECT_EQ(calls("--between warm,end")["main;work"], 7);
  EXPECT_THAT(report("--between warm,end"), HasSubstr("no such range"));
}

TEST_F(Silence, EachMergedPartIsCutAtItsOwnMarks) {
  build_c(
      R"(LEAF(work) int main(int count, char** words) { work(); MarkCAP(1); REPEAT(atoi(words[1])) work(); MarkCAP(2); work(); })");
  ok("set -e; for n in 100 7; do callcap record -o $n -- ./app $n; done; callcap merge -o rec 100 "
     "7");
  EXPECT_EQ(calls("--between 1,2")["main;work"], 107);
}

TEST_F(Silence, ThreadsPastThoseKeptApartAreToldApartOrSaidToBeMixed) {
  build_c(R"(void* reads(void* name) { pthread_setname_np(pthread_self(), name); return 0; }
    void* writes(void* name) { pthread_setname_np(pthread_self(), name); return 0; }
    int main(int count, char** words) { REPEAT(400) run_thread(reads, "reader"); REPEAT(400) run_thread(count > 1 ? reads : writes, "writer"); })");
  record("--mode counts");
  EXPECT_EQ(calls("--thread reader"), (Counts{{"reads", 400}}));
  EXPECT_THAT(json(".warnings[]"), IsEmpty());
  record("--mode counts", "same-function");
  EXPECT_THAT(report("--thread reader"), HasSubstr("share a tree"));
}

TEST_F(Silence, TimeAfterTheSamplerLeftStaysWithItsFunction) {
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

TEST_F(Silence, ASnapshotBlamesTheSamplerOnlyIfItWasKilled) {
  build_c(R"(LEAF(work)
    int main(void) {
      const pid_t child = fork();
      if (child == 0) { work(); tell_and_await("forked", "end"); return 0; }
      expect_clean_exit(child);
      tell_and_await("ended", "go");
    })");
  // A sampler that is held up has not yet seen the child's end.
  ok(R"sh(callcap record -o rec -- ./app & await_file forked
    until [ "$(ls rec/*.samples | wc -l)" = 2 ]; do sleep 0.01; done; sleep 0.2
    kill -STOP $!; touch end; await_file ended; callcap ctl rec snapshot; mv rec/snapshots/* held-up
    kill -KILL $!; wait; callcap ctl rec snapshot; mv rec/snapshots/* killed; touch go)sh");
  EXPECT_THAT(ok("callcap report held-up"), Not(HasSubstr("sampler was killed")));
  EXPECT_THAT(ok("callcap report killed"), HasSubstr("sampler was killed"));
}

TEST_F(Silence, AGateRefusesARunInWhichAnyProcessCrashed) {
  build_c(R"(LEAF(work)
    int main(int count, char** words) {
      if (count > 1) execl(words[0], words[0], (char*)0);
      REPEAT(1000) { if (repetition == 10 && getenv("CRASH")) abort(); work(); }
    })");
  for (const char* command : {"./app; CRASH=1 ./app; true", "./app; CRASH=1 ./app again; true"}) {
    ok(
        fmt::format("rm -rf old new; callcap record -o old -- sh -c './app; ./app again' && "
                    "callcap record -o new -- sh -c '{}'",
                    command));
    EXPECT_EQ(run("callcap diff old old --fail-on 'calls > +5%'").status, 0);
    EXPECT_EQ(run("callcap diff old new --fail-on 'calls > +5%'").status, 2) << command;
  }
}

TEST_F(Silence, AGateTellsAHelperThatIsAlwaysKilledFromOneThatCrashedEarly) {
  build_c(R"(LEAF(work)
    int main(int count, char** words) {
      if (fork() == 0) { REPEAT(atoi(words[1])) work(); raise(SIGKILL); }
      wait(0);
      return count - 2;
    })");
  ok("for n in 1000 1001 10; do callcap record -o $n -- ./app $n; done; ! CALLCAP_OUTPUT=failed "
     "./app 1000 x");
  EXPECT_EQ(run("callcap diff 1000 1001 --fail-on 'calls > +5%'").status, 0);
  EXPECT_EQ(run("callcap diff 1000 10 --fail-on 'calls > +5%'").status, 2);
  EXPECT_EQ(run("callcap diff 1000 failed --fail-on 'calls > +5%'").status, 2);
}

TEST_F(Silence, ADamagedPartStaysKnownAfterAMerge) {
  build_c("int main(void) {}");
  ok("for n in a b; do callcap record -o $n -- ./app; done; rm a/control; callcap merge -o rec a "
     "b");
  EXPECT_THAT(report(), HasSubstr("merged from 1 damaged recording"));
}

TEST_F(Silence, AProgramKilledBeforeItsFirstHookIsNotSaidToHaveNone) {
  build_c(R"(UNHOOKED static void die(void) { raise(SIGKILL); }
    __attribute__((used, section(".preinit_array"))) static void (*const first)(void) = die;
    int main(void) {})");
  const std::string said = run("callcap record -o rec -- ./app; callcap report rec").err;
  EXPECT_THAT(said, AllOf(HasSubstr("before it reached"), Not(HasSubstr("no callcap hooks"))));
}

TEST_F(Silence, AClearedEnvironmentIsNamedAsACause) {
  build_c("int main(void) {}");
  EXPECT_THAT(run("callcap record -o rec -- env -i ./app").err, HasSubstr("CALLCAP_OUTPUT"));
}

TEST_F(Silence, AnExclusionThatMatchesNothingIsReported) {
  write("other.c", "void elsewhere(void) {}");
  build_c("void elsewhere(void); int main(void) { elsewhere(); }",
          "-O2 other.c --callcap-exclude=elsewhere --callcap-exclude=misspelt");
  record();
  EXPECT_THAT(json(".warnings[]"), ElementsAre(HasSubstr("'misspelt' matches nothing")));
}

TEST_F(Silence, AStopAfterAStartAtAnotherLevelDidNotComeFirst) {
  build_c(
      R"(LEAF(work) int main(void) { StartCAP(); work(); StopProfile(PROFILE_GLOBALLEVEL, PROFILE_CURRENTID); })");
  record("--mode counts");
  EXPECT_THAT(json(".warnings[]"), IsEmpty());
}

TEST_F(Silence, TracesGiveWayToPathsAndGrowWithTheirLimit) {
  build_c(R"(LEAF(work) LEAF(last)
    void* busy(void* unused) { REPEAT(150000) work(); return 0; }
    int main(int count, char** words) { REPEAT(atoi(words[1])) run_thread(busy, 0); last(); })");
  record("--prof calltrace --budget 4M", "20");
  EXPECT_EQ(calls(),
            (Counts{{"busy", 20}, {"busy;work", 3'000'000}, {"main", 1}, {"main;last", 1}}));
  record("--prof calltrace --trace-events 1000000", "1");
  EXPECT_EQ(ok("callcap report rec --view trace --table | grep -c work"), "150000\n");
}

TEST_F(Silence, MarksFromOutsideStayWithinTheMaximumSize) {
  build_cxx(
      R"(template <int Depth, int Side> KEEP void branch() { if constexpr (Depth > 0) branch<Depth - 1, 0>(), branch<Depth - 1, 1>(); OPAQUE(); }
    int main() { branch<11, 0>(); tell_and_await("ready", "go"); })");
  EXPECT_LE(std::stoi(ok(R"(callcap record -o rec --max-size 2M -- ./app & await_file ready
    for n in $(seq 30); do callcap ctl rec mark $n; done; touch go; wait; du -sk rec)")),
            2048);
  EXPECT_EQ(table("--view marks").size(), 30);
}

TEST_F(Silence, EveryViewTakesAnyWidth) {
  build_c("LEAF(work) int main(void) { work(); MarkCAP(1); }");
  record("--prof calltrace");
  ok(R"(for width in 1 2 3 4 9; do for view in trace tree flat threads ranks marks stalls; do
    callcap report rec --view $view --width $width >/dev/null || exit 1; done; done)");
}

TEST_F(Silence, ARunTimePatternSeesAllOfALongTemplateName) {
  build_cxx(R"(template <class, class> struct Couple {}; struct Widget; struct Gadget;
    template <class T> KEEP void take() { OPAQUE(); }
    int main() { take<Couple<Couple<Widget, Widget>, Couple<Widget, Widget>>>(); REPEAT(2) take<Couple<Couple<Widget, Widget>, Couple<Widget, Gadget>>>(); })");
  record("--methods 'take<Couple<Couple<Widget? Widget>? Couple<Widget? Gadget>*'");
  EXPECT_THAT(calls(), ElementsAre(::testing::Pair(HasSubstr("take"), 2)));
}

TEST_F(Silence, APatternMeansTheSameInPluginRuntimeAndTools) {
  const std::string source =
      R"(namespace app { struct Parser { KEEP static void read_token() { OPAQUE(); } }; LEAF(read_file) }
    LEAF(read_line)
    int main() { app::Parser::read_token(); app::read_file(); read_line(); })";
  const auto readers = [&](const std::string& options) {
    std::string names;
    for (const auto& [path, count] : calls(options)) {
      if (const size_t at = path.find("read_"); at != std::string::npos) names += path[at + 5];
    }
    std::ranges::sort(names);
    return names;
  };
  for (const auto& [glob, chosen, others] : std::vector<std::array<std::string, 3>>{
           {"Parser::*", "t", "fl"}, {"read_[lf]*", "fl", "t"}, {"::read_*", "l", "ft"}}) {
    build_cxx(source, "-O2 '--callcap-exclude=" + glob + "'");
    record();
    EXPECT_EQ(readers(""), others) << glob;
    build_cxx(source);
    record();
    EXPECT_EQ(readers("--hide '" + glob + "'"), others) << glob;
    record("--methods '" + glob + "'");
    EXPECT_EQ(readers(""), chosen) << glob;
  }
}

}  // namespace
}  // namespace callcap::test
