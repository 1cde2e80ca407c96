// A recording of each format version must open, whole, for good. Never make these anew.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

using Format = Sandbox;

// tests/programs/everything.cpp, once for each target, with every collector on.
TEST_F(Format, VersionOneOpensWhole) {
  ok(R"(tar -xzf "$SOURCE/tests/recordings/version-1.tar.gz")");
  EXPECT_THAT(report("--width 500"),
              AllOf(HasSubstr("2 processes"), Not(HasSubstr("readable part"))));
  EXPECT_EQ(calls(), (Counts{{"main", 2},
                             {"main;hot", 40000},
                             {"main;down", 2},
                             {"main;down;down", 18},
                             {"main;route", 2},
                             {"main;route;keep", 2}}));
  EXPECT_EQ(calls("--process everything-32 --between 1,2"), (Counts{{"main;hot", 20000}}));
  EXPECT_EQ(folded("live"), (Counts{{"main;route;keep", 24}}));
  EXPECT_GT(folded("wait")["main;route;keep"], 30'000'000);
  EXPECT_EQ(table("--view types").at(0)["type"], "Token");
  EXPECT_EQ(table("--view heap").at(0)["dump"], "late");
  EXPECT_EQ(table("--view measures").at(0)["sum"], "14");
  EXPECT_THAT(report("--view trace --process everything-64"), HasSubstr("keep(count=3)"));
  EXPECT_EQ(folded("ticks"), (Counts{{"main;route;keep", 3}}));
}

}  // namespace
}  // namespace callcap::test
