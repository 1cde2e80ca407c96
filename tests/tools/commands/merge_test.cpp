// Many processes: MPI ranks, and merged recordings.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

using Ranks = Sandbox;

TEST_F(Ranks, MakeOneRecordingWhicheverComesFirst) {
  build_program("ranks.c", "-O2 $(mpicc --showme:compile) $(mpicc --showme:link)");
  constexpr const char* kLauncher =
      "mpirun --allow-run-as-root --oversubscribe --mca btl self,vader "
      "--mca oob_tcp_if_include lo -n 4";
  for (const char* command :
       {"{} callcap record -o rec -- ./app", "callcap record -o rec -- {} ./app"}) {
    ok("rm -rf rec; " + fmt::format(fmt::runtime(command), kLauncher));
    EXPECT_EQ(calls()["main;work"], 1000);
    EXPECT_EQ(calls("--process 1")["main;work"], 200);
    EXPECT_THAT(report(), HasSubstr("4 ranks"));
    EXPECT_THAT(json("[.processes[].rank] | sort[]"), ElementsAre("0", "1", "2", "3"));
    EXPECT_EQ(table("--view ranks --sort calls").at(0), (Record{{"smallest", "100"},
                                                                {"mean", "250"},
                                                                {"largest", "400"},
                                                                {"largest_in", "rank 3"},
                                                                {"function", "work"}}));
    EXPECT_EQ(table("--view ranks --focus linger").at(0)["largest_in"], "rank 2");
  }
}

using Merge = Sandbox;

TEST_F(Merge, SumsRecordingsAndLeavesThemAlone) {
  build_program("shop.c");
  ok("callcap record -o first -- ./app one");
  build_program("shop.c", "-O2 -m32 -DREQUESTS=5");
  ok("CALLCAP_OUTPUT=second ./app && cp -r second backup && callcap merge -o rec first second && "
     "diff -r second backup");
  EXPECT_THAT(calls(), IsSupersetOf(Counts{{"main", 2}, {"main;handle", 105}, {"work;a", 10}}));
  EXPECT_THAT(warnings(), Not(Contains("damaged")));
  EXPECT_THAT(refusal("callcap merge -o rec first second"), HasSubstr("in use"));
  EXPECT_THAT(refusal("callcap merge -o twice first rec"), HasSubstr("given twice"));
  EXPECT_THAT(refusal("callcap merge -o none first missing"), HasSubstr("missing"));
  EXPECT_EQ(ok("ls -d twice none 2>/dev/null || true"), "");
}

TEST_F(Merge, MergeKeepsMarksFromOutsideAndTheirRanges) {
  build_c(
      R"(LEAF(work) int main(void) { REPEAT(100) work(); tell_and_await("ready", "go"); REPEAT(7) work(); })");
  ok(R"(set -e; CALLCAP_OUTPUT=one ./app & await_file ready; callcap ctl one mark 5 warm; touch go; wait
    CALLCAP_OUTPUT=two ./app; callcap merge -o rec one two; rm -r one two)");
  EXPECT_THAT(json(".marks[].comment"), ElementsAre("warm"));
  EXPECT_EQ(calls("--between warm,end")["main;work"], 7);
  EXPECT_THAT(warnings("--between warm,end"), Contains("parts-without-range"));
}

TEST_F(Merge, EachMergedPartIsCutAtItsOwnMarks) {
  build_c(
      R"(LEAF(work) int main(int count, char** words) { work(); MarkCAP(1); REPEAT(atoi(words[1])) work(); MarkCAP(2); work(); })");
  ok("set -e; for n in 100 7; do callcap record -o $n -- ./app $n; done; callcap merge -o rec 100 "
     "7");
  EXPECT_EQ(calls("--between 1,2")["main;work"], 107);
}

TEST_F(Merge, ADamagedPartStaysKnownAfterAMerge) {
  build_c("int main(void) {}");
  ok("for n in a b; do callcap record -o $n -- ./app; done; rm a/control; callcap merge -o rec a "
     "b");
  EXPECT_THAT(warnings(), Contains("damaged"));
}

}  // namespace
}  // namespace callcap::test
