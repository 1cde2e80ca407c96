// Processor time, percentiles and the timeline. Each is compared with what the program itself has
// measured, so that a busy machine changes nothing.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

using ::testing::Ge;
using ::testing::Le;

auto within_percent(int percent, int64_t truth) {
  return AllOf(Ge(truth - truth * percent / 100), Le(truth + truth * percent / 100));
}

int64_t sum_of(const Counts& counts) {
  int64_t sum = 0;
  for (const auto& [name, amount] : counts) sum += amount;
  return sum;
}

const std::string kBurn = R"(
  UNHOOKED static void burn_ms(int ms) {
    for (const long long end = now_ns(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000LL; now_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
      REPEAT(20000) OPAQUE();
  }
  #define CRUNCH(name, rounds) KEEP void name(void) { \
    unsigned x = 1; REPEAT(rounds) { x = x * x + 3; __asm__ volatile("" : "+r"(x)); } }
  )";

ON_BOTH_TARGETS(Cpu);

TEST_P(Cpu, OfEachThreadIsTheKernelsAlsoWhenEightShareOneProcessor) {
  build_c(kBurn + R"(
    KEEP void compute(int ms) { burn_ms(ms); }
    KEEP void* work(void* number) {
      char name[] = {'t', '0' + (long)number, 0};
      NameProfile(name, PROFILE_THREADLEVEL, PROFILE_CURRENTID);
      REPEAT(10) { compute(8 + (long)number); usleep(2000); }
      printf("%s %lld\n", name, now_ns(CLOCK_THREAD_CPUTIME_ID));
      return 0;
    }
    int main(void) {
      cpu_set_t one; CPU_ZERO(&one); CPU_SET(sched_getcpu(), &one); sched_setaffinity(0, sizeof one, &one);
      pthread_t threads[8];
      for (long i = 0; i < 8; i++) pthread_create(threads + i, 0, work, (void*)i);
      for (long i = 0; i < 8; i++) pthread_join(threads[i], 0);
    })",
          GetParam());
  const Counts used = parse_folded(record());
  ASSERT_EQ(used.size(), 8);
  for (const auto& [name, ns] : used)
    EXPECT_THAT(sum_of(folded("cpu", "--thread " + name)), within_percent(3, ns)) << name;
  EXPECT_THAT(report(), HasSubstr("queued for a processor"));
  EXPECT_THAT(report("--view threads"), AllOf(HasSubstr("user"), HasSubstr("system")));
}

using Times = Sandbox;

TEST_F(Times, IdleThreadsNeitherLeadTheReportNorDiluteTheHooksShare) {
  build_c(kBurn + R"(CRUNCH(step, 1)
    KEEP void* idle(void* unused) { pause(); return unused; }
    int main(void) { pthread_t thread; REPEAT(20) pthread_create(&thread, 0, idle, 0); REPEAT(100000000) step(); })");
  record();
  EXPECT_THAT(report(), AllOf(HasSubstr("self cpu"), ContainsRegex("Longest waits: [^,]* in pause"),
                              ContainsRegex("hooks about [1-9][0-9]")));
}

TEST_F(Times, AFunctionOnManyBriefPathsOrThreadsKeepsItsTime) {
  std::string source = kBurn + "CRUNCH(leaf, 300) KEEP void f0(void) { REPEAT(300) leaf(); }\n";
  for (int level = 1; level <= 11; ++level) {
    source += fmt::format(
        "KEEP void a{0}(void) {{ f{1}(); OPAQUE(); }} KEEP void f{0}(void) {{ a{0}(); f{1}(); "
        "OPAQUE(); }}\n",
        level, level - 1);
  }
  build_c(source + R"(KEEP void* request(void* unused) { REPEAT(3000) leaf(); return unused; }
                      int main(void) { f11(); REPEAT(200) run_thread(request, 0); })");
  record();
  for (const char* caller : {"f0", "request"}) {
    Counts time = by_function(folded("cpu", fmt::format("--focus {}", caller)));
    EXPECT_GT(time["leaf"], 3 * time[caller]) << caller;
  }
}

TEST_F(Times, FewSamplesAreMarkedInEveryViewAndManyAreNot) {
  build_c(kBurn +
          "CRUNCH(left, 100) CRUNCH(right, 100) int main(int count, char** words) { "
          "REPEAT(atoi(words[1])) left(), right(); }");
  record("--frequency 5", "500000");
  for (const char* view : {"overview", "tree", "flat", "callers --focus left"})
    EXPECT_THAT(report(fmt::format("--view {}", view)),
                AllOf(ContainsRegex("~[0-9]"), HasSubstr("~ marks")))
        << view;
  record("--frequency 2000", "4000000");
  // Its longest call may still be marked, where a busy machine has held one up.
  EXPECT_THAT(report("--view flat"), ContainsRegex("\n *[0-9][^~\n]* 4,000,000 [^\n]* left\n"));
}

