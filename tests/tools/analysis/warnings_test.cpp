// A report tells of all that was lost or mixed, and of nothing else.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

using Warnings = Sandbox;

TEST_F(Warnings, ThreadsPastThoseKeptApartAreToldApartOrSaidToBeMixed) {
  build_c(R"(void* reads(void* name) { pthread_setname_np(pthread_self(), name); return 0; }
    void* writes(void* name) { pthread_setname_np(pthread_self(), name); return 0; }
    int main(int count, char** words) { REPEAT(400) run_thread(reads, "reader"); REPEAT(400) run_thread(count > 1 ? reads : writes, "writer"); })");
  record("--mode counts");
  EXPECT_EQ(calls("--thread reader"), (Counts{{"reads", 400}}));
  EXPECT_THAT(warnings(), IsEmpty());
  record("--mode counts", "same-function");
  EXPECT_THAT(warnings("--thread reader"), Contains("mixed-threads"));
}

TEST_F(Warnings, ASnapshotBlamesTheSamplerOnlyIfItWasKilled) {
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
  ok("mv rec whole && mv held-up rec");
  EXPECT_THAT(warnings(), Not(Contains("sampler-killed")));
  ok("rm -r rec && mv killed rec");
  EXPECT_THAT(warnings(), Contains("sampler-killed"));
}

TEST_F(Warnings, AnExclusionThatMatchesNothingIsReported) {
  write("other.c", "void elsewhere(void) {}");
  build_c("void elsewhere(void); int main(void) { elsewhere(); }",
          "-O2 other.c --callcap-exclude=elsewhere --callcap-exclude=misspelt");
  record();
  EXPECT_THAT(warnings(), ElementsAre("no-match"));
  EXPECT_THAT(report(), AllOf(HasSubstr("'misspelt'"), Not(HasSubstr("'elsewhere'"))));
}

TEST_F(Warnings, AStopAfterAStartAtAnotherLevelDidNotComeFirst) {
  build_c(
      R"(LEAF(work) int main(void) { StartCAP(); work(); StopProfile(PROFILE_GLOBALLEVEL, PROFILE_CURRENTID); })");
  record("--mode counts");
  EXPECT_THAT(warnings(), IsEmpty());
}

TEST_F(Warnings, AScopeThatAnOptionNamesHasMatched) {
  build_c(R"(#include <callcap/scope.h>
    int main(void) { REPEAT(100) { CALLCAP_SCOPE("healthcheck"); OPAQUE(); } })");
  record("--time healthcheck --methods 'main,health*'");
  EXPECT_THAT(warnings(), Not(Contains("no-match")));
  record("--time wealthcheck");
  EXPECT_THAT(warnings(), Contains("no-match"));
}

}  // namespace
}  // namespace callcap::test
