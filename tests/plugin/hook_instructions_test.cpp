// Ceilings on the instructions that the hooks add to a call, counted as they run. A stray spill, or
// a hot call that takes a thunk, would pass every other test.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

struct Added {
  int to_leaf = 0;
  int to_caller = 0;
};

class FastPath : public OnBothTargets {
 protected:
  void expect_at_most(const std::string& flags, const std::string& mode, Added on_x86_64,
                      Added on_i386) const {
    build_c(R"(#include <stepping.h>
      static volatile int steps;
      UNHOOKED static void count(int number, siginfo_t* info, void* context) { steps++; }
      #define PAIR(name, how) \
        how KEEP static void name##_leaf(void) { OPAQUE(); } \
        how KEEP static void name##_caller(void) { plain_leaf(); OPAQUE(); }
      PAIR(plain, UNHOOKED)
      PAIR(hooked, )
      UNHOOKED KEEP static int steps_of(void (*volatile function)(void)) {
        REPEAT(1000) function();
        steps = 0;
        START_STEPPING();
        function();
        STOP_STEPPING();
        return steps;
      }
      int main(void) {
        ON_EACH_STEP(count);
        printf("%d\n", steps_of(hooked_leaf) - steps_of(plain_leaf));
        printf("%d\n", steps_of(hooked_caller) - steps_of(plain_caller));
      })",
            fmt::format(R"({} {})", GetParam(), flags));
    const Lines added = split(record("--mode " + mode));
    const Added most = std::string(GetParam()).ends_with("32") ? on_i386 : on_x86_64;
    EXPECT_THAT(std::stoi(added.at(0)), AllOf(::testing::Gt(5), ::testing::Le(most.to_leaf)))
        << flags;
    EXPECT_THAT(std::stoi(added.at(1)), AllOf(::testing::Gt(5), ::testing::Le(most.to_caller)))
        << flags;
  }
};
INSTANTIATE_TEST_SUITE_P(, FastPath, kBothTargets, name_target);

TEST_P(FastPath, AHotCall) {
  write("hide-all", "{ local: *; };");
  for (const char* flags : {"", "-g", "-static", "-fuse-ld=lld", "-Wl,--version-script=hide-all"})
    expect_at_most(flags, "counts", {13, 17}, {22, 21});
  expect_at_most("", "never", {13, 17}, {22, 21});
  expect_at_most("-fPIC", "counts", {15, 19}, {26, 26});
}

// Among 60 callees, two nearly always have the same column. Each in turn gets hot after the others.
TEST_P(FastPath, TheHotterOfTwoCalleesGetsTheirColumn) {
  build_cxx(R"(#include <stepping.h>
    #include <utility>
    static volatile int steps;
    UNHOOKED static void count(int) { steps = steps + 1; }
    template <int N> KEEP void leaf() { OPAQUE(); }
    template <int Hot, int... All> KEEP void caller(std::integer_sequence<int, All...>) {
      static void (*volatile const leaves[])() = {leaf<All>...};
      for (auto one : leaves) REPEAT(20) one();
      REPEAT(3000) leaves[Hot]();
      steps = 0;
      START_STEPPING();
      leaves[Hot]();
      STOP_STEPPING();
      printf("%d\n", steps);
    }
    template <int... All> void call_all(std::integer_sequence<int, All...> all) { (caller<All>(all), ...); }
    int main() { signal(SIGTRAP, count); call_all(std::make_integer_sequence<int, 60>()); })",
            GetParam() + std::string(R"( -I"$SOURCE/tests/programs")"));
  const Lines steps = split(record("--mode counts"));
  ASSERT_EQ(steps.size(), 60);
  for (const std::string& one : steps) EXPECT_LT(std::stoi(one), 50);
}

TEST_P(FastPath, AProgramFindsItsThreadWithoutTheGot) {
  write("main.c", "int main(void) { return 0; }");
  for (const char* compiler : {"callcap cc $flags main.c",
                               "$CLANG $flags $(callcap flags --compile) main.c $(callcap flags "
                               "--link ${flags#-O2})"}) {
    EXPECT_THAT(
        ok(fmt::format("flags='{}'; {} -o app && ./app && readelf -rW app", GetParam(), compiler)),
        AllOf(HasSubstr("__callcap_enter_v3"), Not(HasSubstr("TPOFF"))));
  }
}

TEST_P(FastPath, ATimedCall) {
  if (run("grep -qw tsc /sys/devices/system/clocksource/clocksource0/available_clocksource")
          .status != 0)
    GTEST_SKIP() << "the kernel does not trust this machine's TSC";
  expect_at_most("", "exact", {167, 174}, {405, 405});
}

}  // namespace
}  // namespace callcap::test
