// `callcap record -p` and `callcap top` on a program that is running already.
#include <unistd.h>

#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Windows : public OnBothTargets {
 protected:
  void build_service(const std::string& flags = "--callcap-standby") const {
    build_program("service.c", fmt::format("{} {}", GetParam(), flags));
  }

  // Runs the script while the service runs as $pid, which must then still be able to end cleanly.
  std::string with_service(const std::string& script, const std::string& launcher = "")
      const {  // NOLINT(modernize-use-nodiscard)
    return ok(fmt::format(R"(set -e; mkfifo -m 666 in out; mkdir empty; exec 3<> in 4<> out
      order() {{ echo "$*" >&3; read -t 60 <&4; }}
      begin() {{
        rm -rf told "$1"; $as callcap record -o "$@" -p $pid 2> told & recorder=$!
        until grep -qs Ctrl-C told; do kill -0 $recorder || {{ cat told >&2; false; }}; sleep 0.01; done
      }}
      end() {{ kill -INT $recorder; wait $recorder || {{ cat told >&2; false; }}; }}
      shared_kb() {{ awk '/RssShmem/ {{print $2}}' /proc/$pid/status; }}
      windows_mapped() {{ awk '/SYSV/ {{print $5}}' /proc/$pid/maps | sort -u | tail -n +2 | wc -l; }}
      {} ./app 2> printed & launched=$! pid=$!
      trap 'kill -9 $pid $launched $(jobs -p) 2> /dev/null || true' EXIT
      read -t 60 <&4
      {}
      echo q >&3; wait $launched; test ! -s printed)",
                          launcher, script));
  }

  static Counts requests(const std::string& caller, int64_t count, int64_t batches = 1) {
    return {{caller + ";requests", batches},
            {caller + ";requests;request", count},
            {caller + ";requests;request;leaf", 2 * count}};
  }
};
INSTANTIATE_TEST_SUITE_P(, Windows, kBothTargets, name_target);

TEST_P(Windows, EachHoldsTheCallsThatBeganInIt) {
  build_service();
  with_service(R"(order r 5
    begin first; order r 30000; end; order r 9
    begin rec --time request; order r 100; order r 20; end; order r 9
    test ! -e callcap.out)");
  EXPECT_EQ(calls(), requests("main;serve", 120, 2));
  EXPECT_THAT(report("--view latency --focus request"), HasSubstr("request, 120 calls"));
  EXPECT_THAT(warnings(), Not(Contains("damaged")));
  ok("rm -r rec; mv first rec");
  EXPECT_EQ(calls(), requests("main;serve", 30000));
}

TEST_P(Windows, TakeInThreadsAndDescendantsThatAreBornMeanwhile) {
  build_service();
  with_service("order f 1; begin rec; order t 3; order f 5; order x; end; order f 1; order x");
  Counts expected = requests("in_thread", 3);
  expected.merge(requests("main;serve;in_child", 5));
  expected.merge(requests("main", 7));
  expected.merge(Counts{
      {"in_thread", 1}, {"main", 1}, {"main;serve;in_child", 2}, {"main;serve;start_thread", 1}});
  EXPECT_EQ(calls(), expected);
}

TEST_P(Windows, HaveSamplesAndWaits) {
  build_service();
  with_service("begin rec; order n 1; order n 300; end");
  EXPECT_GE(folded("wait", "--library-rows")["main;serve;nap;usleep [libc]"], 200'000'000)
      << report();
}

