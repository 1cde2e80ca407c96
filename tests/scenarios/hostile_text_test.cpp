// The program's own text stays text in every output.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

using HostileText = Sandbox;

TEST_F(HostileText, StaysTextInEveryOutput) {
  build_program("hostile_text.c");
  record();
  ok(R"(callcap html rec && node "$SOURCE/tests/readers/page.js" hostile callcap.html)");
  EXPECT_EQ(calls(), (Counts{{"main", 1}, {"main;</script>,x y|*", 1}}));
  EXPECT_EQ(table("--view threads").at(0)["name"], "'=cmd|'\";");
  EXPECT_EQ(ok("callcap export rec --format json | jq -j '.marks[0].comment[39:]'"),
            "\"\t\n\033[31m\uFFFD");
  EXPECT_EQ(ok("callcap export rec --format speedscope | jq -j '.profiles[0].name'"), "=cmd|'\";");
  EXPECT_THAT(ok("callcap export rec --format callgrind -o out && callgrind_annotate "
                 "--threshold=100 --auto=no out 2>&1"),
              Not(HasSubstr("WARNING")));
  EXPECT_THAT(ok("callcap diff rec rec --format markdown --focus '<*'"), HasSubstr(R"(\<\*)"));
  for (const char* view : {"tree", "flat", "callers", "threads", "ranks", "marks"}) {
    EXPECT_THAT(report(fmt::format("--view {}", view)), Not(ContainsRegex("[\033\t\xff]")));
  }
}

}  // namespace
}  // namespace callcap::test
