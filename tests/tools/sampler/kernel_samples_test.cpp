// What the kernel's samples add: lines, inlined functions and the insides of libraries.
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

constexpr const char* kLibrary = R"(
  KEEP static void grind(void) { BURN_MS(120); }
  KEEP static void polish(void) { BURN_MS(40); }
  void mill(void) { grind(); polish(); OPAQUE(); })";

// Loosely, since these tests are about where time is put. bench/ measures how precisely.
auto about_ms(int64_t ms) {
  return AllOf(::testing::Gt(ms * 600'000), ::testing::Lt(ms * 1'500'000));
}

template <class Base>
class WithKernelSamples : public Base {
 protected:
  void SetUp() override {
    perf_event_attr event{};
    event.size = sizeof event;
    event.type = PERF_TYPE_SOFTWARE;
    event.exclude_kernel = 1;
    if (close(static_cast<int>(syscall(SYS_perf_event_open, &event, 0, -1, -1, 0))) != 0)
      GTEST_SKIP() << "the kernel takes no samples here";
  }

  // By GCC, and so without hooks.
  void build_library(const std::string& name, const std::string& source,
                     const std::string& flags = "") const {
    this->write(name + ".c", source);
    this->ok(fmt::format(R"(cc -O2 -g -shared -fPIC -I"$SOURCE/runtime/include" )"
                         R"(-include "$SOURCE/tests/programs/prelude.h" {0}.c -o lib{0}.so {1})",
                         name, flags));
  }

  [[nodiscard]] Counts cpu(const std::string& options = "") const {
    return this->folded("cpu", "--library-rows " + options);
  }

  // Of the paths that begin so.
  [[nodiscard]] int64_t cpu_below(const std::string& path) const {
    int64_t sum = 0;
    for (const auto& [one, ns] : cpu()) sum += one.starts_with(path) ? ns : 0;
    return sum;
  }
};

using KernelSamples = WithKernelSamples<Sandbox>;
using KernelSamplesOn = WithKernelSamples<OnBothTargets>;
INSTANTIATE_TEST_SUITE_P(, KernelSamplesOn, kBothTargets, name_target);

constexpr const char* kLinked = " -L. -Wl,--no-as-needed -lmill -Wl,-rpath,$PWD";

TEST_P(KernelSamplesOn, ALibraryOpensHoweverItWasCalledAndNeedsNoBinaryLater) {
  build_library("mill", kLibrary, GetParam());
  build_c(R"(void mill(void);
    void (*volatile pointer)(void) = mill;
    KEEP void direct(void) { mill(); OPAQUE(); }
    KEEP void indirect(void) { pointer(); OPAQUE(); }
    KEEP UNHOOKED static void excluded(void) { BURN_MS(80); }
    int main(void) { direct(); indirect(); excluded(); })",
          GetParam() + std::string(kLinked));
  record();
  ok("rm app libmill.so");
  Counts paths = cpu();
  for (const std::string caller : {"main;direct", "main;indirect"}) {
    EXPECT_THAT(paths[caller + ";mill [libmill];grind [libmill]"], about_ms(120)) << report();
    EXPECT_THAT(paths[caller + ";mill [libmill];polish [libmill]"], about_ms(40));
    EXPECT_THAT(folded("cpu")[caller], about_ms(160)) << "without the rows, the caller has it all";
  }
  EXPECT_THAT(paths["main;excluded [no hooks]"], about_ms(80)) << report();
  EXPECT_THAT(report(), HasSubstr("; kernel samples"));
}

TEST_P(KernelSamplesOn, TheKernelsOwnLibraryHasItsName) {
  build_c("int main(void) { REPEAT(5000000) now_ns(CLOCK_MONOTONIC_COARSE); }", GetParam());
  record();
  EXPECT_THAT(report("--view flat"), AllOf(HasSubstr("[vdso]"), Not(HasSubstr("generated"))));
}

TEST_F(KernelSamples, LibrariesThatTakeTurnsAtOneAddressKeepTheirNames) {
  build_library("first", "void work(void) { BURN_MS(100); }");
  build_library(
      "second",
      "KEEP static void other(void) { BURN_MS(50); } void work(void) { other(); OPAQUE(); }");
  build_c(R"(#include <dlfcn.h>
    KEEP void use(const char* name) {
      void* library = dlopen(name, RTLD_NOW);
      ((void (*)(void))dlsym(library, "work"))();
      dlclose(library);
    }
    int main(void) { use("./libfirst.so"); use("./second.plugin"); })");
  ok("mv libsecond.so second.plugin");
  record();
  EXPECT_THAT(cpu()["main;use;work [libfirst]"], about_ms(100)) << report();
  EXPECT_THAT(cpu()["main;use;work [second.plugin];other [second.plugin]"], about_ms(50));
}

TEST_F(KernelSamples, AStrippedLibraryGetsItsNamesFromItsDebugFileOrNoWrongOnes) {
  build_library("mill", kLibrary);
  ok("objcopy --only-keep-debug libmill.so mill.debug && strip libmill.so && "
     "objcopy --add-gnu-debuglink=mill.debug libmill.so");
  build_c("void mill(void); int main(void) { mill(); }", std::string("-O2") + kLinked);
  record();
  EXPECT_THAT(cpu()["main;mill [libmill];grind [libmill]"], about_ms(120));
  ok("rm mill.debug");
  record();
  EXPECT_THAT(cpu_below("main;mill [libmill]"), about_ms(160)) << report();
  EXPECT_THAT(cpu(), Not(Contains(::testing::Key(ContainsRegex("grind|frame_dummy")))));
}

TEST_F(KernelSamples, ALibraryThatIsRebuiltDuringTheRunKeepsItsOldNames) {
  build_library("mill", kLibrary);
  build_library("new",
                "KEEP static void impostor(void) { BURN_MS(9); } void mill(void) { impostor(); "
                "impostor(); }");
  build_c(R"(void mill(void);
    int main(void) { CHECK(rename("libnew.so", "libmill.so") == 0); mill(); })",
          std::string("-O2") + kLinked);
  record();
  EXPECT_THAT(by_function(cpu())["grind [libmill]"], about_ms(120)) << report();
  EXPECT_THAT(cpu(), Not(Contains(::testing::Key(HasSubstr("impostor")))));
}