TEST_F(Times, ARangeHasItsOwnLengthAndLongestCallAndNothingNegative) {
  build_c(R"(KEEP void query(int us) { if (us) usleep(us); OPAQUE(); }
    int main(void) {
      if (fork() == 0) return query(900000), 0;
      query(400000);
      const long long start = now_ns(CLOCK_MONOTONIC);
      MarkCAP(1); REPEAT(20) query(100); MarkCAP(2);
      printf("%lld\n", now_ns(CLOCK_MONOTONIC) - start);
      NameProfile("parent", PROFILE_PROCESSLEVEL, PROFILE_CURRENTID);
      wait(0);
    })");
  const int64_t length = std::stoll(record());
  const Lines longest =
      json(".trees[].paths[].longest_ns", "--between 1,2 --process parent --focus query");
  EXPECT_THAT(std::stoll(longest.at(0)), AllOf(Ge(100'000), Le(length)));
  for (const std::string& span : json(".processes[] | .end_ns - .start_ns", "--between 1,2"))
    EXPECT_LE(std::stoll(span), length);
  EXPECT_THAT(json(".trees[].paths[] | select(.self.wait < 0)", "--between 1,2"), IsEmpty());
}

using Stalls = Sandbox;

TEST_F(Stalls, AreBlamedOnTheirLongestPartInTheirOwnProcessAfterAWarmUp) {
  build_c(
      R"(KEEP void handle(int first_ms, int then_ms) { if (first_ms) poll(0, 0, first_ms); if (then_ms) usleep(then_ms * 1000); OPAQUE(); }
    int main(void) {
      if (fork() != 0) return wait(0) < 0;
      NameProfile("offspring", PROFILE_PROCESSLEVEL, PROFILE_CURRENTID);
      REPEAT(20) handle(0, 60);
      MarkCAP(1);
      REPEAT(3000000) handle(0, 0);
      handle(45, 5);
      REPEAT(3000000) handle(0, 0);
    })",
      "-O2 -include poll.h");
  record();
  EXPECT_THAT(report("--view stalls --between 1,end --width 200"),
              ContainsRegex("offspring [^\n]* waited [^\n]*handle in poll"));
}

TEST_F(Stalls, AreFoundDeepDownAndAfterManyLongCallsAtTheStart) {
  build_cxx(R"(template <int N> KEEP void start() { usleep(2500); OPAQUE(); }
    template <int From, int Count> void start_all() {
      if constexpr (Count == 1) start<From>(); else start_all<From, Count / 2>(), start_all<From + Count / 2, Count - Count / 2>(); }
    KEEP void step(int number) { if (number == 9000) usleep(100000); OPAQUE(); }
    template <int Depth> KEEP void descend() { if constexpr (Depth == 0) { REPEAT(10000) step(repetition); } else descend<Depth - 1>(); OPAQUE(); }
    int main() { start_all<0, 1100>(); descend<70>(); })");
  record();
  EXPECT_THAT(report("--view stalls"), HasSubstr("step in usleep"));
}

TEST_F(Stalls, BeingPreemptedIsNone) {
  build_c(kBurn + R"(CRUNCH(step, 500)
    UNHOOKED static void* rival(void* unused) { for (;;) OPAQUE(); }
    int main(void) {
      cpu_set_t one; CPU_ZERO(&one); CPU_SET(sched_getcpu(), &one); sched_setaffinity(0, sizeof one, &one);
      pthread_t thread; REPEAT(4) pthread_create(&thread, 0, rival, 0);
      REPEAT(300000) step();
    })");
  record();
  // It is preempted a hundred times. A virtual machine cannot see when its host does that.
  EXPECT_LT(table("--view stalls --min 8ms").size(), 5);
}

ON_BOTH_TARGETS(Percentiles);

TEST_P(Percentiles, MatchTheProgramsOwnStopwatch) {
  build_c(R"(#include <callcap/scope.h>
    enum { kCalls = 3000 };
    long long took[kCalls];
    UNHOOKED static int order(const void* a, const void* b) { return *(long long*)a < *(long long*)b ? -1 : 1; }
    LEAF(hot)
    KEEP void step(int i) {
      const long long start = now_ns(CLOCK_MONOTONIC);
      while (now_ns(CLOCK_MONOTONIC) - start < (i % 20 == 0 ? 900000 : i % 5 == 0 ? 200000 : 40000)) OPAQUE();
      took[i] = now_ns(CLOCK_MONOTONIC) - start;
    }
    int main(void) {
      for (int i = 0; i < kCalls; i++) { CALLCAP_SCOPE("route"); step(i); }
      REPEAT(100000) hot();
      qsort(took, kCalls, sizeof *took, order);
      printf("p50 %lld\np90 %lld\n", took[kCalls / 2], took[kCalls * 9 / 10]);
    })",
          GetParam());
  for (const char* options : {"--time step", "--mode exact --time 'st*'"}) {
    const Counts own = parse_folded(record(options));
    for (const char* function : {"step", "route"}) {
      const Record row = table(fmt::format("--view latency --focus {}", function)).at(0);
      for (const auto& [key, ns] : own)
        EXPECT_THAT(std::stoll(row.at(key)), within_percent(5, ns)) << function << key;
    }
  }
  record();
  EXPECT_THAT(refusal("callcap report rec --view latency --focus hot"), HasSubstr("--time hot"));
  EXPECT_EQ(run("callcap diff rec rec --fail-on 'p99 > 1s in hot'").status, 2);
  EXPECT_NE(run("callcap diff rec rec --fail-on 'longest > 100us in hot'").status, 0);
  EXPECT_EQ(run("callcap diff rec rec --fail-on 'p99 > 500us in route'").status, 1);
  EXPECT_EQ(run("callcap diff rec rec --fail-on 'p50 > 500us in route'").status, 0);
  record("--time hot");
  EXPECT_EQ(table("--view latency --focus hot").at(0)["calls"], "100000");
}

TEST_F(Times, TheServersSlowRouteIsNamed) {
  ok(R"(callcap cc -O2 "$SOURCE/examples/server.c" -o app)");
  const Lines words = split(record("--time handle"), ' ');
  const Record row = table("--view latency --focus handle").at(0);
  EXPECT_THAT(std::stoll(row.at("p50")), within_percent(10, std::stoll(words.at(4))));
  EXPECT_THAT(std::stoll(row.at("p99")), within_percent(10, std::stoll(words.at(7))));
  EXPECT_THAT(report("--view latency --focus handle --width 300"),
              ContainsRegex("slowest 1% [^\n]*render_report"));
  // It only computes, and equally long in each of its 2,000 calls.
  const int64_t usual = std::stoll(table("--view latency --focus render_report").at(0).at("p50"));
  EXPECT_THAT(by_function(folded("cpu"))["render_report"], within_percent(35, 2000 * usual));
}

class Burst : public Sandbox {
 protected:
  Burst() {
    build_c(kBurn + R"(KEEP void steady(void) { burn_ms(1); usleep(1000); }
      KEEP void burst(void) { burn_ms(200); }
      int main(void) { REPEAT(200) steady(); MarkCAP(1); burst(); MarkCAP(2); REPEAT(200) steady(); })");
    record();
  }
};

TEST_F(Burst, LeadsItsRangeOfTheTimeline) {
  const std::vector<Record> marks = table("--view marks");
  const std::string range =
      fmt::format("--between '{} ns, {}NS'", marks.at(0).at("at_ns"), marks.at(1).at("at_ns"));
  Counts time = by_function(folded("time", range));
  EXPECT_GT(time["burst"], 5 * time["steady"]);
  EXPECT_THAT(report(range), HasSubstr("no counts"));
  EXPECT_THAT(refusal("callcap report rec --between 500s,600s"), HasSubstr("lasted"));
  EXPECT_EQ(run("callcap diff rec rec --between 500s,600s --fail-on 'total > 1s'").status, 2);
  EXPECT_EQ(run("callcap diff rec rec --fail-on 'calls > 1' " + range).status, 2);
}

TEST_F(Burst, HasTheSameProcessorTimeOnItsTimelineAsInAll) {
  const auto cpu = [&](const char* range) {
    return std::stoll(json(".threads[0].cpu_ns", range).at(0));
  };
  EXPECT_THAT(cpu("--between 0s,end"), within_percent(10, cpu("")));
}

TEST_F(Burst, IsInTheExportsWithoutATrace) {
  ok("callcap export rec --format chrome -o chrome.json && callcap export rec --format speedscope "
     "-o speedscope.json");
  const std::string seen = ok(R"(node "$SOURCE/tests/readers/devtools.js" chrome.json | tee seen)");
  EXPECT_THAT(seen, HasSubstr("burst"));
  EXPECT_EQ(ok("grep -c ^call seen"),
            ok(R"(jq '[.traceEvents[] | select(.ph == "X")] | length' chrome.json)"));
  EXPECT_THAT(ok("jq -c '[.profiles[].type] | unique' speedscope.json"), HasSubstr("evented"));
  EXPECT_THAT(ok(R"(node "$SOURCE/tests/readers/speedscope.js" speedscope.json)"),
              HasSubstr("burst"));
}

TEST_F(Burst, IsFoundByDraggingOnThePage) {
  ok(R"(callcap html rec && node "$SOURCE/tests/readers/page.js" timeline callcap.html)");
}

}  // namespace
}  // namespace callcap::test
