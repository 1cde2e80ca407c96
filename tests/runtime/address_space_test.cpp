// The runtime takes addresses as it needs them, so the program's own limits stay the program's.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

ON_BOTH_TARGETS(AddressSpace);

const std::string kMeasures = R"(#include <sys/mman.h>
  #include <sys/resource.h>
  #include "branches.h"
  UNHOOKED static long status_kib(const char* key) {
    char text[4096] = "";
    FILE* file = fopen("/proc/self/status", "r");
    CHECK(fread(text, 1, sizeof text - 1, file) > 0 && fclose(file) == 0);
    return atol(strstr(text, key) + strlen(key));
  }
  KEEP void limit_addresses(rlim_t mib) {
    const struct rlimit limit = {mib << 20, mib << 20};
    CHECK(setrlimit(RLIMIT_AS, &limit) == 0);
  }
  void* volatile block;
)";

TEST_P(AddressSpace, ASmallProgramGetsLittleLarger) {
  write("size.c", R"(#include <stdio.h>
    int main(void) { long pages = 0; fscanf(fopen("/proc/self/statm", "r"), "%ld", &pages); printf("%ld", 4 * pages); })");
  ok(fmt::format("$CLANG -w {0} size.c -o plain && callcap cc -w {0} size.c -o app", GetParam()));
  const int plain_kib = std::stoi(ok("./plain"));
  EXPECT_LT(std::stoi(ok("CALLCAP_MODE=never ./app")) - plain_kib, 800);
  EXPECT_LT(std::stoi(record()) - plain_kib, 1600);
}

TEST_P(AddressSpace, ThreadsThatComeAndGoTakeNoMoreInModeNever) {
  build_c(kMeasures + R"(void* visit(void* unused) { twig(); return unused; }
    int main(void) {
      run_thread(visit, 0);
      const long before = status_kib("VmSize:");
      REPEAT(200) run_thread(visit, 0);
      printf("%ld", status_kib("VmSize:") - before);
    })",
          GetParam());
  EXPECT_LT(std::stoi(ok("CALLCAP_MODE=never ./app")), 64);
}

TEST_P(AddressSpace, GrowthDoesNotCountAsLockedMemory) {
  if (run("ulimit -l 8192").status != 0) GTEST_SKIP() << "may not lock 8 MiB here";
  build_c(kMeasures + R"(int main(void) {
      CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
      const long before = status_kib("VmLck:");
      REPEAT(2) branches();
      CHECK(status_kib("VmLck:") <= before);
    })",
          GetParam());
  const std::string limited =
      geteuid() != 0 ? "ulimit -l 8192;"
                     : "ulimit -l 8192; setpriv --bounding-set=-ipc_lock --inh-caps=-ipc_lock";
  ok(limited + " env CALLCAP_MODE=never ./app");
  ok(limited + " callcap record -o rec -- ./app");
  EXPECT_EQ(by_function(calls())["twig"], 2 * 8192);
  EXPECT_THAT(warnings(), Not(Contains("limit-reached")));
}

TEST_P(AddressSpace, AProgramThatLimitsItselfKeepsMostOfIt) {
  build_c(kMeasures + R"(int main(void) {
      limit_addresses(16);
      branches();
      CHECK(block = malloc(10 << 20));
    })",
          GetParam());
  record();
  EXPECT_EQ(by_function(calls())["twig"], 8192);
  EXPECT_THAT(report("--width 300"), AllOf(HasSubstr(" 0 lost"), HasSubstr("ulimit -v")));
}

TEST_P(AddressSpace, AForkedChildCanLimitItselfWhileItsParentGrows) {
  build_c(kMeasures + R"(LEAF(hot) LEAF(late) KEEP void again(void) { branches(); OPAQUE(); }
    int main(int count, char** words) {
      branches();
      int ends[2]; char byte;
      CHECK(pipe(ends) == 0);
      const pid_t child = fork();
      if (child == 0) {
        if (count > 1) limit_addresses(64);
        CHECK(read(ends[0], &byte, 1) == 1);
        late();
        limit_addresses(64);
        CHECK(block = malloc(48 << 20));
        late();
        exit(0);
      }
      again();
      REPEAT(1000) hot();
      CHECK(write(ends[1], "", 1) == 1);
      expect_clean_exit(child);
    })",
          GetParam());
  for (const char* when : {"", "at-once"}) {
    record("--mode counts", when);
    EXPECT_EQ(calls()["main;late"], 2);
  }
}

TEST_P(AddressSpace, AChildWithoutForkHandlersSurvivesTheGrowthOfItsParent) {
  build_c(kMeasures + R"(#include <sched.h>
    static int ends[2];
    LEAF(late)
    KEEP void wake_child(pid_t child) { CHECK(write(ends[1], "", 1) == 1); expect_clean_exit(child); }
    UNHOOKED static int in_child(void* unused) { char byte; CHECK(read(ends[0], &byte, 1) == 1); late(); _exit(0); }
    int main(int count, char** words) {
      static char stack[1 << 18];
      CHECK(pipe(ends) == 0);
      const pid_t child = count > 1 ? _Fork() : clone(in_child, stack + sizeof stack, SIGCHLD, 0);
      if (child == 0) in_child(0);
      branches();
      wake_child(child);
    })",
          GetParam());
  for (const char* way : {"", "by-_Fork"}) {
    record("--mode counts", way);
    EXPECT_EQ(by_function(calls())["late"], 1);
  }
}

TEST_P(AddressSpace, SwitchingAnotherProcessNeedsFewAddresses) {
  build_c(kMeasures + R"(int main(void) {
      const pid_t child = fork();
      if (child == 0) { twig(); tell_and_await("ready", "go"); twig(); exit(0); }
      tell_and_await("waiting", "ready");
      const long before = status_kib("VmPeak:");
      CHECK(StopProfile(PROFILE_PROCESSLEVEL, child) == PROFILE_OK);
      CHECK(status_kib("VmPeak:") < before + 1024);
      tell_and_await("go", "go");
      expect_clean_exit(child);
    })",
          GetParam());
  record();
  EXPECT_EQ(calls()["main;twig"], 1);
}

}  // namespace
}  // namespace callcap::test
