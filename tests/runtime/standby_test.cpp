// A program that is built with --callcap-standby does nothing until it is asked, and then the same
// as an ordinary build.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Standby : public OnBothTargets {
 protected:
  [[nodiscard]] static std::string flags(const std::string& more = "") {
    return fmt::format("{} --callcap-standby {}", GetParam(), more);
  }

  // Without `record`, so it takes a Start. Returns the counts.
  Counts expect_same_as_ordinary(const std::string& source,
                                 const std::string& more = "",  // NOLINT(modernize-use-nodiscard)
                                 const char* metric = "calls") const {
    Counts expected;
    for (const bool is_standby : {false, true}) {
      build_cxx(source, is_standby ? flags(more) : GetParam() + (" " + more));
      EXPECT_EQ(ok("rm -rf rec; CALLCAP_OUTPUT=rec ./app 2>&1"), "");
      if (!is_standby) expected = folded(metric);
    }
    EXPECT_THAT(expected, Not(IsEmpty()));
    EXPECT_EQ(folded(metric), expected);
    record();
    EXPECT_EQ(folded(metric), expected) << "under record";
    return expected;
  }
};
INSTANTIATE_TEST_SUITE_P(, Standby, kBothTargets, name_target);

// The compiler cannot see that these lead to a Start. A plain body returns into itself.
const std::string kHiddenSwitches = R"(
  int (*volatile start)(int, unsigned long) = StartProfile;
  #define START(level) start(PROFILE_##level##LEVEL, PROFILE_CURRENTID)
  KEEP void* place() { OPAQUE(); return __builtin_return_address(0); }
  KEEP long distance_to_body() { return (char*)place() - (char*)distance_to_body; }
  #define RUNS_PLAIN() ((unsigned long)distance_to_body() < 64)
  LEAF(leaf)
  KEEP void work(int times) { REPEAT(times) leaf(); OPAQUE(); }
)";

TEST_P(Standby, RecordsNothingUnaskedWhateverItsEnvironment) {
  build_cxx(kHiddenSwitches + R"(#include <callcap/scope.h>
    int main() {
      CALLCAP_SCOPE("scope");
      CHECK(StopCAP() == PROFILE_OK && MarkCAP(1) == MARK_ERROR_MODE_OFF && RUNS_PLAIN());
      const pid_t child = fork();
      if (child == 0) { work(3); CHECK(RUNS_PLAIN()); _exit(0); }
      expect_clean_exit(child);
    })",
            flags());
  ok("callcap record -o earlier -- true; mkdir place");
  EXPECT_EQ(ok(R"(set -e; cd place; exec 2>&1
    ../app; CALLCAP_START=now CALLCAP_OUTPUT=rec CALLCAP_PROF=verbose CALLCAP_MODE=bad CALLCAP_BUDGET=1 ../app
    CALLCAP_OUTPUT=$PWD/../earlier CALLCAP_JOB=1 CALLCAP_SAMPLER=1 ../app; ls)"),
            "");
}

TEST_P(Standby, FramesThatAreOpenAtAStartKeepTheirPaths) {
  const Counts paths = expect_same_as_ordinary(kHiddenSwitches + R"(
    int compare(const void*, const void*) { leaf(); OPAQUE(); return 0; }
    KEEP void inner() { work(5); START(THREAD); work(2000); leaf(); OPAQUE(); }
    KEEP void jumps() { OPAQUE(); inner(); }
    KEEP void ends_in_jump() { OPAQUE(); START(THREAD); work(4); }
    KEEP void deep(int left) { if (left) deep(left - 1); else jumps(); leaf(); OPAQUE(); }
    KEEP void outer() {
      deep(700);
      REPEAT(3000) leaf();
      int pair[2];
      REPEAT(600) qsort(pair, 2, sizeof *pair, compare);
      StopCAP(); work(9); ends_in_jump(); OPAQUE();
    }
    int main() { REPEAT(3) { outer(); REPEAT(2000) leaf(); StopCAP(); work(9); } })");
  EXPECT_EQ(paths.at("main;leaf"), 6000);
}

