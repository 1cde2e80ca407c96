// `callcap cc`, `callcap flags` and the installed tree.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

constexpr const char* kOutline = R"(
  #include <cecap.h>
  static volatile int sink;
  static void helper(void) { sink++; }
  static void step(void) { for (int i = 0; i < 10; i++) helper(); }
  __attribute__((no_instrument_function, noinline)) static void quiet(void) { step(); sink++; }
  int main(void) { StartCAP(); quiet(); StopCAP(); }
)";

ON_BOTH_TARGETS(Flags);

TEST_P(Flags, GiveTheSameResultAsTheWrapper) {
  write("app.c", kOutline);
  for (const std::string linkage : {"", " -static"}) {
    const std::string target = std::string(GetParam()).substr(3) + linkage;
    ok(fmt::format("callcap cc -O2 {} app.c -o app", target));
    record();
    EXPECT_EQ(calls(), (Counts{{"main;step", 1}}));
    ok(
        fmt::format("rm app && $CLANG -Werror $(callcap flags --compile {0}) -O2 app.c -o app "
                    "$(callcap flags --link {0})",
                    target));
    record();
    EXPECT_EQ(calls(), (Counts{{"main;step", 1}}));
  }
}

using Compile = Sandbox;

TEST_F(Compile, TheKeepRuleDecidesWhatShows) {
  write("app.c", kOutline);
  const auto counts_with = [&](const std::string& options) {
    ok(fmt::format("$CLANG $(callcap flags --compile {}) -O2 app.c -o app $(callcap flags --link)",
                   options));
    record();
    return calls();
  };
  const Counts all{{"main;step", 1}, {"main;step;helper", 10}};
  EXPECT_THAT(counts_with("--callcap-keep=none"), IsEmpty());
  EXPECT_EQ(counts_with("--callcap-keep=ALL"), all);
  EXPECT_EQ(counts_with("'--callcap-keep=h*'"), all);
  EXPECT_EQ(counts_with("--callcap-keep=none '--callcap-keep=h*'"), (Counts{{"main;helper", 10}}));
}

TEST_F(Compile, EveryOptimisationLevelGetsHooks) {
  for (const char* level : {"-O0", "-O1", "-O2", "-O3", "-Os", "-Oz", "-Og"}) {
    build_c("LEAF(f) int main(void) { REPEAT(3) f(); }", level);
    record();
    EXPECT_EQ(calls(), (Counts{{"main", 1}, {"main;f", 3}})) << level;
  }
}

TEST_F(Compile, AnInstallWorksAfterItHasMoved) {
  write("app.c", kOutline);
  ok(fmt::format("cmake --install '{}' --prefix first && mv first 'second place'",
                 CALLCAP_BUILD_DIR));
  ok("'second place/bin/callcap-cc' -O2 app.c -o app && 'second place/bin/callcap' record -o rec "
     "-- ./app");
  EXPECT_THAT(ok("ldd app"), HasSubstr("second place/"));
  EXPECT_EQ(calls(), (Counts{{"main;step", 1}}));
}

}  // namespace
}  // namespace callcap::test
