// Machines that hide a thread's state, shift its clock or limit its processors.
#include <algorithm>
#include <cmath>

#include "tests/support/sandbox.h"
#include "tools/reader/recording_reader.h"
#include "tools/sampler/quota.h"

namespace callcap::test {
namespace {

using ::testing::Gt;
using ::testing::Lt;

class Machines : public Sandbox {
 protected:
  void build_napper(const std::string& first = "", const std::string& last = "") const {
    build_c(fmt::format(R"(#include <sys/prctl.h>
      KEEP void nap(void) {{ usleep(400000); OPAQUE(); }}
      KEEP void spin(void) {{ BURN_MS(200); }}
      int main(void) {{ {}; nap(); spin(); {}; }})",
                        first, last));
  }
};

TEST_F(Machines, AStateThatCannotBeReadIsNotTakenForRunning) {
  write("hidden", R"(mount -t proc -o hidepid=ptraceable proc /proc &&
    exec setpriv --regid 65534 --clear-groups --bounding-set -all --inh-caps -all "$@")");
  const std::string hidden = "unshare --mount --pid --fork sh hidden ";
  if (run(hidden + "true").status != 0) GTEST_SKIP() << "cannot mount /proc here";
  build_napper("prctl(PR_SET_DUMPABLE, 0)", "raise(SIGKILL)");
  EXPECT_NE(run(hidden + "callcap record -o rec -- ./app").status, 0);
  EXPECT_LT(folded("cpu")["main;nap"], 40'000'000) << report();
  EXPECT_GT(folded("time")["main;nap"], 390'000'000);
  EXPECT_THAT(warnings(), Contains("unknown-states"));
}

TEST_F(Machines, AContainerIsFoundBehindAnyNumberOfGroups) {
  const std::string contained =
      "setpriv --groups $(seq -s, 1000000001 1000002000) unshare --pid --fork ";
  if (run(contained + "true").status != 0) GTEST_SKIP() << "cannot set groups here";
  build_napper();
  ok("callcap record -o rec -- " + contained + "./app");
  EXPECT_GT(folded("wait")["main;nap"], 300'000'000);
}

TEST_F(Machines, ATimeNamespaceDoesNotScaleTheTimesOfAKilledProgram) {
  const std::string shifted = "unshare --map-root-user --time --fork --monotonic 1000 ";
  if (run(shifted + "true").status != 0) GTEST_SKIP() << "cannot make a time namespace here";
  build_napper("", "raise(SIGKILL)");
  EXPECT_NE(run("callcap record -o rec -- " + shifted + "./app").status, 0);
  EXPECT_THAT(folded("time")["main;nap"], AllOf(Gt(390'000'000), Lt(2'000'000'000)));
}

TEST_F(Machines, WithoutSchedstatQueueingIsStillNoProcessorTime) {
  write("mock.c", R"(#include <errno.h>
    #include <stdio.h>
    #include <string.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    ssize_t pread(int file, void* bytes, size_t size, off_t offset) {
      char link[64], path[256] = "";
      sprintf(link, "/proc/self/fd/%d", file);
      if (readlink(link, path, 255) > 0 && strstr(path, "/schedstat")) return errno = EBADF, -1;
      return syscall(SYS_pread64, file, bytes, size, offset);
    })");
  build_napper("", "raise(SIGKILL)");
  ok(R"($CLANG -shared -fPIC mock.c -o mock.so
    core=$(taskset -cp $$ | grep -oE '[0-9]+$')
    for _ in 1 2; do timeout 20 taskset -c $core sh -c 'until [ -e done ]; do :; done' & done
    LD_PRELOAD=$PWD/mock.so callcap record -o rec -- taskset -c $core ./app; touch done; wait)");
  EXPECT_THAT(folded("cpu")["main;spin"], AllOf(Gt(120'000'000), Lt(300'000'000)));
}

TEST_F(Machines, AThreadThatIsStillQueuedAtTheEndShowsAsQueued) {
  build_c(R"(#include <sched.h>
    KEEP void *hog(void *unused) { for (;;) OPAQUE(); }
    KEEP void *starve(void *unused) {
      sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
      for (;;) OPAQUE();
    }
    int main(void) {
      pthread_t thread;
      for (int i = 0; i < 3; i++) pthread_create(&thread, 0, i ? hog : starve, 0);
      usleep(400000);
    })");
  ok("callcap record -o rec -- taskset -c $(taskset -cp $$ | grep -oE '[0-9]+$') ./app");
  EXPECT_GT(std::stod(ok(R"(callcap export rec --format chrome | jq '.traceEvents |
    (map(select(.name == "starve"))[0].tid) as $tid |
    map(select(.name == "[queued]" and .tid == $tid).dur) | add // 0')")),
            300'000);
}

TEST_F(Machines, QueueingThatTheSamplerMissesIsNoWaiting) {
  build_c(R"(pthread_barrier_t start;
    KEEP void compute(void) { BURN_MS(20); }
    KEEP void *work(void *unused) { pthread_barrier_wait(&start); compute(); return unused; }
    int main(void) {
      pthread_t threads[8];
      pthread_barrier_init(&start, 0, 8);
      usleep(100000);
      tell_and_await("up", "go");
      for (int i = 0; i < 8; i++) pthread_create(threads + i, 0, work, 0);
      for (int i = 0; i < 8; i++) pthread_join(threads[i], 0);
      tell_and_await("done", "quit");
    })");
  ok(R"(callcap record -o rec -- taskset -c $(taskset -cp $$ | grep -oE '[0-9]+$') ./app &
    await_file up; kill -STOP $!; touch go; await_file done; kill -CONT $!; touch quit; wait $!)");
  EXPECT_LT(folded("wait")["work;compute"], folded("time")["work;compute"] / 20) << report();
  EXPECT_THAT(folded("cpu")["work;compute"], AllOf(Gt(100'000'000), Lt(200'000'000))) << report();
}

TEST_F(Machines, TheGapsBetweenThreadsThatShareATreeAreNoTimeOfTheirs) {
  build_c(R"(KEEP void *work(void *unused) { OPAQUE(); return unused; }
    int main(void) {
      REPEAT (300) run_thread(work, 0);
      REPEAT (4) usleep(100000), run_thread(work, 0);
    })");
  ok("callcap record -o rec -- ./app");
  FunctionTable functions;
  reader::RecordingReader reader(directory() / "rec", functions);
  const auto threads = reader.read(reader.files().at(0)).value_or(reader::RawProcess()).threads;
  ASSERT_FALSE(threads.empty());
  const reader::RawThread shared = std::ranges::max(threads, {}, &reader::RawThread::threads);
  EXPECT_GT(shared.threads, 2);
  EXPECT_LT(shared.growth_ticks, shared.final_account.ticks);
}

TEST_F(Machines, ASleepThatNoSamplerSawIsNoProcessorTimeWhenOneComesLater) {
  build_c(R"(KEEP void nap(void) { usleep(600000); OPAQUE(); }
    int main(void) { nap(); tell_and_await("up", "quit"); _exit(0); })");
  ok(R"(CALLCAP_OUTPUT=rec ./app & await_file up
    (sleep 1; printf q) | TERM=xterm script -qfc 'stty cols 100 rows 30; callcap top rec' /dev/null
    touch quit; wait)");
  EXPECT_LT(folded("cpu")["main;nap"], 60'000'000);
}

TEST_F(Machines, TheTightestQuotaOfAnyEnclosingGroupCounts) {
  const auto quota = [&](const std::string& groups) {
    write("groups", groups);
    return sampler::processor_quota(directory() / "groups", directory() / "mount");
  };
  write("mount/outer/cpu.max", "50000 100000\n");
  write("mount/outer/inner/cpu.max", "max 100000\n");
  write("mount/free/cpu.max", "max 100000\n");
  write("mount/cpu,cpuacct/old/cpu.cfs_quota_us", "150000\n");
  write("mount/cpu,cpuacct/old/cpu.cfs_period_us", "100000\n");
  EXPECT_DOUBLE_EQ(quota("0::/outer/inner\n"), 0.5);
  EXPECT_DOUBLE_EQ(quota("5:memory:/other\n4:cpu,cpuacct:/old\n"), 1.5);
  EXPECT_TRUE(std::isinf(quota("0::/free\n")));
  EXPECT_TRUE(std::isinf(quota("")));
}

}  // namespace
}  // namespace callcap::test