TEST_P(Standby, RunsThePlainBodiesAgainAfterAStop) {
  build_cxx(kHiddenSwitches + R"(
    KEEP static void stops() { CHECK(!RUNS_PLAIN()); StopCAP(); CHECK(RUNS_PLAIN()); }
    int main() {
      REPEAT(3) { CHECK(RUNS_PLAIN()); StartCAP(); stops(); }
      StartCAP(); SuspendCAPAll(); CHECK(RUNS_PLAIN()); ResumeCAPAll(); CHECK(!RUNS_PLAIN());
    })",
            flags());
  ok("CALLCAP_OUTPUT=rec ./app");
  record();
  EXPECT_EQ(calls()["main;stops"], 3);
}

TEST_P(Standby, AllThreeLevelsReachThreadsAndChildrenThatAreRunning) {
  const Counts paths = expect_same_as_ordinary(kHiddenSwitches + R"(
    struct Peer { int ask[2], tell[2]; pid_t id;
      UNHOOKED Peer() { CHECK(pipe(ask) == 0 && pipe(tell) == 0); }
      UNHOOKED void order(int times) { CHECK(write(ask[1], &times, 4) == 4 && read(tell[0], &id, 4) == 4); } } thread, child;
    KEEP void* obey(void* own) {
      for (int times = 1, id = gettid(); times != 0;) {
        CHECK(read(((Peer*)own)->ask[0], &times, 4) == 4); work(times); CHECK(write(((Peer*)own)->tell[1], &id, 4) == 4);
      }
      return nullptr;
    }
    KEEP void all(int times) { thread.order(times); child.order(times); work(times); OPAQUE(); }
    int main() {
      if (fork() == 0) { obey(&child); _exit(0); }
      pthread_t other; pthread_create(&other, nullptr, obey, &thread);
      NameProfile("early", PROFILE_THREADLEVEL, PROFILE_CURRENTID); SuspendCAP();
      all(1);
      CHECK(start(PROFILE_THREADLEVEL, thread.id) == PROFILE_OK); all(10);
      CHECK(start(PROFILE_PROCESSLEVEL, child.id) == PROFILE_OK); all(100);
      ResumeCAP(); START(GLOBAL); all(1000);
      StopProfile(PROFILE_GLOBALLEVEL, PROFILE_CURRENTID); all(10000);
      thread.order(0); child.order(0); pthread_join(other, nullptr); wait(nullptr);
    })");
  EXPECT_EQ(paths.at("obey;work;leaf"), 1110);
  EXPECT_EQ(paths.at("main;obey;work;leaf"), 1100);
  EXPECT_EQ(paths.at("main;all;work;leaf"), 1000);
  EXPECT_THAT(json(".threads[].name"), Contains("early"));
}

TEST_P(Standby, ThreadsThatStartAndStopByThemselvesLoseNoCall) {
  build_cxx(kHiddenSwitches + R"(#include <thread>
    KEEP void often() { REPEAT(3000) { START(THREAD); work(20); StopCAP(); work(3); } }
    int main() { std::thread a(often), b(often), c(often); a.join(); b.join(); c.join(); })",
            flags());
  ok("CALLCAP_OUTPUT=rec ./app");
  EXPECT_EQ(calls("--only 'often' --only work --only leaf"),
            (Counts{{"often;work", 9000}, {"often;work;leaf", 180000}}));
}

