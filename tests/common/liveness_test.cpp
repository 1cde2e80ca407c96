// Who is alive, and what belongs to a recording: in containers, for other users, and under Slurm.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

constexpr const char* kPausingProgram = R"(LEAF(work)
  int main(int count, char** words) {
    REPEAT(atoi(words[1])) work();
    if (count > 2) tell_and_await(words[2], "go");
    REPEAT(7) work();
  })";

// The parameter is a command that puts the right kind of file system in ./place.
class Containers : public Sandbox, public ::testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    if (run(script("contain true")).status != 0) GTEST_SKIP() << "no such container can be made";
    build_c(kPausingProgram);
  }

  // Ends by copying place/rec to ./rec, since the mount lasts only for the script.
  static std::string script(const std::string& commands) {
    return fmt::format(R"(export -f await_file; rm -f go; mkdir -p place lower upper scratch
      unshare --mount $( ((EUID)) && echo --map-root-user) bash -e -o pipefail <<'END'
      {}
      contain() {{ unshare --pid --fork --mount-proc --kill-child "$@"; }}
      trap 'touch go' EXIT
      {}
      [ ! -d place/rec ] || cp -r place/rec rec
END)",
                       GetParam(), commands);
  }
};
INSTANTIATE_TEST_SUITE_P(
    , Containers,
    ::testing::Values(
        "true", "mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=scratch overlay place"),
    [](const auto& test) { return test.index == 0 ? "plain" : "overlay"; });

TEST_P(Containers, TheHostSeesAndControlsAContainedProgram) {
  const Result result = run(script(R"(CALLCAP_OUTPUT=place/rec contain ./app 100 ready &
    await_file ready
    callcap export place/rec --format json | jq -r '.processes[0].outcome'
    callcap ctl place/rec stop; touch go; wait $!)"));
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstr("running"));
  EXPECT_EQ(calls()["main;work"], 100);
}

TEST_P(Containers, CleanKeepsALiveRecordingAndRemovesADeadOne) {
  EXPECT_EQ(ok(script(R"((cd place; CALLCAP_OUTPUT=callcap.out/live contain ../app 1 ready) &
    await_file place/ready; (cd place; callcap clean --all >/dev/null; ls callcap.out; touch go); wait $!
    (cd place; callcap clean --all >/dev/null; [ ! -e callcap.out/live ]))")),
            "live\n");
}

TEST_P(Containers, RecordLeavesAContainedFileWhole) {
  ok(script(R"(callcap record -o place/rec -- unshare --pid --fork --mount-proc ./app 100 ready &
    await_file ready; until ls place/rec/*.samples; do sleep 0.01; done; sleep 0.1
    [ $(stat -c %s place/rec/*.process) -gt 1000000 ]; touch go; wait $!)"));
  EXPECT_EQ(calls()["main;work"], 107);
  EXPECT_THAT(json(".processes[].outcome"), ElementsAre("exit 0"));
}

TEST_P(Containers, OnePidInTwoContainersIsTwoProcesses) {
  const Result result = run(script(R"(export CALLCAP_OUTPUT=place/rec
    contain ./app 100 first & await_file first; contain ./app 1 second & await_file second
    touch go; wait)"));
  EXPECT_EQ(result.status, 0);
  if (std::string(GetParam()) == "true") {
    EXPECT_EQ(result.err, "");
  }
  EXPECT_EQ(calls()["main;work"], 115);
  EXPECT_THAT(json(".processes[].pid"), ElementsAre("1", "1"));
}

using Identity = Sandbox;

TEST_F(Identity, AProcessLivesOnWithoutItsMainThread) {
  build_c(R"(LEAF(work) static pthread_t first;
    void* serve(void* unused) { pthread_join(first, 0); work(); tell_and_await("ready", "go"); work(); return 0; }
    int main(void) { pthread_t other; first = pthread_self(); pthread_create(&other, 0, serve, 0); pthread_exit(0); })");
  ok("CALLCAP_OUTPUT=rec ./app & await_file ready; trap 'touch go' EXIT; callcap ctl $! stop");
  EXPECT_EQ(calls()["serve;work"], 1);
}

TEST_F(Identity, AnotherUsersNewerRecordingIsNotPassedOver) {
  build_c(kPausingProgram);
  ok(R"(callcap record -o callcap.out/older -- ./app 1; callcap record -o callcap.out/theirs -- ./app 1
    touch -d yesterday callcap.out/older; chmod 0 callcap.out/theirs)");
  EXPECT_THAT(
      refusal("$( ((EUID)) || echo setpriv --bounding-set=-all --inh-caps=-all) callcap report"),
      HasSubstr("theirs, belongs to another user"));
  ok("chmod 700 callcap.out/theirs");
}

TEST_F(Identity, AProgramIsNamedByItsFileWhateverItsPath) {
  build_c(kPausingProgram);
  ok("mkdir 'My Things'; mv app 'My Things/my app'; callcap record -o rec -- My*/my* 1/2");
  EXPECT_THAT(json(".processes[].name"), ElementsAre("my app"));
  EXPECT_EQ(calls("--process 'my app'")["main;work"], 8);
}

TEST_F(Identity, TheTasksOfASlurmStepJoinAsRanks) {
  build_c(kPausingProgram);
  ok(R"(set -e; export SLURM_JOB_ID=41 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2
    for rank in 1 0; do SLURM_PROCID=$rank callcap record -o rec -- ./app ${rank}0; done)");
  EXPECT_THAT(json(".processes[].rank"), ElementsAre("1", "0"));
  EXPECT_EQ(calls("--process 1")["main;work"], 17);
  EXPECT_THAT(
      refusal("SLURM_JOB_ID=41 SLURM_STEP_ID=1 SLURM_PROCID=0 callcap record -o rec -- ./app 1"),
      HasSubstr("earlier recording"));
}

TEST_F(Identity, RanksOfAnotherLauncherJoinBySlurmsJob) {
  build_c(kPausingProgram);
  ok("for rank in 0 1; do SLURM_JOB_ID=41 PMI_RANK=$rank callcap record -o rec -- ./app 1 || exit; "
     "done");
  EXPECT_THAT(json(".processes[].rank"), ElementsAre("0", "1"));
}

TEST_F(Identity, TwoRunsInOneBatchScriptAreNotSummed) {
  build_c(kPausingProgram);
  const std::string command = "SLURM_JOB_ID=41 SLURM_PROCID=0 callcap record -o rec -- ./app 1";
  ok(command);
  EXPECT_THAT(refusal(command), HasSubstr("earlier recording"));
}

}  // namespace
}  // namespace callcap::test
