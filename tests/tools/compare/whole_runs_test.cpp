// A gate judges only runs that have finished.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

using WholeRuns = Sandbox;

TEST_F(WholeRuns, AGateRefusesARunInWhichAnyProcessCrashed) {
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
    const Result result = run("callcap diff old new --fail-on 'calls > +5%'");
    EXPECT_EQ(result.status, 2) << command;
    EXPECT_THAT(result.out, HasSubstr("NOT JUDGED")) << result.err;
  }
}

TEST_F(WholeRuns, AGateRefusesAnotherErrorAlsoInAPipeline) {
  build_c("int main(int count, char** words) { return atoi(words[1]); }");
  ok(R"(for status in 0 1 2; do
    callcap record -o piped$status -- sh -c "./app $status | cat"; callcap record -o direct$status -- ./app $status
    done; true)");
  for (const auto& [sides, status] : Counts{{"piped0 piped2", 2},
                                            {"direct1 direct2", 2},
                                            {"direct1 direct1", 0},
                                            {"piped1 piped1", 0}})
    EXPECT_EQ(run("callcap diff --fail-on 'calls > +5%' " + sides).status, status) << sides;
}

TEST_F(WholeRuns, AGateTellsAHelperThatIsAlwaysKilledFromOneThatCrashedEarly) {
  build_c(R"(LEAF(work)
    int main(int count, char** words) {
      if (fork() == 0) { REPEAT(atoi(words[1])) work(); raise(SIGKILL); }
      wait(0);
      return count - 2;
    })");
  ok("for n in 1000 1001 10; do callcap record -o $n -- ./app $n; done; ! callcap record -o failed "
     "-- "
     "./app 1000 x");
  EXPECT_EQ(run("callcap diff 1000 1001 --fail-on 'calls > +5%'").status, 0);
  // A missing recording has the same status, so the verdict must be there too.
  for (const char* run_that_failed : {"10", "failed"}) {
    const Result result =
        run(fmt::format("callcap diff 1000 {} --fail-on 'calls > +5%'", run_that_failed));
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.out, HasSubstr("NOT JUDGED")) << result.err;
  }
}

}  // namespace
}  // namespace callcap::test
