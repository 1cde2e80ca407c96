// A program gets its arguments and its signals as it would without `callcap record`.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

using Transparency = Sandbox;

TEST_F(Transparency, ArgumentsArriveUnchanged) {
  build_c(
      R"(int main(int count, char** words) { for (int i = 1; i < count; i++) printf("<%s>", words[i]); })");
  const std::string arguments = R"('[1,2]' '[]' '' a,b '"x"' ' y ' ++ %% --help -o -- last)";
  EXPECT_EQ(record("", arguments), R"(<[1,2]><[]><><a,b><"x">< y ><++><%%><--help><-o><--><last>)");
}

TEST_F(Transparency, EachSignalArrivesOnce) {
  build_c(R"(static volatile sig_atomic_t received;
    UNHOOKED static void count(int number) { received++; }
    int main(void) {
      signal(SIGRTMIN, count);
      tell_and_await("ready", "go");
      while (received < 3) usleep(1000);
      usleep(300000);
      printf("%d", received);
    })");
  // Real-time signals queue, so that two cannot merge.
  EXPECT_EQ(ok(R"(setsid callcap record -o rec -- ./app & await_file ready
    kill -s RTMIN -- -$!; kill -s RTMIN -- -$!; kill -s RTMIN $!; touch go; wait $!)"),
            "3");
}

TEST_F(Transparency, AProgramThatSuspendsItselfSuspendsItsJob) {
  build_c(R"(int main(void) { raise(SIGTSTP); puts("resumed"); })");
  EXPECT_EQ(ok(R"(set -m; callcap record -o rec -- ./app &
    until grep -q '^State:.T' /proc/$!/status; do sleep 0.01; done; kill -s CONT -- -$!; await_file rec; while kill -0 $!; do sleep 0.01; done)"),
            "resumed\n");
}

TEST_F(Transparency, CtrlCStopsALoopOfRuns) {
  build_c(R"(int main(void) { tell_and_await("ready", "go"); })");
  EXPECT_EQ(
      ok(R"(env --default-signal=INT setsid bash -c 'for round in 1 2; do echo $round; callcap record -- ./app; touch go; done' &
    await_file ready; kill -s INT -- -$!; wait; true)"),
      "1\n");
}

}  // namespace
}  // namespace callcap::test
