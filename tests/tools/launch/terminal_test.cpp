// Under `callcap record`, a program has the terminal as it would without.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class InTerminal : public Sandbox {
 protected:
  InTerminal() {
    build_c(R"(#include <termios.h>
      int main(int count, char** words) {
        const char* wish = count > 1 ? words[1] : "";
        if (!strcmp(wish, "lead")) {
          signal(SIGTTIN, SIG_IGN);
          CHECK(getpgrp() == getpid() && tcgetpgrp(0) == getpid() && setsid() < 0);
          CHECK(setpgid(0, 0) == 0 && tcsetpgrp(0, getpid()) == 0);
        }
        if (!strcmp(wish, "suspend")) kill(0, SIGSTOP);
        FILE* file = fopen("pid", "w"); fprintf(file, "%d", getpid()); fclose(file);
        fputs("ready\n", stderr);
        for (char line[99]; fgets(line, sizeof line, stdin); fflush(stdout)) printf("got %s", line);
      })");
  }

  // `enter LINE PATTERN` and `press KEY PATTERN` wait until the screen shows the pattern.
  void session(const std::string& script, const char* first = "bash --norc") const {
    ok(fmt::format(R"sh(set -e; term() {{ tmux -S socket "$@"; }}; trap 'term kill-server' EXIT
      eventually() {{ for _ in $(seq 1200); do "$@" && return; sleep 0.05; done; echo "never: $*"; term capture-pane -p; return 1; }}
      shows() {{ grep -qE -- "$1" <<<"$(term capture-pane -p)"; }}
      press() {{ term send-keys "$1"; eventually shows "$2"; }}
      enter() {{ term send-keys -l "$1"; press Enter "$2"; }}
      is_in_state() {{ grep -qs "^State:.$1" /proc/$(<pid)/status; }}
      has_ended() {{ ! is_in_state '[^Z]'; }}
      term new-session -d -x 150 -y 50 'exec env HISTFILE= {}' \; set remain-on-exit on
      {})sh",
                   first, script));
  }
};

TEST_F(InTerminal, AProgramLeadsItsJob) {
  session(R"(enter 'callcap record -o rec -- ./app lead; echo status=$?' ^ready
    enter one 'got one'; press C-d status=0)");
}

TEST_F(InTerminal, TimeoutReadsAndObeysTheKeyboardAndTheShell) {
  session(R"(enter 'callcap record -o rec -- timeout 200 ./app' ^ready
    enter one 'got one'
    press C-z Stopped; eventually is_in_state T
    enter 'clear; fg' 'callcap record'; eventually is_in_state S
    enter two 'got two'
    press C-c ''; eventually has_ended; enter 'echo status=$?' status=130)");
  EXPECT_THAT(report(), HasSubstr("main"));
}

TEST_F(InTerminal, CtrlCStopsALoop) {
  session(R"(enter 'for round in 1 2; do callcap record -o $round -- ./app; done' ^ready
    press C-c recorded; enter 'echo status=$?' status=130; test ! -e 2)");
}

TEST_F(InTerminal, AJobInTheBackgroundStopsWhenItReads) {
  session(R"(enter 'set -b; callcap record -o rec -- ./app &' Stopped
    enter fg ''; eventually is_in_state S; enter one 'got one'; press C-d recorded)");
}

TEST_F(InTerminal, AJobThatRunsOnInTheBackgroundGetsItBackAtFg) {
  session(R"sh(enter 'callcap record -o rec -- ./app </dev/zero >/dev/null' ^ready
    press C-z Stopped; enter bg ''; eventually is_in_state R; enter fg ''
    has_terminal() { [ "$(cut -d' ' -f8 /proc/$(<pid)/stat)" = "$(<pid)" ]; }
    eventually has_terminal; press C-c recorded)sh");
}

TEST_F(InTerminal, SignalsThatCannotBeCaughtReachTheProgramThroughItsJob) {
  session(
      R"(enter 'callcap record -o rec -- ./app </dev/zero >/dev/null & echo $! >job' ready; await_file job
    kill -STOP -- -$(<job); eventually is_in_state T
    kill -CONT -- -$(<job); eventually is_in_state R
    kill -KILL -- -$(<job); eventually has_ended)");
}

TEST_F(InTerminal, AnEditorSuspendsItsWholeGroup) {
  session(R"(enter 'callcap record -o rec -- ./app suspend' Stopped
    enter fg ^ready; enter one 'got one'; press C-d recorded)");
}

TEST_F(InTerminal, APipelineSharesIt) {
  write("pager", "read first; read key </dev/tty; echo \"paged $first $key\"; sleep 200\n");
  for (const char* wrapper : {"", "timeout 200"}) {
    session(fmt::format(
        R"(enter 'callcap record -- {} sh -c "echo rea\dy >&2; head -1; sleep 200" | sh pager' ^ready
      enter one one; enter two 'paged got one two|paged one two'
      press C-c ''; enter 'echo status=$?' status=130)",
        wrapper));
    ok("rm -f socket");
  }
}

TEST_F(InTerminal, AShellRunsJobsOfItsOwn) {
  session(R"(enter 'callcap record -o rec -- env PS1=inner: bash --norc; echo status=$?' ^inner:
    enter ./app ^ready; press C-z Stopped; enter fg ''; eventually is_in_state S; enter one 'got one'
    press C-d ''; eventually has_ended; enter 'exit 3' status=3)");
}

TEST_F(InTerminal, WithoutAShellCtrlZStopsNothing) {
  session(
      R"(eventually shows ^ready; press C-z '\^Z'; enter one 'got one'; press C-d ''; eventually has_ended)",
      "callcap record -o rec -- timeout 200 ./app");
}

TEST_F(InTerminal, AScriptWithoutJobControlKeepsIt) {
  write("script", "callcap record -o rec -- ./app; read line; echo \"script has $line\"\n");
  session(R"(enter 'sh script' ^ready; enter one 'got one'
    press C-d recorded; enter two 'script has two')");
}

}  // namespace
}  // namespace callcap::test