TEST_P(Windows, GiveTheirMemoryBackEvenIfTheProgramIsIdleOrRecordIsKilled) {
  build_service();
  const Lines figures = split(with_service(R"(
    begin rec; order m; shared_kb; end; shared_kb
    order r 1; windows_mapped
    begin killed; order m; kill -9 $recorder; wait $recorder || true
    for try in {1..500}; do order r 1; [ $(windows_mapped) = 0 ] && break; sleep 0.01; done
    windows_mapped
    begin rec; order r 4; end)"));
  ASSERT_EQ(figures.size(), 4);
  EXPECT_GT(std::stoi(figures[0]), 4000);
  EXPECT_LT(std::stoi(figures[1]), 64);
  EXPECT_EQ(figures[2], "0");
  EXPECT_EQ(figures[3], "0");
  EXPECT_EQ(calls(), requests("main;serve", 4));
}

TEST_P(Windows, ManyInARowLeaveNothingBehindInBusyThreads) {
  build_service();
  const Lines sizes = split(with_service(R"(begin rec; order b; order b; end
    for round in {1..40}; do
      rm -rf rec; callcap record -o rec -p $pid --for 10ms --no-kernel-samples 2> /dev/null
      order t 50
      case $round in 10 | 40) wc -l < /proc/$pid/maps;; esac
    done
    begin rec; sleep 0.2; end)"));
  EXPECT_LE(std::stoi(sizes.at(1)), std::stoi(sizes.at(0)) + 6);
  Counts paths = calls();
  EXPECT_EQ(paths.size(), 3) << report();
  EXPECT_NEAR(paths["for_ever;requests;request;leaf"], 2 * paths["for_ever;requests;request"],
              paths["for_ever;requests;request"] / 100.0 + 8);
}

TEST_P(Windows, AnOrdinaryBuildGoesOnWithItsOwnRecording) {
  build_service("");
  with_service("order r 5; begin rec; order r 30000; order f 2; end; order r 9",
               "CALLCAP_OUTPUT=own");
  Counts expected = requests("main;serve", 30000);
  expected.merge(requests("main;serve;in_child", 2));
  expected["main;serve;in_child"] = 1;
  EXPECT_EQ(calls(), expected);
  ok("callcap merge -o merged rec && rm -r rec && mv merged rec");
  EXPECT_EQ(calls(), expected);
  ok("rm -r rec; mv own rec");
  EXPECT_EQ(calls()["main;serve;requests;request"], 30014);
}

TEST_P(Windows, AnOrdinaryBuildThatWaitsDoesSoAgainAfterwards) {
  build_service("");
  with_service(R"(order r 5; begin rec; order r 100; order f 2; end; order r 9
    begin killed; order r 20; kill -9 $recorder; wait $recorder || true; sleep 0.2; order r 5000)",
               "CALLCAP_START=wait CALLCAP_OUTPUT=own");
  EXPECT_EQ(by_function(calls())["request"], 102);
  ok("rm -r rec; mv own rec");
  EXPECT_EQ(by_function(calls())["request"], 122);
}

TEST_P(Windows, AKilledRecordLeavesNoSegmentOfAChild) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can keep other tests' segments out of sight";
  build_service();
  EXPECT_EQ(with_service(R"(begin killed; order r 1; kill -STOP $recorder; order f 1
    left() { nsenter -i -t $pid awk 'NR > 1 && $7 == 0' /proc/sysvipc/shm; }
    left | grep -q .; kill -9 $recorder; wait $recorder || true
    for try in {1..500}; do order r 1; left | grep -q . || break; sleep 0.01; done; left)",
                         "unshare --ipc"),
            "");
}

TEST_P(Windows, AFiberMaySleepThroughSeveral) {
  build_service();
  with_service(R"(order y; begin rec; order y; end
    for round in 1 2; do order r 1; begin rec; order r 1; end; done
    order y; begin rec; order y; end)");
  EXPECT_EQ(by_function(calls())["request"], 1);
}

TEST_P(Windows, OneCanOpenOnASmallSignalStack) {
  build_service("--callcap-standby -Wl,-z,now");
  with_service("order a; begin rec; kill -HUP $pid; sleep 0.1; order r 1; end");
  EXPECT_EQ(by_function(calls())["request"], 2);
}

TEST_P(Windows, AChildThatBorrowsTheMemoryTakesNothingWithIt) {
  build_service();
  with_service("order v; begin rec; order r 3; end");
  EXPECT_EQ(calls(), requests("main;serve", 3));
}

TEST_P(Windows, AFilterThatNobodyAnnouncedDoesNoHarm) {
  for (const char* flags : {"--callcap-standby", ""}) {
    build_service(flags);
    const std::string told = with_service(R"(order s; begin rec; order r 3; sleep 0.1; order r 3
      kill -INT $recorder; wait $recorder || true; order r 3; cat told; grep SigBlk /proc/$pid/status
      rm -r in out empty)");
    EXPECT_THAT(told, HasSubstr("SigBlk:\t0000000000000000"));
    EXPECT_THAT(told, HasSubstr(*flags != '\0' ? "sandbox" : "recorded"));
  }
}

TEST_P(Windows, ReachADaemonInAContainerThatHasChangedItsUser) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can change its user";
  build_service();
  with_service("pid=$(pgrep -P $launched); order d; begin rec; order r 12; end",
               "unshare --ipc --pid --mount --net --fork --kill-child");
  EXPECT_EQ(calls(), requests("main;serve", 12));
}

TEST_P(Windows, AreForTheProgramsOwnUserAndNoOther) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can be two users";
  build_service("--callcap-standby -static");
  ok("chmod 777 .; cp $(which callcap) .");
  const std::string told = with_service(R"(PATH=$PWD:$PATH
    user() { echo setpriv --reuid=$1 --regid=$1 --clear-groups; }
    $(user 4002) callcap record -o other -p $pid --for 1s 2>&1 || echo "status $?"
    test ! -e other
    as=$(user 4001); begin rec; order r 3
    ipcs -m | awk '$3 == 4001 && $5 > 4096 {print $4}' | sort -u
    end)",
                                        "setpriv --reuid=4001 --regid=4001 --clear-groups");
  EXPECT_THAT(told, AllOf(HasSubstr("belongs to another user"), HasSubstr("status 2\n600\n")));
  EXPECT_EQ(calls(), requests("main;serve", 3));
}

