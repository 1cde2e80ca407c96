// What a newcomer sees first: the default report, the comparison and the terminal browser.
#include "tests/support/sandbox.h"
#include "tools/views/short_names.h"

namespace callcap::test {
namespace {

using Overview = Sandbox;

TEST_F(Overview, OpensWithTheFunctionsThatCostMost) {
  build_program("shop.c");
  record("--mode counts");
  EXPECT_THAT(report(), ::testing::StartsWith(R"(app | exit 0 | 1 thread | counts | 2,804 calls

Most called functions
calls     %  function  mostly called from
1,500  53.5  scan      value (67%)
1,000  35.7  value     parse
  100   3.6  handle    main
  100   3.6  parse     handle
  100   3.6  store     handle
    1   0.0  a         main
    1   0.0  b         main
    1   0.0  c         main
    1   0.0  main

Call tree (a > b: most of a's cost is in its callee b, whose numbers the row shows)
)"));
  EXPECT_THAT(report(), ::testing::EndsWith("callcap report rec --focus scan --view callers\n"));
}

TEST_F(Overview, ShowsCallsThatWereTooBriefToHaveTime) {
  build_c("LEAF(step) int main(void) { REPEAT(10) step(); }");
  for (int run = 0; run < 5; ++run) {
    record();
    EXPECT_THAT(report("--focus step"), ContainsRegex("10 +(100.0 +)?step"));
  }
}

TEST_F(Overview, FitsOneScreenAndNamesAFunctionThatIsThinlySpread) {
  const std::string scope = "a_namespace_with_a_rather_long_name::and_another_one_inside_of_it";
  std::string source = fmt::format("namespace {} {{ LEAF(spread)\n", scope);
  std::string body;
  for (int route = 0; route < 300; ++route) {
    source +=
        fmt::format("template <class T> KEEP void route_{}() {{ REPEAT(50) spread(); }}\n", route);
    body += fmt::format("route_{}<std::map<std::string, std::string>>();", route);
  }
  build_cxx(
      fmt::format("#include <map>\n#include <string>\n{}}} using namespace {}; int main() {{ "
                  "REPEAT(4) fork(); {} while (wait(0) > 0) {{}} }}",
                  source, scope, body));
  for (const char* mode : {"counts", "adaptive"}) {
    record(fmt::format("--mode {}", mode));
    const Lines lines = split(report());
    EXPECT_LE(lines.size(), 45);
    EXPECT_THAT(lines, ::testing::Each(::testing::SizeIs(::testing::Le(100))));
  }
  record("--mode counts");
  EXPECT_THAT(report(), ContainsRegex("240,000 .* spread +300 callers"));
  for (const char* width : {"1", "20", "5000"})
    EXPECT_THAT(report(fmt::format("--width {}", width)), HasSubstr("spread"));
}

TEST_F(Overview, AShortenedNameKeepsItsBracketsAndCanBeTypedBack) {
  EXPECT_EQ(views::fit_name("std::handler<bool (char), std::matcher<int>>::invoke", 24),
            "handler<...>::invoke");
  build_cxx(
      "namespace shop { template <class T> KEEP void put(T) { OPAQUE(); } } int main() { "
      "shop::put(1); shop::put('c'); }");
  record("--mode counts");
  EXPECT_EQ(calls("--focus 'put<...>'").size(), 2);
}

TEST_F(Overview, IsNamedAfterTheProgramThatDidMost) {
  build_c("LEAF(step) int main(int count, char** words) { REPEAT(atoi(words[1])) step(); }");
  ok("cp app setup && callcap record -o rec --mode counts -- sh -c './setup 5; ./app 900; ./app "
     "900'");
  EXPECT_THAT(report(), AllOf(::testing::StartsWith("app |"),
                              ContainsRegex("app[^\n]*2 processes[^\n]*setup")));
}

using Comparison = Sandbox;

TEST_F(Comparison, NamesWhereAChangeBeginsAndWhereItsWorkIs) {
  std::string source = "LEAF(f0)\n";
  for (int level = 1; level <= 12; ++level)
    source += fmt::format(
        "KEEP void a_rather_long_name_{0}(void) {{ REPEAT({2}) f{1}(); }} KEEP void f{0}(void) {{ "
        "a_rather_long_name_{0}(); OPAQUE(); }}\n",
        level, level - 1, level == 1 ? 5000 : 1);
  build_c(source +
          "KEEP void reindex(void) { f12(); OPAQUE(); } int main(int count, char** words) { f1(); "
          "if (count > 1) reindex(); }");
  ok("callcap record -o old --mode counts -- ./app && callcap record -o new --mode counts -- ./app "
     "more");
  EXPECT_THAT(ok("callcap diff old new | head -12"),
              AllOf(HasSubstr("reindex"), HasSubstr("f0\n")));
  EXPECT_THAT(split(ok("callcap diff old new --view flat")),
              Contains(ContainsRegex("5,000 +10,000 .* f0$")));
}

TEST_F(Comparison, OfSeveralRunsTellsNoiseFromChange) {
  build_c("LEAF(step) int main(int count, char** words) { REPEAT(atoi(words[1])) step(); }");
  ok("for n in 800 1000 1200 900 1150 1400 5000 5100 5200; do callcap record -o r$n --mode counts "
     "-- ./app $n; done");
  EXPECT_THAT(ok("callcap diff --old r800 r1000 r1200 --new r900 r1150 r1400"), HasSubstr("noise"));
  const Result result =
      run("callcap diff --old r800 r1000 r1200 --new r5000 r5100 r5200 --fail-on 'calls > +10%'");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, AllOf(HasSubstr("±"), Not(HasSubstr("noise)"))));
  EXPECT_EQ(
      run("callcap diff --old r800 r1000 r1200 --new r900 r1150 r1400 --fail-on 'calls > +10%'")
          .status,
      1)
      << "only a time is excused as noise";
  EXPECT_THAT(refusal("callcap diff --old r800 r1000"), HasSubstr("--new"));
}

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

TEST_F(Browse, CopesWithNoCallsNoColourAndNoTerminal) {
  build_c("int main(void) { StopCAP(); }");
  record("--start wait");
  in_terminal("TERM=vt100 callcap browse rec",
              "await 'no calls'; press h c v d Enter Right Tab s f 'no calls'");
  EXPECT_THAT(refusal("callcap browse rec"), HasSubstr("terminal"));
}

}  // namespace
}  // namespace callcap::test