TEST_F(KernelSamples, CodeMadeAtRunTimeAndTheUnwinderGetRows) {
  build_cxx(R"(#include <sys/mman.h>
    KEEP void made() {
      // mov ecx, 1000000; again: dec ecx; jnz again; ret
      const unsigned char code[] = {0xb9, 0x40, 0x42, 0x0f, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3};
      void* page = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      memcpy(page, code, sizeof code);
      for (const long long end = clock() + 100000; clock() < end;) ((void (*)())page)();
    }
    KEEP void thrower() { throw 1; }
    KEEP void throws() { REPEAT(100000) try { thrower(); } catch (int) {} }
    int main() { made(); throws(); })");
  record();
  EXPECT_THAT(cpu_below("main;made;[generated code"), about_ms(100)) << report();
  int64_t unwinding_ns = 0;
  for (const auto& [path, ns] : cpu())
    unwinding_ns += path.find("[libgcc_s]") != path.npos ? ns : 0;
  EXPECT_GT(unwinding_ns, cpu_below("main;throws") / 2);
}

constexpr const char* kReader = R"(#include <fcntl.h>
  KEEP void fill(void) {
    static char bytes[1 << 18];
    const int file = open("/dev/urandom", O_RDONLY);
    while (clock() < 200000) CHECK(read(file, bytes, sizeof bytes) > 0);
  }
  KEEP void think(void) { BURN_MS(100); }
  int main(void) { fill(); think(); })";

