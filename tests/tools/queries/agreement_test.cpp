// Every view, export and event sees the same filtered tree.
#include "tests/support/sandbox.h"
#include "tools/load/question.h"

namespace callcap::test {
namespace {

using Agreement = Sandbox;

TEST_F(Agreement, AFocusThroughACallerHoldsInEveryView) {
  build_c(R"(LEAF(shared)
    KEEP void left(void) { REPEAT(2000) shared(); }
    KEEP void right(void) { REPEAT(3000) shared(); }
    int main(void) { left(), right(); })");
  record("--prof calltimes,calltrace --trace-events 20000 --time shared");
  const std::string focus = " --focus 'left;shared'";
  EXPECT_EQ(calls(focus), (Counts{{"shared", 2000}}));
  EXPECT_EQ(table("--view trace" + focus).size(), 2000);
  for (const char* view : {"tree", "flat", "latency", "threads", "callers"}) {
    const std::vector<Record> rows = table(fmt::format("--view {}{}", view, focus));
    EXPECT_THAT(rows,
                AllOf(Not(IsEmpty()), ::testing::Each(Contains(::testing::Pair("calls", "2000")))))
        << view;
  }
  EXPECT_EQ(table("--view callers" + focus).back().at("function_and_callers"), "shared;left;main");
  EXPECT_EQ(table("--view callers --hide left" + focus).back().at("function_and_callers"),
            "shared;main");
}

TEST_F(Agreement, StallsAndSlowCallsFollowTheFilters) {
  build_c(R"(KEEP void secret(int stalls) { if (stalls) usleep(100000); OPAQUE(); }
    static inline __attribute__((always_inline)) void between(int round) { secret(round == 990); }
    KEEP void x(int round) { between(round); OPAQUE(); }
    KEEP void y(void) { secret(0); OPAQUE(); }
    int main(void) { REPEAT(1000) x(repetition), y(); })",
          "-O2 -g --callcap-lines");
  record("--time x");
  const auto longest = [&](const std::string& options) {
    const std::vector<Record> stalls = table("--view stalls --min 90ms " + options);
    return stalls.empty() ? "none" : stalls[0].at("path") + " " + stalls[0].at("external_call");
  };
  EXPECT_EQ(longest(""), "main;x;secret usleep");
  EXPECT_EQ(longest("--hide secret"), "main;x usleep");
  EXPECT_THAT(report("--hide secret --hide x --width 200"),
              ContainsRegex("stall: a call under main waited [^(]* at "));
  EXPECT_EQ(longest("--hide usleep"), "main;x;secret ");
  EXPECT_EQ(longest("--collapse main"), "main ");
  EXPECT_EQ(longest("--focus 'x;secret'"), "secret usleep");
  EXPECT_EQ(longest("--focus 'y;secret'"), "none");
  EXPECT_EQ(longest("--inlined --focus between"), "between;secret usleep");
  EXPECT_THAT(report("--view latency --focus x"), HasSubstr("time in: usleep"));
  EXPECT_THAT(report("--view latency --focus x --hide usleep"), HasSubstr("time in: secret"));
  EXPECT_THAT(report("--view latency --focus x --hide secret --hide usleep"),
              HasSubstr("time in: its own code"));
  EXPECT_THAT(ok("callcap html rec rec -o -"), HasSubstr("time in: secret"));
}

TEST_F(Agreement, CallersAndCalleesCountARecursionOnce) {
  build_program("shop.c");
  record("--mode counts");
  const Query query = ask(directory() / "rec", {}, {});
  const auto calls_below = [&](const Totals& totals) {
    Counts counts;
    for (const FunctionTotal& one : totals)
      counts[query.names[one.function].brief] = static_cast<int64_t>(one.subtree.calls);
    return counts;
  };
  const auto value = static_cast<FunctionIndex>(
      std::ranges::find(query.names, "value", &FunctionNames::brief) - query.names.begin());
  const Metric calls(Metric::kCalls);
  EXPECT_EQ(query.tree().function(value).subtree.calls, 2000);
  EXPECT_EQ(calls_below(query.tree().callers_of(value, calls)),
            (Counts{{"parse", 2000}, {"value", 1800}}));
  EXPECT_EQ(calls_below(query.tree().callees_of(value, calls)),
            (Counts{{"scan", 1000}, {"value", 1800}}));
}

TEST_F(Agreement, CallsThatNobodyCountedAreUnknownEverywhere) {
  build_c("KEEP void nap(void) { usleep(30000); OPAQUE(); } int main(void) { REPEAT(3) nap(); }");
  record();
  ok("mv rec old");
  record();
  EXPECT_EQ(table("--view callers --focus usleep").at(0).at("calls"), "-");
  for (const char* view : {"tree", "flat"}) {
    EXPECT_THAT(
        split(ok(fmt::format("callcap diff old rec --library-rows --table --view {}", view))),
        Contains(ContainsRegex("^-\t-\t-\t.*usleep")))
        << view;
  }
}

TEST_F(Agreement, EachPhaseOfTheMarksIsWhatItsRangeReports) {
  build_c(R"(LEAF(a) LEAF(b)
    int main(void) { for (int mark = 1; mark <= 4; ++mark) { MarkCAP(mark); REPEAT(100 * mark) a(); REPEAT(250) b(); } })");
  record("--mode counts");
  const std::vector<Record> marks = table("--view marks");
  ASSERT_EQ(marks.size(), 4);
  for (int mark = 1; mark <= 4; ++mark) {
    EXPECT_EQ(marks[mark - 1].at("calls"), std::to_string(100 * mark + 250));
    const Record busiest = table(fmt::format("--view flat --between {},{}", mark,
                                             mark < 4 ? std::to_string(mark + 1) : "end"))
                               .at(0);
    EXPECT_THAT(marks[mark - 1].at("busiest"), ::testing::StartsWith(busiest.at("function") + " "));
  }
  EXPECT_EQ(table("--view marks --hide a").at(3).at("calls"), "250");
}

TEST_F(Agreement, AProcessThatAFocusEmptiesStillCountsAmongTheRanks) {
  build_c(
      "LEAF(solve) LEAF(idle) int main(void) { if (fork() == 0) idle(); else solve(), wait(0); }");
  record("--mode counts");
  const Record solve = table("--view ranks --focus solve").at(0);
  EXPECT_EQ(solve.at("smallest") + " " + solve.at("largest"), "0 1");
}

TEST(AbridgedTree, KeepsTheWayToALongCallAndCutsWhatIsSmall) {
  CallTree paths;
  paths.values(paths.child(CallTree::kRoot, 10)).ns = 1'000'000'000'000;
  Values& slow =
      paths.values(paths.descendant(CallTree::kRoot, std::vector<FunctionIndex>{11, 12, 13}));
  slow.ns = slow.longest_ns = 12'000'000;
  paths.values(paths.descendant(CallTree::kRoot, std::vector<FunctionIndex>{14, 15})).ns = 7;
  const Tree whole(paths);
  const Tree abridged = Tree::abridged(std::vector{&whole, &whole});
  EXPECT_TRUE(abridged.find(std::vector<FunctionIndex>{11, 12, 13}));
  const PathIndex small = abridged.find(std::vector<FunctionIndex>{14}).value();
  EXPECT_TRUE(abridged.is_cut(small));
  EXPECT_EQ(abridged.total(small).ns, 14);
  EXPECT_EQ(abridged.function(15).values.ns, 14);
}

}  // namespace
}  // namespace callcap::test
