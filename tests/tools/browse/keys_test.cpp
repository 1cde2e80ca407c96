// `callcap browse` in a real terminal.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Browse : public Sandbox {
 protected:
  // `press KEYS... PATTERN` waits until the screen shows the pattern.
  void in_terminal(const std::string& start, const std::string& script) const {
    ok(fmt::format(R"(set -e; term() {{ tmux -S socket "$@"; }}; trap 'term kill-server' EXIT
      await() {{ for _ in $(seq 600); do term capture-pane -p | grep -E -- "$1" && return; sleep 0.05; done; echo "no $1"; term capture-pane -p; return 1; }}
      press() {{ term send-keys "${{@:1:$#-1}}"; await "${{@: -1}}" >shown || {{ cat shown; return 1; }}; }}
      term new-session -d -x 100 -y 30 '{}; echo status=$?; sleep 100'
      {}
      press q status=0)",
                   start, script));
  }
};

TEST_F(Browse, UnfoldsSearchesAndGoesBack) {
  build_program("shop.c", "-O2 --callcap-lines");
  record("--mode counts", "worker-1");
  in_terminal("callcap browse rec", R"(await 'Call tree by work'
    press s 'Call tree by calls'
    press h '- parse'
    press / s t o r Enter 'match 1 of 1'
    press c 'Callers and callees'; await ' 500 .* scan$'
    press v 'store, .*shop.c'
    press b 'Callers and callees'
    press f '1,500 .* scan$'
    press Tab 'thread main'
    press '?' 'hot path'
    term resize-window -x 20 -y 3; press b t End 'Call tree'; term resize-window -x 100 -y 30)");
}

TEST_F(Browse, ReadsTheSmallPathsOfAHugeTreeWhenAKeyLeadsThere) {
  build_program("growing.c");
  record("--mode counts", "1 100000 12");
  in_terminal("callcap browse rec", R"(await 'Call tree by calls'
    press f / l 1 2 _ b Enter 'match 1 of 1'
    press h ' l11_[abc]$'; await ' l12_b$'
    press b 'Functions by calls')");
}

TEST_F(Browse, CopesWithNoCallsNoColourAndNoTerminal) {
  build_c("int main(void) { StopCAP(); }");
  record("--start wait");
  in_terminal("TERM=vt100 callcap browse rec",
              "await 'no calls'; press h c v d Enter Right Tab s f 'no calls'");
  EXPECT_THAT(refusal("callcap browse rec"), HasSubstr("terminal"));
}

}  // namespace
}  // namespace callcap::test
