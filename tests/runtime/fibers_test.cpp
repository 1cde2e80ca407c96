// Calls stay with their fiber, whatever switches the stacks.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Fibers : public OnBothTargets {
 protected:
  void build(const std::string& source, const std::string& flags = "") const {
    build_c("#include <callcap/scope.h>\n#include <own_fibers.h>\n" + source,
            fmt::format("{} {}", GetParam(), flags));
  }

  void expect_in_every_mode(const Counts& expected) const {
    for (const char* mode : {"counts", "adaptive", "exact"}) {
      record(std::string("--mode ") + mode);
      EXPECT_EQ(calls(), expected) << mode;
    }
  }
};
// Hooks test for a switch in a function that its source keeps. In others the runtime must find it.
INSTANTIATE_TEST_SUITE_P(Kept, Fibers, kBothTargets, name_target);
INSTANTIATE_TEST_SUITE_P(NotKept, Fibers,
                         ::testing::Values("-O2 -DKEEP= --callcap-keep=all",
                                           "-O2 -m32 -DKEEP= --callcap-keep=all"),
                         name_target);

// Every function calls `work` right after a switch, so a stale path would find a cell for it.
TEST_P(Fibers, ASwitchByAssemblyIsFollowed) {
  for (const char* flags : {"-DSWITCH=hop -DABOVE=0", "-DSWITCH=pointer -DABOVE=abort -O0",
                            "-DSWITCH=excluded -DABOVE=0 --callcap-lines -fPIC",
                            "-DSWITCH=pointer -DABOVE=0x5a5a5a5a"}) {
    SCOPED_TRACE(flags);
    build(R"(static void *home, *fibers[2];
      void (*volatile pointer)(void**, void*) = hop;
      UNHOOKED KEEP void excluded(void** save, void* to) { hop(save, to); }
      LEAF(work)
      KEEP void loop(int self) { for (;;) SWITCH(&fibers[self], home), work(); }
      KEEP void first(void) { loop(0); }
      KEEP void second(void) { loop(1); }
      int main(void) {
        fibers[0] = make_fiber(first, (void*)ABOVE), fibers[1] = make_fiber(second, (void*)ABOVE);
        REPEAT(3001) SWITCH(&home, fibers[0]), work(), SWITCH(&home, fibers[1]);
      })",
          flags);
    expect_in_every_mode({{"main", 1},
                          {"main;work", 3001},
                          {"main;first", 1},
                          {"main;first;loop", 1},
                          {"main;first;loop;work", 3000},
                          {"main;second", 1},
                          {"main;second;loop", 1},
                          {"main;second;loop;work", 3000}});
  }
}

TEST_P(Fibers, ThoseThatStartEachOtherDoNotNest) {
  build(R"(static void* ring[101];
    static int turn;
    LEAF(work)
    KEEP void pass(void) { const int own = turn; hop(&ring[own], ring[turn = (own + 1) % 101]); }
    KEEP void member(void) { for (;;) work(), pass(); }
    int main(void) {
      for (int index = 1; index < 101; index++) ring[index] = make_fiber(member, 0);
      REPEAT(5) pass();
    })");
  expect_in_every_mode({{"main", 1},
                        {"main;pass", 5},
                        {"main;pass;member", 100},
                        {"main;pass;member;pass", 500},
                        {"main;pass;member;work", 500}});
  EXPECT_EQ(std::ranges::count(warnings(), "unexpected-fibers") != 0,
            std::string_view(GetParam()).ends_with("all"));
}