TEST_F(KernelSamples, TheKernelHasItsShareAlsoForAUserWhoMayNotSeeIntoIt) {
  build_c(kReader);
  record();
  EXPECT_THAT(cpu_below("main;fill;read [libc];[kernel]"), about_ms(200));
  if (geteuid() != 0) return;
  EXPECT_THAT(cpu(), Contains(::testing::Key(ContainsRegex(R"(\[kernel\];\w+ \[kernel\])"))));
  const std::string powerless = "setpriv --bounding-set -all --inh-caps -all ";
  if (std::stoi(read_file("/proc/sys/kernel/perf_event_paranoid")) != 2) return;
  ok("rm -r rec && " + powerless + "callcap record -o rec -- ./app");
  EXPECT_THAT(cpu()["main;fill;read [libc];[kernel]"], about_ms(200)) << report();
  EXPECT_THAT(cpu()["main;think"], about_ms(100));
}

TEST_F(KernelSamples, CoverThreadsChildrenAndWhatTheyExecuteButOnlyWhileRecording) {
  build_library("mill", kLibrary);
  build_c(R"(void mill(void);
    void* worker(void* unused) { mill(); return unused; }
    KEEP void forked(void) { mill(); OPAQUE(); }
    KEEP void executed(void) { mill(); OPAQUE(); }
    KEEP UNHOOKED static void unwanted(void) { BURN_MS(100); }
    int main(int count, char** words) {
      if (count == 1) unwanted();
      StartCAPAll();
      if (count > 1) return executed(), 0;
      run_thread(worker, 0);
      const pid_t child = fork();
      if (child == 0) { forked(); execl(words[0], words[0], "again", NULL); }
      expect_clean_exit(child);
      StopCAPAll();
      unwanted();
    })",
          std::string("-O2") + kLinked);
  record();
  for (const char* caller : {"worker", "forked", "executed"}) {
    EXPECT_THAT(by_function(cpu(fmt::format("--focus {}", caller)))["grind [libmill]"],
                about_ms(120))
        << caller;
  }
  EXPECT_LT(by_function(cpu())["unwanted [no hooks]"], 10'000'000);
}

TEST_F(KernelSamples, BriefThreadsDoNotGiveAllTimeToWhereTheyStandAfterAMillisecond) {
  build_c(R"(#define PART(name) KEEP void name(void) { REPEAT(800) OPAQUE(); }
    PART(first) PART(second) PART(third)
    void* brief(void* unused) {
      void (*const parts[])(void) = {first, second, third};
      for (int part = 0; part < 3; ++part)
        for (const long long end = now_ns(CLOCK_MONOTONIC) + 500000; now_ns(CLOCK_MONOTONIC) < end;) REPEAT(20) parts[part]();
      return unused;
    }
    int main(void) { REPEAT(600) run_thread(brief, 0); })");
  record();
  Counts functions = by_function(folded("time"));
  for (const char* part : {"first", "third"})
    EXPECT_GT(functions[part], functions["second"] / 2) << part;
}

TEST_F(KernelSamples, TheSourceViewSaysWhatHasNoLine) {
  build_c("KEEP void work(void) { BURN_MS(100); } int main(void) { work(); }", "-O2 -g");
  ok("callcap record -o with -- ./app && callcap record -o without --no-kernel-samples -- ./app && "
     "callcap merge -o rec with without");
  EXPECT_THAT(report("--view source --focus work"), HasSubstr("ms more has no line"));
  EXPECT_THAT(ok("callcap report with --view source --focus work"), Not(HasSubstr("no line")));
}

TEST_F(KernelSamples, TopTakesThemOfAProgramThatRunsAlready) {
  build_library("mill", kLibrary);
  build_c(R"(void mill(void);
    int main(void) { fclose(fopen("up", "w")); REPEAT(300) if (access("quit", F_OK) != 0) mill(); })",
          std::string("-O2") + kLinked);
  ok(R"(CALLCAP_OUTPUT=rec ./app & await_file up
    (for _ in $(seq 200); do grep -qs grind screen && break; sleep 0.1; done; printf q) |
      TERM=xterm script -qfc 'stty cols 100 rows 30; callcap top rec' screen > /dev/null
    touch quit; wait)");
  EXPECT_THAT(read("screen"), HasSubstr("grind"));
  EXPECT_GT(cpu()["main;mill [libmill];grind [libmill]"], 0);
}

