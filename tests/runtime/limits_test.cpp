// What happens at and past each stated limit. bench/limits.py measures the cost of large runs.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Limits : public Sandbox {
 protected:
  [[nodiscard]] int64_t disk_kib() const { return std::stoll(ok("du -sk rec")); }
};

TEST_F(Limits, ARecordingStopsGrowingOnceItsPathsAreKnown) {
  ok(R"(callcap cc -O2 "$SOURCE/bench/workloads/calls.c" -o app)");
  record("--mode counts", "1");
  const int64_t small = disk_kib();
  record("--mode counts", "10");
  EXPECT_EQ(disk_kib(), small);
  EXPECT_EQ(by_function(calls())["leaf_a"], 20'000'000);
}

TEST_F(Limits, CountsPassThirtyTwoBits) {
  // A cell's count is set just short of the carry, since making four billion calls takes too long.
  for (const char* flags : {"-O2", "-O2 -m32"}) {
    build_c(R"(extern __thread unsigned** __callcap_cursor_v3;
      static unsigned long long skipped;
      KEEP void f(int skips) { if (skips) { skipped += 0xfffffff0U - **__callcap_cursor_v3; **__callcap_cursor_v3 = 0xfffffff0U; } }
      int main(int count, char** words) {
        REPEAT(1000) f(0);
        REPEAT(2) { f(1); REPEAT(1000) f(0); }
        f(1);
        REPEAT(atoi(words[1])) f(0);
        printf("%llu", skipped);
      })",
            flags);
    for (const int last : {15, 16, 17}) {
      const int64_t skipped = std::stoll(record("--mode counts", std::to_string(last)));
      EXPECT_EQ(calls()["main;f"], skipped + 3003 + last) << flags;
    }
  }
}

TEST_F(Limits, ManyThreadsStayWithinASmallBudget) {
  build_c(R"(LEAF(job)
    static pthread_barrier_t all;
    KEEP void* idle(void* unused) { pthread_barrier_wait(&all); return unused; }
    KEEP void* brief(void* unused) { job(); return unused; }
    int main(void) {
      static pthread_t threads[1000];
      pthread_barrier_init(&all, NULL, 1000);
      for (int i = 0; i < 1000; i++) CHECK(pthread_create(&threads[i], NULL, idle, NULL) == 0);
      for (int i = 0; i < 1000; i++) pthread_join(threads[i], NULL);
      REPEAT(10000) run_thread(brief, NULL);
    })");
  record("--budget 8M");
  EXPECT_EQ(calls(), (Counts{{"main", 1}, {"idle", 1000}, {"brief", 10000}, {"brief;job", 10000}}));
  EXPECT_THAT(report(), HasSubstr("11,001 threads"));
  EXPECT_THAT(warnings(), Not(Contains("limit-reached")));
}

constexpr const char* kForkingServer = R"(LEAF(serve)
  int main(void) {
    REPEAT(1000) {
      const pid_t child = fork();
      if (child == 0) { serve(); exit(0); }
      expect_clean_exit(child);
    }
  })";

TEST_F(Limits, AThousandChildrenAreAllRecorded) {
  build_c(kForkingServer);
  record();
  EXPECT_EQ(calls(), (Counts{{"main", 1}, {"main;serve", 1000}}));
}

TEST_F(Limits, ShortProcessesArePackedIntoASmallMaximumSize) {
  build_c(kForkingServer);
  record("--max-size 1M");
  EXPECT_LE(disk_kib(), 1024);
  EXPECT_EQ(calls(), (Counts{{"main", 1}, {"main;serve", 1000}}));
}

TEST_F(Limits, WithoutRecordChildrenPastTheMaximumSizeAreCounted) {
  build_c(kForkingServer);
  const Result result = run("CALLCAP_OUTPUT=rec CALLCAP_MAX_SIZE=1M ./app 2>&1 | grep -c warning");
  EXPECT_EQ(result.out, "1\n");
  EXPECT_LE(disk_kib(), 1024 + 32) << "the directory itself takes a little";
  const int64_t lost = 1000 - calls()["main;serve"];
  EXPECT_THAT(report("--width 200"),
              AllOf(HasSubstr(fmt::format("{} processes lost", lost)), HasSubstr("--max-size")));
}

