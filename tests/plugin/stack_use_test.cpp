// What fits on the stack without callcap fits with it.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class TailCalls : public OnBothTargets {
 protected:
  // On i386 only a call that passes its arguments on unchanged becomes a jump, and only without
  // PIC.
  [[nodiscard]] static std::string flags(const std::string& more = "") {
    return fmt::format("{} -fno-pic -no-pie {}", GetParam(), more);
  }

  // ./app prints how far the stack grew while its chain ran.
  void expect_flat_stack(const Counts& expected) const {
    for (const char* launcher :
         {"callcap record -o rec --", "callcap record -o rec --mode counts --",
          "CALLCAP_OUTPUT=rec", "callcap record -o rec --prof calltrace --"}) {
      SCOPED_TRACE(launcher);
      EXPECT_LT(std::stoi(ok(fmt::format("rm -rf rec; {} ./app", launcher))), 2048);
      EXPECT_THAT(by_function(calls()), IsSupersetOf(expected));
      EXPECT_EQ(calls().at("main;after"), 1);
    }
    EXPECT_LT(std::stoi(ok("CALLCAP_MODE=never ./app")), 2048);
  }

  static constexpr const char* kMeasure = R"(
    #ifdef __x86_64__
    #define STACK_POINTER "mov %%rsp, %0"
    #else
    #define STACK_POINTER "mov %%esp, %0"
    #endif
    extern char *highest, *lowest;
    extern long left;
    #define MEASURE() do { char* at; __asm__ volatile(STACK_POINTER : "=r"(at)); \
      if (at > highest) highest = at; if (!lowest || at < lowest) lowest = at; } while (0)
    #define MAIN(start) char *highest, *lowest; long left = 300000; LEAF(after) \
      int main(void) { start; after(); printf("%d", (int)(highest - lowest)); }
  )";
};
INSTANTIATE_TEST_SUITE_P(, TailCalls, kBothTargets, name_target);

TEST_P(TailCalls, DirectOnesTakeNoStack) {
  for (const char* more : {"", "--callcap-lines", "--callcap-params"}) {
    build_c(kMeasure + std::string(R"(KEEP int odd(void);
      KEEP int even(void) { MEASURE(); return left-- == 0 ? 1 : odd(); }
      KEEP int odd(void) { MEASURE(); return left-- == 0 ? 0 : even(); }
      MAIN(CHECK(even() == 1)))"),
            flags(more));
    expect_flat_stack({{"even", 150001}, {"odd", 150000}});
    EXPECT_EQ(calls().at("main;even"), 1);
  }
}

TEST_P(TailCalls, ThroughPointersTheyTakeNoStackAndKeepTheirCallers) {
  build_cxx(kMeasure + std::string(R"(
    extern void (*volatile next[3])();
    template <int N> KEEP void operation() { MEASURE(); if (--left > 0) next[N](); }
    void (*volatile next[3])() = {operation<1>, operation<2>, operation<0>};
    MAIN(operation<0>()))"),
            flags());
  expect_flat_stack({{"operation<0>", 100000}, {"operation<2>", 100000}});
  for (const auto& [path, count] : calls()) {
    if (path.ends_with("<2>")) {
      EXPECT_THAT(path, ::testing::EndsWith("operation<1>;operation<2>"));
    }
  }
}

TEST_P(TailCalls, AcrossFilesAndThroughCodeWithoutHooksTheyTakeNoStack) {
  write("pong.c", kMeasure + std::string(R"(void pass_on(void);
    void pong(void) { MEASURE(); if (--left > 0) pass_on(); })"));
  write("plain.c", "void ping(void); void pass_on(void) { ping(); }");
  ok(fmt::format("$CLANG {} -c plain.c", flags()));
  for (const char* more : {"", "-flto=thin -fuse-ld=lld"}) {
    build_c(kMeasure + std::string(R"(void pong(void);
      KEEP void ping(void) { MEASURE(); if (--left > 0) pong(); }
      MAIN(ping()))"),
            flags(std::string("pong.c plain.o ") + more));
    expect_flat_stack({{"ping", 150000}, {"pong", 150000}});
  }
}

TEST_P(TailCalls, ManyInAnyOrderTakeNoStackEvenWhenMemoryForPathsRunsOut) {
  build_cxx(kMeasure + std::string(R"(#include <utility>
    static unsigned state = 1;
    static void (*operations[128])();
    template <int N> KEEP void operation() {
      MEASURE();
      if (--left > 0) operations[(state = state * 1103515245 + 12345) >> 25]();
    }
    template <int... All> void fill(std::integer_sequence<int, All...>) { ((operations[All] = operation<All>), ...); }
    MAIN(fill(std::make_integer_sequence<int, 128>()); operation<0>()))"),
            flags());
  for (const char* options : {"", "--budget 64K"}) {
    EXPECT_LT(std::stoi(record(options)), 2048) << options;
    int64_t operations = 0;
    for (const auto& [name, count] : by_function(calls()))
      operations += name.starts_with("operation") ? count : 0;
    EXPECT_EQ(operations, 300000) << options;
  }
}

// `visit` ends in a call through a pointer, so `leaf_or_node` may leave either of its calls by a
// jump.
TEST_P(TailCalls, ACallerGoesOnUnderItsOwnName) {
  build_c(R"(static int depth;
    static void (*volatile child)(void);
    LEAF(between)
    KEEP void visit(void) { child(); between(); child(); }
    KEEP void leaf_or_node(void) { if (depth++ % 7 < 3 && depth < 5000) visit(); }
    int main(void) { child = leaf_or_node; REPEAT(2000) visit(); })",
          flags());
  for (const char* mode : {"counts", "exact"}) {
    record(std::string("--mode ") + mode);
    for (const auto& [path, count] : calls()) {
      if (path.ends_with("between")) {
        EXPECT_THAT(path, ::testing::EndsWith("visit;between"));
      }
    }
    EXPECT_EQ(by_function(calls()).at("between"), by_function(calls()).at("visit"));
  }
}

