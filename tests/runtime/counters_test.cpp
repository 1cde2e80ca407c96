// User counters and kernel counters.
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

ON_BOTH_TARGETS(Counters);

constexpr const char* kInfo = R"(
  UNHOOKED static int add(const char* name, int type, COUNTER (*read)(void), const char* symbol) {
    USERCOUNTERINFO info = {.dwSize = sizeof info, .ct = type};
    strncpy(info.szName, name, 32);
    strncpy(info.szCounterFuncName, symbol, 32);
    const int index = RegisterUserCounter(&info, read);
    return index < 0 ? -errno : index;
  })";

TEST_P(Counters, AreComparedByNameWhateverTheirOrder) {
  build_c(kInfo + std::string(R"(
    volatile int level;
    COUNTER ones(void) { return level; }
    COUNTER tens(void) { return 10 * level; }
    KEEP void work(void) { ++level; }
    int main(int count, char** words) {
      if (count > 1) add("tens", 0, tens, "");
      add("ones", 0, ones, "");
      if (count == 1) add("tens", 0, tens, "");
      REPEAT(7) work();
    })"),
          GetParam());
  record();
  ok("mv rec old");
  record("", "swapped");
  EXPECT_THAT(ok("callcap diff old rec --width 300"),
              AllOf(HasSubstr("ones 7 -> 7 "), HasSubstr("tens 70 -> 70 ")));
}

TEST_P(Counters, EachTypeIsChargedToItsPath) {
  build_c(kInfo + std::string(R"(
    volatile int level;
    LEAF(inert)
    COUNTER up(void) { inert(); return level; }
    COUNTER down(void) { return -level; }
    __attribute__((naked)) COUNTER bare(void) {
      COUNTER_FUNCTION_PROLOGE
      __asm__("mov level, %eax; xor %edx, %edx; xor %ebx, %ebx");
      COUNTER_FUNCTION_EPILOGE;
    }
    KEEP void step(void) { level += 2; }
    KEEP void outer(void) { level++; REPEAT(3000) step(); StopCAP(); level += 50; ResumeCAP(); SuspendCAP(); StartCAP(); }
    int main(void) {
      StartCAP();
      REPEAT(3000) step();
      CHECK(add("events", MonotonicallyIncreasing, NULL, "up") == 0 && add("left", MonotonicallyDecreasing, down, "") == 1);
      CHECK(add("added", RandomIncreasing, bare, "") == 2 && add("wrong", RandomDecreasing, up, "") == 3);
      CHECK(add("net", RandomI, down, "") == 4);
      level += 7;
      outer();
    })"),
          GetParam() + std::string(" -rdynamic -fno-pic -no-pie"));
  for (const char* mode : {"adaptive", "counts"}) {
    record(fmt::format("--mode {}", mode));
    for (const char* name : {"events", "left", "added"})
      EXPECT_EQ(folded(name), (Counts{{"main;outer", 1}, {"main;outer;step", 6000}}));
    EXPECT_EQ(folded("net")["main;outer;step"], -6000);
    EXPECT_EQ(by_function(calls()), (Counts{{"outer", 1}, {"step", 6000}}));
  }
  EXPECT_THAT(report("--width 200"),
              AllOf(HasSubstr("counter wrong broke its type"), Not(HasSubstr("counter net"))));
  EXPECT_EQ(table("--view flat --sort net").at(0)["function"], "step");
  EXPECT_THAT(report("--view flat --sort net"), Not(HasSubstr("%")));
}