TEST_P(Standby, ExceptionsJumpsSignalsAndScopesCrossAStart) {
  expect_same_as_ordinary(kHiddenSwitches + R"(#include <callcap/scope.h>
    #include <setjmp.h>
    #include <signal.h>
    #include <stdarg.h>
    jmp_buf back;
    KEEP void throws() { work(40); throw 1; }
    KEEP void starts_and_throws() { START(THREAD); throws(); OPAQUE(); }
    KEEP void catches() { try { starts_and_throws(); } catch (int) { work(50); } OPAQUE(); }
    KEEP void leaps() { work(60); longjmp(back, 1); }
    KEEP void starts_and_leaps() { START(THREAD); leaps(); OPAQUE(); }
    KEEP void lands() { if (setjmp(back) == 0) starts_and_leaps(); work(70); OPAQUE(); }
    KEEP void handler(int) { work(80); OPAQUE(); }
    KEEP void is_interrupted() { START(THREAD); raise(SIGUSR1); work(1); OPAQUE(); }
    KEEP void starts() { START(THREAD); work(2); OPAQUE(); }
    KEEP void in_scope() { { CALLCAP_SCOPE("outer"); starts(); work(3); } work(4); OPAQUE(); }
    KEEP int sum(int count, ...) {
      va_list rest; va_start(rest, count); START(THREAD);
      double total = 0; REPEAT(count) { total += va_arg(rest, double); leaf(); }
      return total;
    }
    KEEP void interprets(const char* code) {
      static void* const labels[] = {&&end, &&begin, &&call};
      goto *labels[*code++];
      begin: starts(); goto *labels[*code++];
      call: work(30); goto *labels[*code++];
      end: OPAQUE();
    }
    int main() {
      signal(SIGUSR1, handler);
      REPEAT(2) {
        catches(); StopCAP(); lands(); StopCAP(); is_interrupted(); StopCAP(); in_scope(); StopCAP();
        CHECK(sum(2, 1.5, 2.5) == 4 && sum(1, 3.0) == 3); StopCAP(); interprets("\2\1\2\2"); StopCAP();
      }
    })");
}

TEST_P(Standby, ASignalInTheMiddleOfAHookLeavesItsPathAlone) {
  build_cxx(kHiddenSwitches + R"(#include <signal.h>
    #include <sys/time.h>
    KEEP void handler(int) { OPAQUE(); }
    int main() {
      signal(SIGALRM, handler);
      const itimerval often{{0, 100}, {0, 100}};
      setitimer(ITIMER_REAL, &often, nullptr);
      START(PROCESS);
      REPEAT(1000000) work(1);
    })",
            flags());
  ok("CALLCAP_OUTPUT=rec CALLCAP_MODE=counts ./app");
  EXPECT_GT(by_function(calls())["handler"], 0);
  EXPECT_EQ(calls()["main;work"], 1000000) << report();
  EXPECT_EQ(calls()["main;work;leaf"], 1000000);
}

TEST_P(Standby, LinesAreCountedInTheFunctionsThatLeadToAStart) {
  expect_same_as_ordinary(R"(volatile int sink;
    KEEP void work() { REPEAT(100) sink = 1; }
    KEEP void begins() { StartCAP(); REPEAT(30) sink = 2; }
    int main() { REPEAT(3) { work(); begins(); REPEAT(50) sink = 3; work(); StopCAP(); } })",
                          "--callcap-lines", "work");
}

TEST_P(Standby, MixesWithOtherObjectsAndLibrariesUnderEveryOption) {
  write("lib.c",
        "void back(void); void from_lib(void) { back(); back(); __asm__ volatile(\"\"); }");
  write("other.c", "void from_lib(void); void other(void) { from_lib(); __asm__ volatile(\"\"); }");
  write("main.c", R"(#include <cecap.h>
    void other(void); static int starts;
    void back(void) { if (starts) StartCAP(); starts = 0; }
    int main(int count, char** words) { other(); starts = 1; other(); other(); StopCAP(); other(); })");
  const bool is_64_bit = std::string(GetParam()) == "-O2";
  const std::string standby = "--callcap-standby";
  const std::array<std::string, 3> builds[] = {
      {standby, "", standby},
      {"", standby, ""},
      {standby, standby, standby + " -flto=thin -fuse-ld=lld -fcf-protection"},
      {standby, standby,
       standby + (is_64_bit ? " -fsanitize=address,undefined" : " -no-pie -fno-pie")}};
  for (const auto& [library, object, rest] : builds) {
    ok(fmt::format(R"(set -e; callcap cc {0} {1} -fPIC -shared lib.c -o libone.so
      callcap cc {0} {2} {4} -c other.c; callcap cc {0} {3} main.c other.o ./libone.so -o app
      rm -rf rec; CALLCAP_OUTPUT=rec ./app)",
                   GetParam(), library, object, rest, object.empty() || rest.empty() ? "" : rest));
    EXPECT_EQ(
        calls(),
        (Counts{{"main;other", 1}, {"main;other;from_lib", 1}, {"main;other;from_lib;back", 3}}))
        << library << ',' << object << ',' << rest;
  }
}

