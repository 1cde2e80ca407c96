// Calls stand under their true callers after code without hooks has caught a jump or an exception.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class TrueCallers : public OnBothTargets {
 protected:
  // A library that runs callbacks and catches their errors, as an interpreter does.
  TrueCallers() {
    write("host.c", R"(#include <setjmp.h>
      static jmp_buf* handler;
      void host_error(void) { longjmp(*handler, 1); }
      void host_call(void (*callback)(void)) { callback(); __asm__ volatile(""); }
      __attribute__((noinline)) static void protect(void (*callback)(void)) {
        jmp_buf here, *outer = handler;
        handler = &here;
        if (!setjmp(here)) callback();
        handler = outer;
      }
      __attribute__((noinline)) static void deeper(void (*callback)(void), int levels) {
        volatile char room[200];
        room[0] = 0;
        levels == 0 ? protect(callback) : deeper(callback, levels - 1);
        room[1] = 0;
      }
      void host_run(void (*first)(void), void (*second)(void), int rounds) {
        for (int round = 0; round < rounds; round++) protect(first), deeper(second, round % 5);
      })");
  }

  void build(const std::string& source, const std::string& flags = "") const {
    ok(fmt::format("$CLANG {} -fPIC -shared host.c -o libhost.so", GetParam()));
    build_c(R"(void host_error(void), host_call(void (*)(void));
      void host_run(void (*)(void), void (*)(void), int);
      LEAF(render)
    )" + source,
            fmt::format("{} {} $PWD/libhost.so", GetParam(), flags));
  }

  void expect_in_every_mode(const Counts& expected) const {
    for (const char* mode : {"counts", "adaptive", "exact"}) {
      record(std::string("--mode ") + mode);
      EXPECT_EQ(calls(), expected) << mode;
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, TrueCallers, kBothTargets, name_target);

TEST_P(TrueCallers, AfterALongjmp) {
  for (const char* flags : {"", "-O0", "--callcap-lines", "-fno-asynchronous-unwind-tables -fPIC",
                            "-flto -fuse-ld=lld"}) {
    SCOPED_TRACE(flags);
    build(R"(KEEP void check(void) { host_error(); OPAQUE(); }
      KEEP void validate(void) { check(); OPAQUE(); }
      KEEP void serve(void) { host_run(validate, render, 2000); OPAQUE(); }
      int main(void) { serve(); render(); })",
          flags);
    expect_in_every_mode({{"main", 1},
                          {"main;render", 1},
                          {"main;serve", 1},
                          {"main;serve;render", 2000},
                          {"main;serve;validate", 2000},
                          {"main;serve;validate;check", 2000}});
  }
}

TEST_P(TrueCallers, WhenTheAbandonedFunctionCallsTheSameOneItself) {
  build(R"(KEEP void validate(void) { render(); host_call(render); host_error(); OPAQUE(); }
    int main(void) { host_run(validate, render, 2000); return 0; })");
  expect_in_every_mode({{"main", 1},
                        {"main;render", 2000},
                        {"main;validate", 2000},
                        {"main;validate;render", 4000}});
}

TEST_P(TrueCallers, WhenTheLibraryCatchesAtSeveralLevels) {
  build(R"(#include <callcap/scope.h>
    KEEP void inner(void) { host_error(); OPAQUE(); }
    KEEP void outer(void) { CALLCAP_SCOPE("nested"); host_run(inner, render, 2); host_error(); }
    int main(void) { host_run(outer, inner, 1000); return 0; })");
  expect_in_every_mode({{"main", 1},
                        {"main;inner", 1000},
                        {"main;outer", 1000},
                        {"main;outer;nested", 1000},
                        {"main;outer;nested;inner", 2000},
                        {"main;outer;nested;render", 2000}});
}

TEST_P(TrueCallers, WhenNoFunctionAboveHasHooks) {
  build(R"(KEEP void validate(void) { host_error(); OPAQUE(); }
    UNHOOKED void* serve(void* unused) { host_run(validate, render, 1000); return unused; }
    UNHOOKED int main(void) { serve(0); run_thread(serve, 0); })");
  expect_in_every_mode({{"render", 2000}, {"validate", 2000}});
}

TEST_P(TrueCallers, AfterAnExceptionThatPassedThroughC) {
  write("catcher.cpp", R"(extern "C" void fail() { throw 1; }
    extern "C" void run_both(void (*first)(), void (*second)()) {
      for (int round = 0; round < 1000; ++round) try { first(); } catch (int) { second(); }
    })");
  ok(fmt::format("$CLANG {} -c catcher.cpp", GetParam()));
  for (const char* link : {"", "-static"}) {
    build_c(R"(void fail(void), run_both(void (*)(void), void (*)(void));
      LEAF(render)
      KEEP void validate(void) { fail(); OPAQUE(); }
      int main(void) { run_both(validate, render); return 0; })",
            fmt::format("{} {} catcher.o -lstdc++", GetParam(), link));
    expect_in_every_mode({{"main", 1}, {"main;render", 1000}, {"main;validate", 1000}});
  }
}

TEST_P(TrueCallers, OfHandlersAndOfCodeThatNoTableDescribesStayWhereTheyAre) {
  write("bare.c", "void bare(void (*callback)(void)) { callback(); __asm__ volatile(\"\"); }");
  ok(fmt::format("$CLANG {} -fno-asynchronous-unwind-tables -fno-unwind-tables -c bare.c",
                 GetParam()));
  build_c(R"(void bare(void (*)(void));
    LEAF(at_end) LEAF(inner)
    KEEP void handler(int number) { OPAQUE(); }
    KEEP void outer(void) { bare(inner); raise(SIGUSR1); OPAQUE(); }
    KEEP void leave(void) { exit(0); }
    int main(void) { signal(SIGUSR1, handler); atexit(at_end); REPEAT(10) bare(outer); leave(); })",
          GetParam() + std::string(" bare.o"));
  expect_in_every_mode({{"main", 1},
                        {"main;leave", 1},
                        {"main;leave;at_end", 1},
                        {"main;outer", 10},
                        {"main;outer;handler", 10},
                        {"main;outer;inner", 10}});
}

TEST_P(TrueCallers, AHandlerIsNoFiber) {
  for (const char* link : {"", "-static"}) {
    build_c(R"(static char stack[65536];
      KEEP void handler(int number) { OPAQUE(); }
      KEEP void detailed(int number, siginfo_t* info, void* context) { OPAQUE(); }
      KEEP void* signal_self(void* unused) {
        sigaltstack(&(stack_t){stack, 0, sizeof stack}, 0);
        raise(SIGUSR1), raise(SIGUSR2);
        return unused;
      }
      int main(void) {
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, 0);
        sigaction(SIGUSR2, &(struct sigaction){.sa_sigaction = detailed, .sa_flags = SA_SIGINFO}, 0);
        signal_self(0), run_thread(signal_self, 0);
      })",
            fmt::format("{} {}", GetParam(), link));
    record("--prof calltrace");
    EXPECT_THAT(json(".trace | length, any(.fiber)"), ElementsAre("7", "false")) << link;
  }
}

}  // namespace
}  // namespace callcap::test
