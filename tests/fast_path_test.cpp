// Ceilings on the hooks' machine code. A stray spill would pass every other test.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

ON_BOTH_TARGETS(FastPath);

TEST_P(FastPath, StaysShortAndCallsNothing) {
  write("leaf.c", "void leaf(void) {}");
  const Lines code = split(
      ok(fmt::format("callcap cc {} -fno-pic -c leaf.c && objdump -d --no-show-raw-insn leaf.o | "
                     "awk '/<leaf>:/ {{ on = 1; next }} on && !done {{ print; done = /ret/ }}'",
                     GetParam())));
  const bool is_i386 = std::string(GetParam()).ends_with("32");
  EXPECT_THAT(code.size(), AllOf(::testing::Gt(8), ::testing::Le(is_i386 ? 24 : 17)))
      << fmt::to_string(fmt::join(code, "\n"));
  EXPECT_THAT(code, Not(Contains(ContainsRegex("call|lock|xchg|rdtsc"))));
}

}  // namespace
}  // namespace callcap::test