TEST_F(KernelSamples, ThoseThatTheKernelDropsAreCounted) {
  build_c(R"(KEEP void work(void) { BURN_MS(1500); }
    int main(void) { usleep(50000); kill(getppid(), SIGSTOP); work(); kill(getppid(), SIGCONT); BURN_MS(100); })");
  ok("callcap record -o rec --frequency 10000 -- ./app & wait; while kill -0 $! 2> /dev/null; do "
     "sleep 0.05; done");
  EXPECT_GT(std::stoll(json(".processes[0].lost_kernel_samples").at(0)), 1000);
  EXPECT_THAT(report("--width 200"), ContainsRegex("kernel samples, [0-9,]+ dropped"));
  EXPECT_THAT(folded("time")["main;work"], ::testing::Gt(1'400'000'000));
}

TEST_P(KernelSamplesOn, LinesAndInlinedFunctionsHaveTheirTimeInEveryView) {
  write("app.c", R"(static inline __attribute__((always_inline)) void tiny(void) {
  BURN_MS(60);
}
KEEP void work(void) {
  BURN_MS(180);
  tiny();
}
int main(void) { work(); }
)");
  ok(fmt::format(R"(callcap cc {} -g -include "$SOURCE/tests/programs/prelude.h" app.c -o app)",
                 GetParam()));
  record();
  ok("rm app");
  Counts lines;
  for (Record& row : table("--view source --focus work"))
    lines[row["line"]] += std::stoll(row["cpu"]);
  EXPECT_THAT(lines["5"], about_ms(180));
  EXPECT_THAT(lines["6"], about_ms(60));
  EXPECT_THAT(folded("cpu", "--inlined")["main;work;tiny"], about_ms(60));

  ok("callcap export rec --format pprof -o app.pb.gz");
  EXPECT_THAT(ok("go tool pprof -top -lines -sample_index=cpu app.pb.gz"),
              ContainsRegex("cum%\n[^\n]* work [^\n]*app.c:5[^\n]*\n[^\n]* tiny [^\n]*app.c:2"));
  ok("callcap export rec --format callgrind -o app.callgrind");
  EXPECT_THAT(ok("callgrind_annotate --auto=yes --show=cpu_ns app.callgrind"),
              ContainsRegex(R"(\([5-8][0-9]\.[0-9]+%\) +BURN_MS\(180\))"));
  ok(R"(callcap html rec --source && node "$SOURCE/tests/readers/page.js" lineTimes callcap.html)");
}

TEST_F(KernelSamples, CanBeTurnedOff) {
  build_c(kReader);
  record("--no-kernel-samples");
  EXPECT_THAT(report(), HasSubstr("no kernel samples"));
  EXPECT_THAT(cpu()["main;fill;read [libc]"], about_ms(200));
}

using RefusedSamples = Sandbox;

TEST_F(RefusedSamples, LeaveAllElseWorkingAndDoctorNamesTheRemedy) {
  write("refuse.c", R"(#include <errno.h>
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    int main(int count, char** words) {
      struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
          BPF_STMT(BPF_RET | BPF_K, ANSWER), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
      struct sock_fprog filter = {4, rules};
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
      return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) || execvp(words[1], words + 1);
    })");
  build_c(kReader);
  for (const char* answer : {"SECCOMP_RET_KILL_PROCESS", "SECCOMP_RET_ERRNO|EACCES"}) {
    ok(
        fmt::format("$CLANG '-DANSWER={}' refuse.c -o refuse && rm -rf rec && "
                    "./refuse callcap record -o rec -- ./app",
                    answer));
    EXPECT_THAT(report(), HasSubstr("no kernel samples"));
    EXPECT_THAT(folded("cpu")["main;think"], about_ms(100));
  }
  EXPECT_THAT(run("./refuse callcap doctor").out,
              ContainsRegex("limit samples .*(perf_event_paranoid|seccomp)"));
}

}  // namespace
}  // namespace callcap::test
