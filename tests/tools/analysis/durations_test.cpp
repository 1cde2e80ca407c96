// Percentiles and longest calls are of the calls that callers see.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Durations : public Sandbox {
 protected:
  // 0 if the rule passes, 1 if it fires and 2 if it is refused.
  [[nodiscard]] int gate(const char* rule) const {
    return run(fmt::format("callcap diff rec rec --fail-on '{}'", rule)).status;
  }
};

TEST_F(Durations, SlowFirstCallsAreInThePercentiles) {
  build_c(R"(KEEP void handle(long request) { usleep(request < 3 ? 100000 : 100); }
    int main(void) { REPEAT(100) handle(repetition); })");
  record();
  EXPECT_EQ(gate("p99 > 80ms in handle"), 1);
  EXPECT_EQ(gate("p50 > 80ms in handle"), 0);
}

TEST_F(Durations, ACallThatNeverEndedIsTheLongest) {
  build_c(R"(_Atomic int stuck;
    KEEP void handle(int request) { if (request == 20) stuck = 1, pause(); usleep(100); }
    void* worker(void* unused) { for (int request = 0;; ++request) handle(request); }
    int main(void) {
      pthread_t thread;
      pthread_create(&thread, 0, worker, 0);
      while (!stuck) usleep(1000);
      usleep(500000);
    })");
  record("--time handle");
  EXPECT_EQ(gate("longest > 400ms in handle"), 1);
  EXPECT_THAT(report("--view latency --focus handle"), Not(HasSubstr("record with --time")));
}

TEST_F(Durations, InnerCallsOfARecursionDoNotCount) {
  build_c(R"(KEEP void resolve(int level) {
      if (level == 0) usleep(3000);
      if (level < 20) resolve(level + 1);
      OPAQUE();
    }
    int main(void) { REPEAT(60) resolve(0); })");
  record("--time resolve");
  EXPECT_EQ(gate("p50 > 2ms in resolve"), 1);
}

TEST_F(Durations, TheSlowestCallsAreBlamedOnTheLibraryThatTheyWaitIn) {
  build_c(R"(#include <poll.h>
    KEEP void handle(long request) { if (request % 100 == 99) poll(0, 0, 60); REPEAT(9000) OPAQUE(); }
    int main(void) { REPEAT(1000) handle(repetition); })");
  record("--time handle");
  EXPECT_THAT(report("--view latency --focus handle"), HasSubstr("poll [libc]"));
}

}  // namespace
}  // namespace callcap::test