TEST_P(Fibers, ASchedulerWithoutHooksCallsBackOnItsOwnPath) {
  write("scheduler.c", R"(#include <own_fibers.h>
    static void *home, *fibers[2];
    static int running;
    void wait_for_turn(void) { hop(&fibers[running], home); }
    void schedule(void (*first)(void), void (*second)(void), void (*idle)(void)) {
      fibers[0] = make_fiber(first, 0), fibers[1] = make_fiber(second, 0);
      for (int turn = 0; turn < 4000; turn++) {
        hop(&home, fibers[running = turn % 2]);
        if (running == 1) idle();
      }
    })");
  ok(fmt::format(R"($CLANG {} -I"$SOURCE/tests/programs" -c scheduler.c)",
                 std::string_view(GetParam()).substr(0, std::string_view(GetParam()).find(" -D"))));
  build_c(R"(void wait_for_turn(void), schedule(void (*)(void), void (*)(void), void (*)(void));
    LEAF(work)
    KEEP void first(void) { for (;;) work(), wait_for_turn(); }
    KEEP void second(void) { for (;;) work(), wait_for_turn(); }
    int main(void) { schedule(first, second, work); work(); })",
          GetParam() + std::string(" scheduler.o"));
  expect_in_every_mode({{"main", 1},
                        {"main;work", 2001},
                        {"main;first", 1},
                        {"main;first;work", 2000},
                        {"main;second", 1},
                        {"main;second;work", 2000}});
}

TEST_P(Fibers, AForkedChildFollowsThoseThatItMakes) {
  build(R"(static void *home, *away;
    LEAF(work)
    KEEP void fiber(void) { for (;;) work(), hop(&away, home); }
    int main(void) {
      const pid_t child = fork();
      if (child != 0) return expect_clean_exit(child), 0;
      away = make_fiber(fiber, 0);
      REPEAT(100) hop(&home, away), work();
    })");
  expect_in_every_mode(
      {{"main", 1}, {"main;work", 100}, {"main;fiber", 1}, {"main;fiber;work", 100}});
}

constexpr const char* kRequests = R"(static void *home, *fibers[2];
  LEAF(parse) LEAF(render)
  KEEP void request(int self) {
    CALLCAP_SCOPE("checkout");
    parse(), hop(&fibers[self], home), render();
  }
  KEEP void first(void) { for (;;) request(0); }
  KEEP void second(void) { for (;;) request(1); }
  int main(void) {
    fibers[0] = make_fiber(first, 0), fibers[1] = make_fiber(second, 0);
    REPEAT(21) hop(&home, fibers[0]), usleep(1000), hop(&home, fibers[1]);
  })";