using WindowsOnOneTarget = Windows;
INSTANTIATE_TEST_SUITE_P(, WindowsOnOneTarget, ::testing::Values("-O2"), name_target);

TEST_P(WindowsOnOneTarget, BadInputLeavesTheProgramUntouched) {
  EXPECT_THAT(refusal("true & wait; callcap record -p $! --for 1s"), HasSubstr("has exited"));
  EXPECT_THAT(refusal("sleep 9 > /dev/null 2>&1 & callcap record -p $!; s=$?; kill $!; exit $s"),
              HasSubstr("--callcap-standby"));
  EXPECT_THAT(refusal("callcap record -p 1 -- true"), HasSubstr("not both"));
  EXPECT_THAT(refusal("callcap record --for 1s -- true"), HasSubstr("-p PID"));
  EXPECT_THAT(refusal("callcap record -p 1 --prof gc"), HasSubstr("--prof does not work with -p"));
  for (const char* time : {"0", "soon", "-1s", "10%", "3MiB"})
    EXPECT_THAT(refusal(fmt::format("callcap record -p 1 --for={}", time)), HasSubstr("such as"));
  ok("test ! -e callcap.out");
  build_service();
  const std::string told = with_service(R"(callcap record -o idle -p $pid --for ' 20 MS' 2>&1
    begin rec; order r 2
    callcap record -o second -p $pid --for 1s 2>&1 || echo "status $?"
    test ! -e second; order r 2; end)");
  EXPECT_THAT(told, AllOf(HasSubstr("called no function"), HasSubstr("already being recorded"),
                          HasSubstr("status 2")));
  EXPECT_EQ(calls(), requests("main;serve", 4, 2));
}

// A busy machine can hold up either side at any system call.
class HeldUpWindows : public WindowsOnOneTarget {
 protected:
  void SetUp() override {
    if (run("strace -o /dev/null true").status != 0) GTEST_SKIP() << "cannot trace here";
  }

  static std::string holding_up(const char* call) {
    return fmt::format("strace -D -o /dev/null -e trace={0} -e inject={0}:delay_enter=100ms", call);
  }
};
INSTANTIATE_TEST_SUITE_P(, HeldUpWindows, ::testing::Values("-O2"), name_target);

TEST_P(HeldUpWindows, WaitForAProgramToAttachItsMemory) {
  build_service();
  with_service("begin rec; order r 4; end", holding_up("shmat"));
  EXPECT_EQ(calls(), requests("main;serve", 4));
}

TEST_P(HeldUpWindows, WaitForAChildToMakeItsFile) {
  build_service("");
  with_service("begin rec; order f 5; end",
               "CALLCAP_OUTPUT=own " + holding_up("ftruncate") + " -f");
  EXPECT_EQ(calls()["main;serve;in_child;requests;request"], 5);
}

TEST_P(HeldUpWindows, DoNotTakeAChildThatExecutesMeanwhileForAnotherUsers) {
  build_c(R"(LEAF(leaf)
    int main(void) {
      for (; access("quit", F_OK) != 0; usleep(40000)) {
        leaf();
        if (fork() == 0) usleep(60000), execlp("sleep", "sleep", "1", NULL);
      }
    })",
          "-O2 --callcap-standby");
  EXPECT_THAT(ok(fmt::format(R"(./app & until pgrep -P $! > /dev/null; do sleep 0.01; done
    {} callcap record -o rec -p $! --for 1s 2>&1; touch quit; wait)",
                             holding_up("shmat"))),
              AllOf(HasSubstr("callcap report"), Not(HasSubstr("another user"))));
}

TEST_P(WindowsOnOneTarget, AProgramUnderRecordIsBeingRecorded) {
  build_service();
  EXPECT_THAT(with_service(R"(until compgen -G 'rec/*.samples' > /dev/null; do sleep 0.01; done
    callcap record -p $(pgrep -x -P $launched app) --for 1s 2>&1 || true)",
                           "sh -c 'exec callcap record -o rec -- $0 2> /dev/null'"),
              HasSubstr("already being recorded"));
}

TEST_P(WindowsOnOneTarget, TopShowsAProgramInStandbyAndLeavesNothing) {
  build_service();
  EXPECT_EQ(with_service(R"(order b; mkdir temporary; term() { tmux -S socket "$@"; }
    term new-session -d -x 110 -y 30 "TMPDIR=temporary callcap top $pid; echo status=\$?; sleep 60"
    await() { for try in {1..300}; do term capture-pane -p | grep -q "$1" && return; sleep 0.1; done; false; }
    await for_ever || failed=1; term send-keys q; await status=0 || failed=1; term kill-server
    test -z "$failed"; rmdir temporary; windows_mapped)"),
            "0\n");
}

}  // namespace
}  // namespace callcap::test
