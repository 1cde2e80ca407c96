// `callcap record` as a wrapper, and what every command says to bad input.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

using RecordCommand = Sandbox;

TEST_F(RecordCommand, PassesOnArgumentsStreamsAndStatus) {
  build_c(
      R"(int main(int argc, char** argv) { printf("%c %s %s", getchar(), argv[1], argv[2]); return 7; })");
  const Result result = run("echo x | callcap record -o rec -- ./app --mode 'a b'");
  EXPECT_EQ(result.status, 7);
  EXPECT_EQ(result.out, "x --mode a b");
  EXPECT_THAT(result.err, HasSubstr("callcap report rec"));
  EXPECT_THAT(report(), HasSubstr("| exit 7 |"));
}

TEST_F(RecordCommand, PassesOnSignals) {
  build_c(
      R"(KEEP void hang(void) { fclose(fopen("ready", "w")); pause(); } int main(void) { hang(); })");
  const Result result = run(R"(callcap record -o rec -- ./app &
    until [ -e ready ]; do sleep 0.01; done; sleep 0.1; kill -TERM $!; wait $!)");
  EXPECT_EQ(result.status, 128 + 15);
  EXPECT_THAT(report(), HasSubstr("killed by SIGTERM"));
  EXPECT_GE(folded("time")["main;hang"], 99'000'000) << "the last interval counts too";
}

TEST_F(RecordCommand, FollowsDescendantsThroughAShell) {
  build_c("LEAF(f) int main(void) { f(); }");
  ok("callcap record -o rec -- sh -c './app; mkdir elsewhere; cd elsewhere; ../app'");
  EXPECT_EQ(calls(), (Counts{{"main", 2}, {"main;f", 2}}));
  EXPECT_THAT(report(), HasSubstr("2 processes"));
}

TEST_F(RecordCommand, RefusesAUsedDirectoryAndLosesNothing) {
  build_c(R"(int main(void) { puts("ran"); })");
  record();
  EXPECT_THAT(refusal("callcap record -o rec -- ./app"), HasSubstr("earlier recording"));
  EXPECT_EQ(calls(), (Counts{{"main", 1}}));
  write("notes/a.txt", "mine");
  EXPECT_THAT(refusal("callcap record -o notes -- ./app"), HasSubstr("other files"));
  EXPECT_EQ(ok("ls notes"), "a.txt\n");
}

TEST_F(RecordCommand, RunsTheProgramEvenIfItCannotWrite) {
  build_c(R"(int main(void) { puts("ran"); return 3; })");
  const Result result = run("callcap record -o /proc/nowhere -- ./app");
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(result.out, "ran\n");
  EXPECT_THAT(split(result.err), ElementsAre(HasSubstr("warning: running unrecorded")));
}

TEST_F(RecordCommand, SaysThatAProgramHasNoHooks) {
  const Result result = run("callcap record -o rec -- true");
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(split(result.err),
              ElementsAre(AllOf(HasSubstr("no callcap hooks"), HasSubstr("callcap cc"))));
  EXPECT_THAT(refusal("callcap report rec"), HasSubstr("no callcap hooks"));
}

TEST_F(RecordCommand, LeavesNothingBehindIfTheProgramIsMissing) {
  EXPECT_THAT(refusal("callcap record -o rec -- ./missing"), HasSubstr("No such file"));
  EXPECT_EQ(ok("ls"), "");
}

using BadInput = Sandbox;

TEST_F(BadInput, DirectoriesThatHoldNoRecording) {
  write("foreign/a.txt", "");
  EXPECT_THAT(refusal("callcap report"), HasSubstr("callcap record"));
  EXPECT_THAT(refusal("callcap report missing"),
              AllOf(HasSubstr("missing"), HasSubstr("callcap record")));
  EXPECT_THAT(refusal("mkdir empty; callcap report empty"), HasSubstr("is empty"));
  EXPECT_THAT(refusal("callcap export foreign --format folded"),
              HasSubstr("not a callcap recording"));
  EXPECT_THAT(refusal("callcap report foreign/a.txt"), HasSubstr("Not a directory"));
}

TEST_F(BadInput, UnknownCommandsOptionsAndValues) {
  EXPECT_THAT(refusal("callcap"), HasSubstr("--help"));
  EXPECT_THAT(refusal("callcap frobnicate"), AllOf(HasSubstr("frobnicate"), HasSubstr("--help")));
  EXPECT_THAT(refusal("callcap report --bogus"),
              AllOf(HasSubstr("--bogus"), HasSubstr("report --help")));
  EXPECT_THAT(refusal("callcap record --bogus -- true"), HasSubstr("--bogus"));
  EXPECT_THAT(refusal("callcap record"), HasSubstr("PROGRAM"));
  EXPECT_THAT(refusal("callcap record --mode fast -- true"),
              HasSubstr("adaptive, exact, counts or never"));
  EXPECT_THAT(refusal("CALLCAP_BUDGET=lots callcap record -- true"), HasSubstr("CALLCAP_BUDGET"));
  EXPECT_THAT(refusal("callcap report --view pie"), HasSubstr("tree, flat"));
  EXPECT_THAT(refusal("callcap report --width 0"), HasSubstr("--width"));
  EXPECT_THAT(refusal("callcap export --format xml"), HasSubstr("folded"));
  EXPECT_THAT(refusal("callcap flags"), HasSubstr("--compile"));
  EXPECT_THAT(refusal("callcap flags --link --bogus"), HasSubstr("--bogus"));
  EXPECT_THAT(refusal("callcap cc --callcap-bogus a.c"), HasSubstr("--callcap-keep"));
}

TEST_F(RecordCommand, AProgramKilledBeforeItsFirstHookIsNotSaidToHaveNone) {
  build_c(R"(UNHOOKED static void die(void) { raise(SIGKILL); }
    __attribute__((used, section(".preinit_array"))) static void (*const first)(void) = die;
    int main(void) {})");
  const std::string said = run("callcap record -o rec -- ./app; callcap report rec").err;
  EXPECT_THAT(said, AllOf(HasSubstr("before it reached"), Not(HasSubstr("no callcap hooks"))));
}

TEST_F(RecordCommand, AClearedEnvironmentIsNamedAsACause) {
  build_c("int main(void) {}");
  EXPECT_THAT(run("callcap record -o rec -- env -i ./app").err, HasSubstr("CALLCAP_OUTPUT"));
}

}  // namespace
}  // namespace callcap::test
