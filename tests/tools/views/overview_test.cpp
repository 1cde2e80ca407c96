// The default report.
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

TEST(ShortNames, NoTwoReadTheSame) {
  const auto chain = [](const char* test) {
    return views::Chain{
        .names = {"main", "run_all_of_the_tests", test, "prepare_the_statement", "step", "execute"},
        .room = 45};
  };
  EXPECT_THAT(views::fit_chains(std::vector{chain("insert_rows"), chain("select_rows")}),
              ElementsAre("main > ... > insert_rows > ... > execute",
                          "main > ... > select_rows > ... > execute"));
  const std::vector<views::Chain> instances{{.names = {"emplace<const char*>"}, .room = 12},
                                            {.names = {"emplace<std::string>"}, .room = 12},
                                            {.names = {"reserve<std::string>"}, .room = 12}};
  EXPECT_THAT(views::fit_chains(instances),
              ElementsAre("emplace<const char*>", "emplace<std::string>", "reserve<...>"));
  EXPECT_EQ(views::fit_name("Block::Iter::Valid", 5), "Iter::Valid");
}

TEST_F(Overview, SaysWhereAFunctionIsAsEditorsOpenIt) {
  write("src/lib.c", "\n__attribute__((noinline)) void step(void) { __asm__ volatile(\"\"); }");
  build_c("void step(void); int main(void) { REPEAT(10) step(); }", "-O2 -g src/lib.c");
  record("--mode counts");
  for (const char* view : {"--view overview", "--view flat"})
    EXPECT_THAT(split(report(view)), Contains(ContainsRegex(" step .* src/lib.c:2$"))) << view;
}

TEST_F(Overview, ChargesAWaitOnlyToThoseWhoWaited) {
  build_c(
      R"(KEEP void brief(void) { usleep(100000); OPAQUE(); } KEEP void lasting(void) { usleep(300000); OPAQUE(); }
    int main(void) { brief(), lasting(); })");
  record();
  EXPECT_THAT(report("--width 200"), ContainsRegex("in usleep .libc. .[5-8][0-9]% from lasting."));
}

TEST_F(Overview, ADaemonWhoseParentHasLeftIsRunning) {
  build_c(
      R"(LEAF(serve) int main(void) { if (fork() == 0) serve(), tell_and_await("ready", "go"); })");
  EXPECT_THAT(ok("CALLCAP_OUTPUT=rec ./app >/dev/null; await_file ready; callcap report rec | sed "
                 "-n 1p; touch go"),
              HasSubstr("| running |"));
}

}  // namespace
}  // namespace callcap::test
