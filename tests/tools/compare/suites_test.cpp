// Each test of GoogleTest and each Google Benchmark has a row, and a gate judges each row.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Suites : public Sandbox {
 protected:
  // The program gets the side's name in $SIDE.
  void record_side(const char* side, const std::string& arguments = "") const {
    ok(fmt::format("rm -rf {0} && SIDE={0} callcap record --mode counts -o {0} -- ./app {1}", side,
                   arguments));
  }

  [[nodiscard]] Counts work_of_rows(const char* side) const {
    ok(fmt::format("rm -rf rec && cp -r {} rec", side));
    Counts work;
    for (Record& row : table("--view tests")) work[row["name"]] = std::stoll(row["work"]);
    return work;
  }

  [[nodiscard]] Result judge(const char* side, const char* rule = "work > +10%") const {
    return run(fmt::format("callcap diff old {} --width 200 --fail-on '{}'", side, rule));
  }
};

constexpr const char* kRounds = R"(
  static bool is(const char* side) { return strcmp(getenv("SIDE"), side) == 0; }
  KEEP void loop(long rounds) { REPEAT(rounds) OPAQUE(); }
)";

TEST_F(Suites, EachOfThousandsOfTestsHasItsThreadsWorkAndIsJudged) {
  build_cxx(std::string("#include <callcap/gtest.h>\n") + kRounds + R"(
    // The first test starts it, and it serves both.
    int orders[2], answers[2];
    void* serve(void*) {
      for (long rounds = 0; read(orders[0], &rounds, sizeof rounds) > 0;) { loop(rounds); CHECK(write(answers[1], "", 1) == 1); }
      return 0;
    }
    void order(long rounds) {
      static pthread_t server;
      if (!server) CHECK(!pipe(orders) && !pipe(answers) && !pthread_create(&server, 0, serve, 0));
      CHECK(write(orders[1], &rounds, sizeof rounds) > 0 && read(answers[0], &rounds, 1) == 1);
    }
    TEST(Pool, First) { order(1000000); }
    TEST(Pool, Second) { order(is("slow") ? 6000000 : 3000000); }
    TEST(Pool, Added) { loop(9000000); }
    TEST(Pool, Removed) { loop(5); }
    struct Many : testing::TestWithParam<int> { static void SetUpTestSuite() { loop(20000000); } };
    TEST_P(Many, Each) { loop(100 * GetParam()); }
    INSTANTIATE_TEST_SUITE_P(All, Many, testing::Range(0, 2000));)",
            "-O1 --callcap-lines -lgtest_main -lgtest -pthread");
  record_side("old", "--gtest_filter=-*Added");
  record_side("same", "--gtest_filter=-*Removed");
  record_side("slow", "--gtest_filter=-*Added");
  Counts work = work_of_rows("old");
  EXPECT_NEAR(static_cast<double>(work["Pool.Second"]) / work["Pool.First"], 3, 0.2);
  EXPECT_GT(work["All/Many.Each/1999"], 10 * work["All/Many.Each/100"]);
  EXPECT_GT(work["All/Many.(set-up)"], work["Pool.Second"]);

  for (const char* rule : {"work > +10%", "work > +10% in *"}) {
    const Result same = judge("same", rule);
    EXPECT_EQ(same.status, 0) << same.out << same.err;
    EXPECT_THAT(same.out, AllOf(HasSubstr("new, and not judged: Pool.Added"),
                                HasSubstr("gone, and not judged: Pool.Removed")));
  }
  const Result slow = judge("slow");
  EXPECT_EQ(slow.status, 1) << "the whole suite has grown by under 2%";
  EXPECT_THAT(slow.out, AllOf(HasSubstr("%': Pool.Second, "), Not(HasSubstr("%': Pool.First"))));
}

TEST_F(Suites, NoRegressionHidesBehindASkipAFailureOrAnotherProgram) {
  build_cxx(kRounds + std::string(R"(int main() { loop(is("slow") ? 2000000 : 1000000); })"),
            "-O1 --callcap-lines");
  ok("mv app other");
  build_cxx(std::string("#include <callcap/gtest.h>\n") + kRounds + R"(
    TEST(One, Steady) { loop(1000); ASSERT_FALSE(is("broken")); }
    TEST(One, Optional) { if (is("skips")) GTEST_SKIP(); loop(1000); })",
            "-O1 --callcap-lines -lgtest_main -lgtest -pthread");
  ok(R"(for side in old slow skips broken; do
    SIDE=$side callcap record --mode counts -o $side -- sh -c './other && ./app'; done; true)");
  EXPECT_EQ(judge("slow").status, 1);
  EXPECT_THAT(judge("skips").out, HasSubstr("gone, and not judged: One.Optional"));
  EXPECT_EQ(run("callcap diff broken broken --fail-on 'work > +10%'").status, 2);
}

TEST_F(Suites, EachBenchmarkHasTheWorkOfOneIterationWithoutItsSetUp) {
  build_cxx(std::string("#include <callcap/benchmark.h>\n") + kRounds + R"(
    void inline_loop(benchmark::State& state) {
      REPEAT(is("same") ? 900000 : 300000) OPAQUE();
      const long rounds = state.range(0) * (is("slow") && state.range(0) == 100 ? 2 : 1);
      for (auto _ : state) REPEAT(rounds) OPAQUE();
    }
    BENCHMARK(inline_loop)->Arg(100)->Arg(1000);
    void paused(benchmark::State& state) {
      while (state.KeepRunning()) { state.PauseTiming(); loop(20000); state.ResumeTiming(); loop(1000); }
    }
    BENCHMARK(paused)->Threads(2);
    void shared(benchmark::State& state) { loop(500000); for (auto _ : state) loop(1000); }
    BENCHMARK(shared)->Threads(2);
    BENCHMARK_MAIN();)",
            "-O1 --callcap-lines -lbenchmark -pthread");
  record_side("old", "--benchmark_min_time=0.01");
  record_side("same", "--benchmark_min_time=0.03 --benchmark_repetitions=2");
  record_side("slow", "--benchmark_min_time=0.01");
  Counts work = work_of_rows("old");
  EXPECT_EQ(work.size(), 4);
  const auto usual = static_cast<double>(work["inline_loop/1000"]);
  EXPECT_NEAR(usual / work["inline_loop/100"], 10, 1);
  for (const char* row : {"paused/threads:2", "shared/threads:2"})
    EXPECT_NEAR(work[row] / usual, 1, 0.1) << row;

  EXPECT_EQ(judge("same", "work > +2%").status, 0) << judge("same", "work > +2%").out;
  EXPECT_EQ(judge("same", "work < -2%").status, 0);
  EXPECT_THAT(judge("slow").out,
              AllOf(ContainsRegex("%': inline_loop/100, [0-9]{3} -> [0-9]{3} work in each run"),
                    Not(HasSubstr("%': inline_loop/1000"))));
}

TEST_F(Suites, TheirHeadersNeedNoRuntimeWhenDisabled) {
  write("both.cpp", R"(#include <callcap/benchmark.h>
    #include <callcap/gtest.h>
    BENCHMARK_MAIN();)");
  ok(R"(c++ -DCALLCAP_DISABLE -Wall -Wextra -Werror -I"$SOURCE/runtime/include" both.cpp -lbenchmark -lgtest -pthread)");
}

}  // namespace
}  // namespace callcap::test