TEST_F(Limits, ASpentBudgetKeepsCountsPerFunction) {
  build_program("growing.c");
  const int64_t steps = std::stoll(record("--budget 256K", "2 20000"));
  EXPECT_EQ(by_function(calls())["step"], steps);
  EXPECT_GT(calls()["[other paths];step"], 0);
  EXPECT_LE(disk_kib(), 256 + 64);
  EXPECT_THAT(report("--width 300"),
              ContainsRegex("calls under .other paths. and 0 lost.*--budget"));
}

TEST_F(Limits, CountsPerFunctionGoPastTheBudgetButNotPastTheDisk) {
  std::string source;
  std::string body;
  for (int index = 0; index < 2000; ++index) {
    source += fmt::format("LEAF(function_{})\n", index);
    body += fmt::format("function_{}();", index);
  }
  build_c(source + "int main(void) { REPEAT(3) {" + body + "} }", "-O0");
  record("--budget 64K");
  EXPECT_EQ(by_function(calls()).size(), 2001);
  EXPECT_EQ(by_function(calls())["function_1999"], 3);
  ok("rm -r rec; CALLCAP_OUTPUT=rec CALLCAP_MAX_SIZE=64K ./app");
  int64_t counted = 0;
  for (const auto& [function, count] : by_function(calls())) counted += count;
  const std::string lost = fmt::to_string(fmt::group_digits(6001 - counted));
  EXPECT_THAT(report("--width 300"), HasSubstr(" and " + lost + " lost"));
  EXPECT_LT(counted, 6001);
}

TEST_F(Limits, AFunctionThatDoesNotRecurKeepsItsTotalInsideARecursion) {
  build_c(R"(static void (*const functions[3])(int);
    KEEP static void small(void) { REPEAT(20) functions[repetition % 3](10); }
    KEEP static void large(void) { REPEAT(200) functions[repetition % 3](10); }
    #define STEP(n) KEEP static void f##n(int depth) { if (depth < 0) small(), large(); \
      if (depth > 0) REPEAT(2) functions[rand() % 3](depth - 1); OPAQUE(); }
    STEP(0) STEP(1) STEP(2)
    static void (*const functions[3])(int) = {f0, f1, f2};
    int main(int count, char** words) { functions[count - 1](-1); })");
  record("--mode counts");
  EXPECT_THAT(report(), HasSubstr("[folded recursion]"));
  int64_t under_small = 0;
  for (const auto& [path, count] : calls("--focus small")) under_small += count;
  EXPECT_EQ(under_small, 1 + 20 * 2047);
}