TEST_P(TailCalls, AShallowRecursionKeepsItsPercentiles) {
  build_c(R"(static int depth;
    static void (*volatile child)(void);
    KEEP void pair(void) { if (depth == 4) return; depth++; child(); depth--; if (depth++ < 3) child(); }
    int main(void) { child = pair; REPEAT(200) depth = 0, pair(); })",
          flags());
  record("--time pair");
  EXPECT_THAT(report("--view latency --focus pair"),
              AllOf(HasSubstr("p99"), Not(HasSubstr("lacks"))));
}

TEST_P(TailCalls, LinesAndTracesShowTheWholeChain) {
  build_c(R"(static volatile int left = 1000, sink;
    KEEP void pong(void);
    KEEP void ping(void) {
      sink = 1;
      if (--left > 0) pong();
    }
    KEEP void pong(void) { if (--left > 0) ping(); }
    int main(void) { ping(); return 0; })",
          flags("-g --callcap-lines"));
  record("--prof calltrace");
  for (const Record& line : table("--view source --focus ping")) {
    if (line.at("source").find("sink = 1") != std::string::npos) {
      EXPECT_EQ(line.at("count"), "500");
    }
  }
  EXPECT_THAT(json(R"(.trace | length, (map(.depth) | max), all(.returned))"),
              ElementsAre("1001", "1000", "true"));
}

class DeepRecursion : public OnBothTargets {
 protected:
  // Its frames take 16 bytes each without hooks.
  void build(const std::string& main) const {
    build_cxx(R"(#include <sys/resource.h>
      #include <thread>
      void* volatile nothing;
      KEEP void descend(long left) { if (left != 0) descend(left - 1), free(nothing); }
      void* fill(void* bytes) { descend((long)bytes / 16 * 9 / 10); return 0; }
    )" + main,
              GetParam());
  }

  void expect_it_to_fit() const {
    ok("ulimit -s 2048; CALLCAP_MODE=never ./app && ./app && callcap record -o rec -- ./app");
  }
};
INSTANTIATE_TEST_SUITE_P(, DeepRecursion, kBothTargets, name_target);

TEST_P(DeepRecursion, FitsOnTheMainStackWhoseLimitStaysAsItIs) {
  build(R"(int main() {
    rlimit limit;
    CHECK(getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur == 2 << 20);
    fill((void*)limit.rlim_cur);
  })");
  expect_it_to_fit();
}

TEST_P(DeepRecursion, FitsUnderALimitThatTheProgramHasRaised) {
  build(R"(int main() {
    const rlimit limit = {12 << 20, 12 << 20};
    CHECK(setrlimit(RLIMIT_STACK, &limit) == 0);
    pthread_attr_t own;
    size_t size = 0;
    pthread_getattr_np(pthread_self(), &own), pthread_attr_getstacksize(&own, &size);
    CHECK(size > 11 << 20);
    fill((void*)limit.rlim_cur);
  })");
  ok("ulimit -S -s 2048; callcap record -o rec -- ./app");
}

TEST_P(DeepRecursion, FitsInThreads) {
  build(R"(int main() {
    pthread_t thread;
    CHECK(pthread_create(&thread, 0, fill, (void*)(2 << 20)) == 0 && pthread_join(thread, 0) == 0);
    pthread_attr_t small;
    pthread_attr_init(&small), pthread_attr_setstacksize(&small, 256 << 10);
    CHECK(pthread_create(&thread, &small, fill, (void*)(256 << 10)) == 0 && pthread_join(thread, 0) == 0);
    if (sizeof(void*) == 8) std::thread(fill, (void*)(2 << 20)).join();
  })");
  expect_it_to_fit();
}

TEST_P(DeepRecursion, AProgramThatLimitsItsMemoryGetsTheStacksThatItAsksFor) {
  build(R"(void* check_size(void*) {
      pthread_attr_t own;
      size_t size = 0;
      pthread_getattr_np(pthread_self(), &own), pthread_attr_getstacksize(&own, &size);
      CHECK(size == 2 << 20);
      return 0;
    }
    int main() {
      pthread_t thread;
      CHECK(pthread_create(&thread, 0, check_size, 0) == 0 && pthread_join(thread, 0) == 0);
      const rlimit limit = {1 << 30, 1 << 30};
      return setrlimit(RLIMIT_AS, &limit);
    })");
  expect_it_to_fit();
}

}  // namespace
}  // namespace callcap::test
