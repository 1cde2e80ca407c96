// Debuggers and backtrace() get from inside a thunk to the program's frames.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

ON_BOTH_TARGETS(Unwinding);

TEST_P(Unwinding, GdbSeesThroughEachThunk) {
  build_c("LEAF(inner) KEEP void outer(void) { inner(); } int main(void) { outer(); }", GetParam());
  const std::string session = ok(
      "CALLCAP_MODE=counts CALLCAP_PROF=calltrace gdb -q -batch -nx -ex 'break inner' -ex run -ex "
      "'break callcap_enter' "
      "-ex 'break "
      "callcap_exit' "
      "-ex continue -ex bt -ex continue -ex bt ./app | grep '^#' | grep -o 'in [a-z_3]*' | xargs");
  EXPECT_EQ(session,
            "in callcap_enter in __callcap_enter_v3 in inner in outer in main "
            "in callcap_exit in __callcap_return_v3 in inner in outer in main\n");
}

// The trap flag runs the handler after every instruction, those of the thunks included.
TEST_P(Unwinding, BacktraceWorksAtEveryInstruction) {
  build_c(R"(#include <execinfo.h>
    #include <stepping.h>
    static void* expected;
    static volatile int armed, steps, broken;
    extern char __executable_start[], etext[];
    UNHOOKED static void on_trap(int number, siginfo_t* info, void* context) {
      // At a function's `ret`, Clang's own i386 notes point below the stack, with or without hooks.
      const char* next = info->si_addr;
      if (next >= __executable_start && next < etext && *next == '\xc3') return;
      void* frames[32];
      int found = 0;
      for (int i = backtrace(frames, 32); i-- > 0;) found |= frames[i] == expected;
      steps++;
      broken += !found;
    }
    LEAF(inner)
    KEEP void outer(int traced) {
      expected = __builtin_return_address(0);
      if (traced) START_STEPPING();
      inner();
      STOP_STEPPING();
    }
    int main(void) {
      ON_EACH_STEP(on_trap);
      for (int traced = 0; traced < 2; traced++) outer(traced + armed);
      printf("%d %d", steps > 60, broken);
    })",
          GetParam() + std::string(" -fno-omit-frame-pointer"));
  EXPECT_EQ(record("--mode exact"), "1 0");
}

}  // namespace
}  // namespace callcap::test