TEST_F(Limits, APathThatGetsHotAfterMemoryRanLowStillGetsItsCallees) {
  build_cxx(R"(LEAF(leaf)
    template <int Depth, int Side> KEEP void branch() { if constexpr (Depth > 0) branch<Depth - 1, 0>(), branch<Depth - 1, 1>(); OPAQUE(); }
    KEEP void inner() { REPEAT(100) leaf(); }
    KEEP void serve() { REPEAT(5000) inner(); }
    int main() { branch<15, 0>(); serve(); })");
  record("--mode counts --budget 2M");
  EXPECT_EQ(by_function(calls())["leaf"], 500'000);
  int64_t under_inner = 0;
  for (const auto& [path, count] : calls()) under_inner += path.ends_with("inner;leaf") ? count : 0;
  EXPECT_GT(under_inner, 490'000);
}

TEST_F(Limits, FunctionsThatCallEachOtherAtRandomStaySmallAndExact) {
  build_c(R"(static long made[6][6];
    static void (*const functions[6])(int);
    #define STEP(n) KEEP static void f##n(int depth) { if (depth < 12) REPEAT(2) { int next = rand() % 6; made[n][next]++; functions[next](depth + 1); } OPAQUE(); }
    STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5)
    static void (*const functions[6])(int) = {f0, f1, f2, f3, f4, f5};
    int main(void) {
      REPEAT(1200) functions[repetition % 6](1);
      REPEAT(36) printf("f%ld;f%ld %ld\n", repetition / 6, repetition % 6, made[repetition / 6][repetition % 6]);
    })");
  const Counts made = parse_folded(record("--mode counts"));
  Counts by_caller;
  for (const auto& [path, count] : calls()) {
    if (path.size() > std::string("main;f0").size())
      by_caller[path.substr(path.size() - 5)] += count;
  }
  EXPECT_EQ(by_caller, made);
  EXPECT_LE(disk_kib(), 4800);
  EXPECT_THAT(report(), HasSubstr("[folded recursion]"));
}

TEST_F(Limits, MarksPastTheLimitAreCounted) {
  build_c("int main(void) { REPEAT(100007) CHECK(MarkCAP(1) == MARK_OK); }");
  record();
  EXPECT_THAT(report("--view marks"), HasSubstr("7 marks lost"));
  EXPECT_EQ(ok("callcap report rec --view marks --table | wc -l"), "100001\n");
}

using Clean = Sandbox;

TEST_F(Clean, RemovesOnlyOldFinishedRecordings) {
  build_c(
      R"(int main(int argc, char** argv) { if (argc > 1) { fclose(fopen("ready", "w")); pause(); } })");
  write("callcap.out/mine/notes.txt", "keep");
  const std::string listing = ok(R"(
    CALLCAP_OUTPUT=callcap.out/live ./app wait &
    until [ -e ready ]; do sleep 0.01; done
    for name in old annotated newest; do sleep 0.02; CALLCAP_OUTPUT=callcap.out/$name ./app; done
    touch callcap.out/annotated/notes.txt; sleep 0.02; touch callcap.out/newest
    callcap clean --dry-run >/dev/null; ls callcap.out | xargs
    callcap clean >/dev/null; ls callcap.out | xargs
    callcap clean --all >/dev/null; ls callcap.out | xargs; ls callcap.out/annotated
    kill $!)");
  EXPECT_THAT(split(listing),
              ElementsAre("annotated live mine newest old", "annotated live mine newest",
                          "annotated live mine", "notes.txt"));
}

TEST_F(Limits, TracesGiveWayToPathsAndGrowWithTheirLimit) {
  build_c(R"(LEAF(work) LEAF(last)
    void* busy(void* unused) { REPEAT(150000) work(); return 0; }
    int main(int count, char** words) { REPEAT(atoi(words[1])) run_thread(busy, 0); last(); })");
  record("--prof calltrace --budget 4M", "20");
  EXPECT_EQ(calls(),
            (Counts{{"busy", 20}, {"busy;work", 3'000'000}, {"main", 1}, {"main;last", 1}}));
  record("--prof calltrace --trace-events 1000000", "1");
  EXPECT_EQ(ok("callcap report rec --view trace --table | grep -c work"), "150000\n");
}

TEST_F(Limits, MarksFromOutsideStayWithinTheMaximumSize) {
  build_cxx(
      R"(template <int Depth, int Side> KEEP void branch() { if constexpr (Depth > 0) branch<Depth - 1, 0>(), branch<Depth - 1, 1>(); OPAQUE(); }
    int main() { branch<11, 0>(); tell_and_await("ready", "go"); })");
  EXPECT_LE(std::stoi(ok(R"(callcap record -o rec --max-size 2M -- ./app & await_file ready
    for n in $(seq 30); do callcap ctl rec mark $n; done; touch go; wait; du -sk rec)")),
            2048);
  EXPECT_EQ(table("--view marks").size(), 30);
}

}  // namespace
}  // namespace callcap::test