TEST_P(Standby, TemplatesThatTheOptimiserDropsOrChecksStillCompile) {
  for (const char* more : {"", "-flto -fuse-ld=lld -fvisibility=hidden -fsanitize=cfi-icall"}) {
    build_cxx(R"(template <int N> KEEP int unused() { OPAQUE(); return N; }
      static volatile int sink;
      LEAF(leaf) void (*volatile pointer)() = leaf;
      int main() { pointer(); int size = 0; REPEAT(99) size += repetition; if (size == 1) sink = unused<1>(); })",
              flags(more));
    record();
    EXPECT_EQ(calls()["main;leaf"], 1);
  }
}

TEST_P(Standby, LinkersLoadersAndDebuggersSeeThePlainFunctions) {
  write("real.c", "int wrapped(void) { return 1; } int (*address(void))(void) { return wrapped; }");
  write("lib.c",
        "__attribute__((noinline)) int replaced(void) { return 1; } int calls(void) { return "
        "replaced() + 10; }");
  write("preload.c", "int replaced(void) { return 2; }");
  write("main.c", R"(#include <stdio.h>
    int wrapped(void), __real_wrapped(void), calls(void), (*address(void))(void);
    int __wrap_wrapped(void) { return 5 + __real_wrapped(); }
    __attribute__((weak, noinline)) int overridden(void) { return 1; }
    __attribute__((noinline)) static int counter(int step) { static int total = 40; return total += step; }
    int main(int count, char** words) {
      printf("%d %d %d %d %d\n", wrapped(), calls(), overridden(), address() == __real_wrapped, counter(count));
    })");
  write("strong.c", "int overridden(void) { return 3; }");
  ok(fmt::format(R"(set -e; callcap cc {0} -fPIC -fsemantic-interposition -shared lib.c -o libone.so
    $CLANG {1} -fPIC -shared preload.c -o preload.so
    callcap cc {0} -g -ffunction-sections main.c real.c strong.c ./libone.so -Wl,--wrap=wrapped,--gc-sections -o app)",
                 flags(), GetParam()));
  EXPECT_EQ(ok("nm -D --defined-only libone.so | cut -d' ' -f3"), "calls\nreplaced\n");
  for (const std::string launcher : {"", "callcap record -o rec --"}) {
    EXPECT_EQ(ok(launcher + " env LD_PRELOAD=./preload.so ./app"), "6 12 3 1 41\n");
    EXPECT_THAT(
        ok("rm -rf rec; " + launcher + " gdb -batch -ex 'break counter' -ex run -ex bt ./app"),
        ContainsRegex("#0 [^\n]*counter \\(step=[^\n]*\n#1 [^\n]* main "));
    ok("rm -rf rec");
  }
}

TEST_P(Standby, AnotherProcessCanStartItAgain) {
  build_cxx(kHiddenSwitches + R"(int main() {
      StartCAPAll(); work(1); StopCAPAll();
      tell_and_await("stopped", "started"); work(20);
      tell_and_await("worked", "go"); CHECK(RUNS_PLAIN()); work(300);
    })",
            flags());
  ok(R"(set -e; CALLCAP_OUTPUT=rec ./app & await_file stopped; callcap ctl $! start; touch started
        await_file worked; callcap ctl $! stop; touch go; wait $!)");
  EXPECT_EQ(calls()["main;work;leaf"], 21);
}

}  // namespace
}  // namespace callcap::test