TEST_P(Counters, RegistrationIsCheckedAndReadersAreSerialised) {
  build_c(kInfo + std::string(R"(
    _Static_assert(sizeof(USERCOUNTERINFO) == 72 + sizeof(long), "");
    static volatile int inside, reads;
    COUNTER lonely(void) { CHECK(inside++ == 0); if (++reads % 64 == 0) sched_yield(); inside--; return 0; }
    LEAF(f)
    void* work(void* unused) { REPEAT(2000) f(); return unused; }
    int main(int argc, char** argv) {
      const char* full = "thirty-two characters, no NUL ...";
      CHECK(RegisterUserCounter(NULL, lonely) == -1 && errno == EINVAL && RegisterUserCounter(&(USERCOUNTERINFO){1}, lonely) == -1);
      CHECK(add("a", 5, lonely, "") == -EINVAL && add("", 0, lonely, "") == -EINVAL && add(full, 0, lonely, "") == -EINVAL);
      CHECK(add("a", 0, NULL, full) == -EINVAL && add("a", 0, NULL, "missing") == -ENOENT);
      CHECK(add("a", 0, lonely, "") == 0 && add("a", 0, lonely, "") == -EEXIST);
      pthread_t other;
      pthread_create(&other, NULL, work, NULL);
      work(NULL);
      pthread_join(other, NULL);
      for (char name[] = "1"; *name <= '8'; ++*name) CHECK(add(name, 0, lonely, "") == (*name < '8' ? *name - '0' : -ENOSPC));
      printf("%d", reads > 0);
    })"),
          GetParam());
  EXPECT_EQ(record(), "1");
  EXPECT_EQ(record("--mode never"), "0");
}

// Asked without callcap, so that a fault of its own cannot pass for a refusal.
bool kernel_lets_us_count() {
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
  const auto fd = static_cast<int>(syscall(SYS_perf_event_open, &event, 0, -1, -1, 0));
  return fd >= 0 && close(fd) == 0;
}

TEST_P(Counters, KernelCountersNeedNoHardware) {
  build_c(R"(static char pages[1000][4096];
    #include <sys/prctl.h>
    KEEP void touch(void) { REPEAT(1000) *(volatile char*)pages[repetition] = 1; }
    KEEP void nap(void) { REPEAT(20) usleep(500); }
    int main(void) { prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); touch(); nap(); })",
          GetParam());
  if (!kernel_lets_us_count()) GTEST_SKIP() << "this kernel refuses perf_event_open";
  record("--counter ' Page-Faults, context-switches'");
  EXPECT_NEAR(folded("page-faults")["main;touch"], 1000, 10);
  EXPECT_GE(folded("context-switches")["main;nap"], 20);
  EXPECT_THAT(refusal("callcap record --counter bogus -- ./app"), HasSubstr("page-faults"));
}

TEST_P(Counters, HardwareCountersCountOrSayWhyNot) {
  build_c("KEEP void loop(void) { REPEAT(1000000) OPAQUE(); } int main(void) { loop(); }",
          GetParam());
  const Result result = run("callcap record -o rec --counter instructions -- ./app");
  if (result.status == 2) {
    EXPECT_THAT(result.err, ContainsRegex("cannot count instructions: .*(lacks|forbids)"));
    EXPECT_THAT(ok("CALLCAP_COUNTER=instructions ./app 2>&1"),
                HasSubstr("cannot count instructions"));
    GTEST_SKIP() << result.err;
  }
  EXPECT_GT(folded("instructions")["main;loop"], 100'000);
}

TEST_P(Counters, ACounterThatTakesTurnsIsReportedAsTooLow) {
  ok("$CLANG $SOURCE/tests/programs/fake_counters.c -lseccomp -pthread -o fake_counters");
  build_c(R"(#include <linux/perf_event.h>
    #include <sys/mman.h>
    static volatile struct perf_event_mmap_page* page;
    KEEP void work(int missed) {
      page->offset += 1000;
      page->time_enabled += 100;
      page->time_running += 100 - missed;
    }
    int main(int argc, char** argv) {
      page = mmap(0, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, 9, 0);
      work(0);
      work(atoi(argv[1]));
    })",
          GetParam());
  const std::string command =
      "rm -rf rec; ./fake_counters callcap record -o rec --counter instructions -- ./app ";
  const Result whole = run(command + "0");
  if (whole.status == 77) GTEST_SKIP() << whole.err;
  EXPECT_EQ(folded("instructions")["main;work"], 2000);
  EXPECT_THAT(warnings(), Not(Contains("counter-fault")));
  ok(command + "40");
  EXPECT_EQ(folded("instructions")["main;work"], 2000);
  EXPECT_THAT(warnings(), Contains("counter-fault"));
}

}  // namespace
}  // namespace callcap::test
