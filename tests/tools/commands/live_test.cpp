// `callcap ctl` and `callcap top` on a running program.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Live : public Sandbox {
 protected:
  // The service makes N calls for each number that it is sent, and then answers.
  Live() {
    build_c(R"(LEAF(serve)
      KEEP int next_order(void) { int count = -1; return scanf("%d", &count) == 1 ? count : -1; }
      int main(void) { puts("up"); fflush(stdout); for (int count; (count = next_order()) >= 0; fflush(stdout)) { REPEAT(count) serve(); puts("done"); } })");
  }

  [[nodiscard]] std::string with_service(const std::string& script,
                                         const char* start = "wait") const {
    return ok(fmt::format(
        R"(set -e; coproc {{ CALLCAP_START={} CALLCAP_OUTPUT=rec exec ./app; }}; pid=$COPROC_PID; read -r <&${{COPROC[0]}}
      order() {{ echo $1 >&${{COPROC[1]}}; [ $1 -lt 0 ] || read -r <&${{COPROC[0]}}; }}
      trap 'kill $pid || true; tmux -S socket kill-server || true' EXIT
      {})",
        start, script));
  }
};

TEST_F(Live, SwitchesAtEveryLevelMarksAndSnapshots) {
  const std::string status = with_service(R"(order 5000
    callcap ctl rec start; order 1; callcap ctl $pid stop; order 5000; callcap ctl $pid start
    callcap ctl rec mark 7 'from here'; order 20
    callcap ctl rec suspend --thread $pid; order 5000; callcap ctl rec resume --thread $pid
    callcap ctl $pid snapshot midway >/dev/null; order 300; sleep 0.1
    callcap ctl $pid status; order -1; wait $pid)");
  EXPECT_THAT(status, ContainsRegex("main +recording .* main > next_order > .*scanf"));
  EXPECT_EQ(calls()["main;serve"], 321);
  EXPECT_EQ(calls("--between 7,midway")["main;serve"], 20);
  EXPECT_EQ(calls("--between 'midway, end'")["main;serve"], 300);
  EXPECT_THAT(ok("callcap export midway --format folded --metric calls"),
              HasSubstr("main;serve 21\n"));
  EXPECT_EQ(table("--view marks").at(0)["comment"], "from here");
  EXPECT_EQ(run("callcap diff midway rec --fail-on 'calls > +299 in serve'").status, 1);
  EXPECT_THAT(refusal("callcap ctl rec stop"), HasSubstr("no running process"));
}

TEST_F(Live, BadTargetsGetAClearMessage) {
  EXPECT_THAT(refusal("callcap ctl $$ status"), HasSubstr("no callcap hooks"));
  EXPECT_THAT(refusal("true & wait; callcap top $!"), HasSubstr("has exited"));
  EXPECT_THAT(refusal("callcap ctl 1 dance"), HasSubstr("start, stop"));
  EXPECT_THAT(with_service("callcap ctl rec stop --thread 1 2>&1 || true"),
              HasSubstr("thread 1 is not running in this recording"));
}

TEST_F(Live, TopSamplesInARealTerminal) {
  const std::string screens = with_service(R"(
    term() { tmux -S socket "$@"; }
    await() { for _ in $(seq 200); do term capture-pane -p | grep -E "$1" && return; order ${2:-0} || true; sleep 0.05; done; term capture-pane -p >&2; return 1; }
    term new-session -d -x 110 -y 30 "callcap top $pid; echo status=\$?; sleep 60"
    await 'not recording.*next_order'; term send-keys r; await ' serve$' 5000000; await '[1-9].* calls/s' 100000
    term send-keys f; await 'Functions by' 100000; term send-keys / s e r v Enter; await 'search: serv' 100000
    term send-keys m; await marked; term resize-window -x 50 -y 8; await 'calls/s'
    kill $pid; order() { :; }; await 'has ended|no clean'; term send-keys q; await 'status=')");
  EXPECT_THAT(screens, HasSubstr("status=0"));
  EXPECT_THAT(report(), HasSubstr("| adaptive |"));
  EXPECT_EQ(table("--view marks").size(), 1);
}

TEST_F(Live, KillingTheToolsLeavesTheCountsExact) {
  const std::string output = with_service(R"(
    tmux -S socket new-session -d "exec callcap top $pid"
    for round in $(seq 100); do
      order 10000; callcap ctl rec start & sleep 0.00$((round % 5)); kill -9 $! 2>/dev/null || true
      [ $round != 50 ] || kill -9 $(tmux -S socket list-panes -F '#{pane_pid}')
    done; order -1; wait $pid; echo exited)",
                                          "now");
  EXPECT_EQ(output, "exited\n");
  EXPECT_EQ(calls()["main;serve"], 1'000'000);
}

}  // namespace
}  // namespace callcap::test
