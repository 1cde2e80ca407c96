// A signal handler may enter the hooks, or jump out of them, at any instruction of a path's growth.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Interruption : public OnBothTargets {
 protected:
  // Each child has a new tree, and is interrupted one instruction later than the one before.
  // Returns how many there were.
  [[nodiscard]] int64_t interrupt_each_step(const std::string& how_the_handler_ends) const {
    build_c(R"(#include <setjmp.h>
      #include <stepping.h>
      LEAF(grown) LEAF(a) LEAF(b) LEAF(c) LEAF(d) LEAF(e) LEAF(later)
      static volatile int steps_left;
      static sigjmp_buf escape;
      UNHOOKED static void on_step(int number, siginfo_t* info, void* context) {
        if (--steps_left > 0) return;
        ((ucontext_t*)context)->uc_mcontext.gregs[REG_EFL] &= ~kTrapFlag;
        grown(); a(); b(); c(); d(); e();
        END_OF_HANDLER;
      }
      KEEP void parent(void) {
        if (sigsetjmp(escape, 1) == 0) {
          START_STEPPING();
          grown();
          STOP_STEPPING();
        }
        REPEAT(100) { a(); later(); }
      }
      // Takes the second block now: that blocks signals, which would kill a stepped program.
      KEEP void make_room(void) { grown(); a(); b(); c(); d(); e(); later(); }
      int main(void) {
        ON_EACH_STEP(on_step);
        for (int step = 1, status = 0; status == 0; ++step) {
          if (fork() == 0) {
            make_room();
            steps_left = step;
            parent();
            _exit(steps_left > 0);
          }
          CHECK(wait(&status) > 0 && WIFEXITED(status));
          if (status != 0) printf("%d", step);
        }
      })",
            fmt::format(R"({} '-DEND_OF_HANDLER={}')", GetParam(), how_the_handler_ends));
    return std::stoll(record("--mode counts"));
  }
};
INSTANTIATE_TEST_SUITE_P(, Interruption, kBothTargets, name_target);

TEST_P(Interruption, AHandlerThatGrowsTheSamePathsLosesNoCall) {
  const int64_t children = interrupt_each_step("return");
  EXPECT_GT(children, 200);
  EXPECT_THAT(warnings(), IsEmpty());
  Counts counts = by_function(calls("--focus parent"));
  EXPECT_EQ(counts["grown"], 2 * children - 1);
  EXPECT_EQ(counts["e"], children - 1);
  EXPECT_EQ(calls()["main;parent;later"], 100 * children);
}

TEST_P(Interruption, AHandlerThatJumpsOutLeavesTheTreeWhole) {
  const int64_t children = interrupt_each_step("siglongjmp(escape, 1)");
  EXPECT_GT(children, 200);
  EXPECT_THAT(warnings(), IsEmpty());
  EXPECT_EQ(by_function(calls("--focus parent"))["e"], children - 1);
  EXPECT_EQ(calls()["main;parent;later"], 100 * children);
}

}  // namespace
}  // namespace callcap::test