TEST_P(Fibers, AScopeLastsAcrossASwitch) {
  build(kRequests);
  record();
  EXPECT_THAT(calls(), IsSupersetOf(Counts{{"main;first;request;checkout;render", 20},
                                           {"main;second;request;checkout;render", 20},
                                           {"main;second;request", 21}}));
  const Record scope = table("--view latency --focus checkout").at(0);
  EXPECT_GT(std::stoll(scope.at("p50")), 900'000);
}

TEST_P(Fibers, ATraceKeepsEachApart) {
  build(kRequests);
  const std::string shape = R"jq(.functions as $all | .trace | map(select(.returned)) |
    map("\($all[.function].name) at \(.depth) on \(.fiber // 0)") | group_by(.) | map("\(.[0]): \(length)")[])jq";
  record("--prof calltrace");
  EXPECT_THAT(json(shape),
              ElementsAre("main at 0 on 0: 1", "parse at 3 on 1: 21", "parse at 3 on 2: 21",
                          "render at 3 on 1: 20", "render at 3 on 2: 20", "request at 2 on 1: 20",
                          "request at 2 on 2: 20"));
  EXPECT_THAT(report("--view trace --all"), Not(HasSubstr("not seen")));
  EXPECT_THAT(split(ok(R"(callcap export rec --format chrome |
    jq -r '[.traceEvents[] | select(.name == "thread_name") | .args.name] | sort[]')")),
              ElementsAre("fiber 1", "fiber 2", "main"));

  record("--prof calltrace --trace-events 128");
  EXPECT_THAT(json(".trace | map(.fiber // 0) | unique | length"), ElementsAre("3"));
}

TEST_P(Fibers, ATraceFollowsOneToAnotherThread) {
  build(R"(static void *home, *away;
    KEEP void request(void) { hop(&away, home); OPAQUE(); }
    KEEP void fiber(void) { for (;;) request(); }
    KEEP void* run(void* unused) { hop(&home, away); return unused; }
    int main(void) { away = make_fiber(fiber, 0); REPEAT(4) run_thread(run, 0); })");
  record("--prof calltrace");
  EXPECT_THAT(json(R"(.functions as $all | .trace | map(select($all[.function].name == "request")) |
    map(.returned)[])"),
              ElementsAre("true", "true", "true", "false"));
}

using FiberLibraries = Sandbox;

TEST_F(FiberLibraries, CallsStayWithTheirFiberInBoostsLibraries) {
  build_program("boost_fibers.cpp",
                "-O2 --callcap-lines -lboost_fiber -lboost_context -lboost_coroutine");
  for (const char* mode : {"adaptive", "exact"}) {
    record(std::string("--mode ") + mode);
    Counts callers;
    for (const auto& [path, count] : calls()) {
      const Lines frames = split(path, ';');
      if (frames.back() == "step") callers[frames[frames.size() - 2]] += count;
    }
    EXPECT_EQ(callers, (Counts{{"main", 1},
                               {"in_context", 2},
                               {"switch_contexts", 3},
                               {"produce", 4},
                               {"consume", 4},
                               {"first_fiber", 5},
                               {"second_fiber", 7},
                               {"join_fibers", 2},
                               {"produce_the_old_way", 6},
                               {"consume_the_old_way", 6}}))
        << mode;
    EXPECT_THAT(report(), Not(ContainsRegex("fibers (moved|switched)")));
  }
}

TEST_F(FiberLibraries, AFiberStandsUnderTheCallThatFirstRanIt) {
  write("library.c", R"(#include <ucontext.h>
    void library_switch(ucontext_t* from, ucontext_t* to) { swapcontext(from, to); })");
  ok("$CLANG -c library.c");
  build_c(R"(#include <callcap/attributes.h>
    #include <ucontext.h>
    void library_switch(ucontext_t*, ucontext_t*);
    static ucontext_t home, away;
    static char stack[65536];
    LEAF(at_home) LEAF(in_fiber)
    CALLCAP_KEEP void yield(ucontext_t* from, ucontext_t* to) { library_switch(from, to); }
    KEEP void fiber(void) { for (;;) in_fiber(), yield(&away, &home); }
    int main(void) {
      getcontext(&away); away.uc_stack = (stack_t){stack, 0, sizeof stack}; makecontext(&away, fiber, 0);
      REPEAT(5) yield(&home, &away), at_home();
    })",
          "-O2 library.o");
  for (const char* mode : {"counts", "adaptive", "exact"}) {
    record(std::string("--mode ") + mode);
    EXPECT_EQ(calls(), (Counts{{"main", 1},
                               {"main;at_home", 5},
                               {"main;yield", 5},
                               {"main;yield;fiber", 1},
                               {"main;yield;fiber;in_fiber", 5},
                               {"main;yield;fiber;yield", 5}}))
        << mode;
  }
}

TEST_F(FiberLibraries, WorkIsNotTrustedOnceAFiberHasChangedThread) {
  const std::string source = R"(#include <pthread.h>
    #include <ucontext.h>
    static ucontext_t home, away;
    static char stack[65536];
    KEEP void fiber(void) { for (int nap = 0;; nap = 50000) usleep(nap), swapcontext(&away, &home); }
    KEEP void* run(void* unused) { swapcontext(&home, &away); return unused; }
    int main(void) {
      getcontext(&away); away.uc_stack = (stack_t){stack, 0, sizeof stack}; makecontext(&away, fiber, 0);
      pthread_t other;
      run(0), pthread_create(&other, 0, run, 0), pthread_join(other, 0);
    })";
  build_c(source, "-O2 --callcap-lines");
  record("--mode counts");
  EXPECT_THAT(warnings(), Contains("moved-fibers"));
  const Result gate = run("callcap diff rec rec --fail-on 'work > +10%'");
  EXPECT_EQ(gate.status, 2);
  EXPECT_THAT(gate.err, HasSubstr("judge calls"));
  ok("callcap diff rec rec --fail-on 'calls > +10%'");
  build_c(source);
  record();
  EXPECT_THAT(warnings(), Not(Contains("moved-fibers")));
  EXPECT_GT(by_function(folded("time", "--library-rows"))["usleep [libc]"], 25'000'000);
}

}  // namespace
}  // namespace callcap::test
