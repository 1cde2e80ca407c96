// A recursion with too many paths: what stays exact, and what the samples of the stack supply.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

constexpr const char* kFoldRow = "[folded recursion]";

// The lines of grammar.c's own account that start with `kind`.
Counts own_account(const std::string& output, const std::string& kind) {
  std::string text;
  for (const std::string& line : split(output)) {
    if (line.starts_with(kind)) text += line.substr(kind.size() + 1) + '\n';
  }
  return parse_folded(text);
}

Counts by_caller_among_rules(const Counts& paths) {
  Counts sums;
  for (const auto& [path, count] : paths) {
    const Lines frames = split(path, ';');
    if (frames.size() > 1 && frames.back() != "token")
      sums[frames[frames.size() - 2] + ';' + frames.back()] += count;
  }
  return sums;
}

class Folding : public OnBothTargets {
 protected:
  Folding() { build_program("grammar.c", GetParam()); }

  [[nodiscard]] Counts totals(const std::string& options = "") const {
    Counts result;
    for (const Record& row : table("--view flat --all " + options))
      result[row.at("function")] = std::stoll(row.at("total_ns"));
    return result;
  }

  // As shares of `lasting`, since the program's own times have the hooks' cost in them.
  void expect_right_totals(const std::string& output) const {
    Counts truth = own_account(output, "time");
    Counts found = totals();
    for (const char* branch : {"heavy", "light"}) {
      EXPECT_NEAR(static_cast<double>(found[branch]) / static_cast<double>(found["lasting"]),
                  static_cast<double>(truth[branch]) / static_cast<double>(truth["lasting"]), 0.1)
          << branch;
    }
    EXPECT_GT(found["lasting"], found["main"] / 10 * 8);
    EXPECT_LE(found["lasting"], found["main"]);
  }
};
INSTANTIATE_TEST_SUITE_P(, Folding, kBothTargets, name_target);

TEST_P(Folding, CountsPerCallerAndPathsOutsideStayExactInEveryMode) {
  for (const char* mode : {"counts", "adaptive", "exact"}) {
    const Counts truth = own_account(record(fmt::format("--mode {}", mode), "60"), "calls");
    const Counts paths = calls();
    EXPECT_EQ(by_caller_among_rules(paths), truth) << mode;
    EXPECT_THAT(paths, IsSupersetOf(Counts{{"main", 1}, {"main;token", 1}, {"main;rule100", 1}}));
  }
}

TEST_P(Folding, EachRuleHasOneRowInTheFoldAndALongerRunAddsNone) {
  record("--mode counts", "20");
  const size_t paths = calls().size();
  EXPECT_LT(paths, 20'000);
  record("--mode counts", "200");
  EXPECT_LT(calls().size(), paths + 100);
  size_t rows = 0;
  for (const auto& [path, count] : calls()) {
    const Lines frames = split(path, ';');
    rows += frames.size() == 5 && frames[2] == kFoldRow && frames[3] == "rule150" &&
            frames[4] == "token";
  }
  EXPECT_EQ(rows, 1);
}

TEST_P(Folding, ARepeatableRunGivesTheSameTreeInModeCounts) {
  record("--mode counts", "20");
  const Counts first = calls();
  record("--mode counts", "20");
  EXPECT_EQ(calls(), first);
}

TEST_P(Folding, TheReportSaysWhereAndMarksTheTotalsThatLackSomething) {
  record("", "60");
  EXPECT_THAT(warnings(), Contains("folded"));
  const std::string tree = report("--view tree --all --depth 5 --width 200");
  EXPECT_THAT(tree, ContainsRegex("\n *~[^\n]* rule1[0-9]+ .folded."));
  EXPECT_THAT(tree, ContainsRegex("\n *[0-9][^\n]* [*] .- rule100\n"))
      << "the call that began the recursion has all of it";
}

TEST_P(Folding, SamplesOfTheStackCompleteTheTotals) { expect_right_totals(record("", "600")); }

TEST_P(Folding, TheyDoWithoutASamplerToo) {
  expect_right_totals(ok("CALLCAP_MODE=exact CALLCAP_OUTPUT=rec ./app 400"));
}

TEST_P(Folding, AHeavyBranchGetsAPathOfItsOwnBelowACallThatIsAlreadyOpen) {
  record("", "600");
  Counts paths = calls();
  const int64_t all = by_function(paths)["heavy"];
  int64_t apart = 0;
  for (const auto& [path, count] : paths)
    apart += path.starts_with("main;rule100;lasting;") && path.ends_with(";heavy") ? count : 0;
  EXPECT_GT(apart, all * 3 / 4);
  Counts self = by_function(folded("time"));
  EXPECT_LT(self["heavy"], self["token"] / 20) << "it has taken none of the fold's time along";
}

TEST_P(Folding, ARangeBetweenMarksHasItsOwnCallsAndTotals) {
  record("", "400 mark");
  const std::string range = "--between 1,2";
  Counts found = by_caller_among_rules(calls(range));
  EXPECT_EQ(found["rule102;heavy"], 200);
  EXPECT_EQ(found["heavy;rule100"], 6000);
  Counts times = totals(range);
  EXPECT_NEAR(static_cast<double>(times["heavy"]) / static_cast<double>(times["main"]), 0.75, 0.15);
}

TEST_P(Folding, ARangeOfTimesMarksTheTotalsThatItCannotComplete) {
  record("", "600");
  EXPECT_THAT(report("--between 0.1s,10s --view flat --all --width 200"),
              AllOf(HasSubstr("too low"), ContainsRegex("~[0-9.]+ .?s [^\n]* rule150")));
}

TEST_P(Folding, ThePageHasTheSameTotals) {
  record("", "100");
  Counts found = totals();
  ok(fmt::format(R"(callcap html rec && heavy={} lasting={} rule150={} \
                    node "$SOURCE/tests/readers/page.js" folded callcap.html)",
                 found["heavy"], found["lasting"], found["rule150"]));
}

TEST_P(Folding, AFunctionThatEndsInItsLongCallHasThatTime) {
  const Counts truth = own_account(record("", "200 sleep"), "time");
  EXPECT_GT(totals()["light"], truth.at("light") / 10 * 8);
}

TEST_P(Folding, TotalsAreMarkedWhereASignalHandlerHidesTheStack) {
  record("", "200 signal");
  EXPECT_THAT(report("--view flat --all"), ContainsRegex("~[0-9.]+ .?s +2 [^\n]* lasting"));
}

TEST_P(Folding, TheLongestCallIsNotCutToWhatItsRowHas) {
  const Counts truth = own_account(record("--time lasting", "200"), "time");
  for (const Record& row : table("--view flat --all")) {
    if (row.at("function") != "lasting") continue;
    EXPECT_GT(std::stoll(row.at("longest_ns")), truth.at("lasting") / 3);
    return;
  }
  FAIL() << "it has no row";
}

TEST_P(Folding, TheCallersViewNamesTheTrueCallers) {
  Counts truth = own_account(record("", "200"), "calls");
  const std::string callers = report("--view callers --focus rule150 --depth 2");
  EXPECT_THAT(callers, ContainsRegex(fmt::format(" {} [^\n]*rule107",
                                                 fmt::group_digits(truth["rule107;rule150"]))));
}

TEST_P(Folding, FiltersLeaveTheFoldItsCostAndAddNoFunctionBack) {
  record("--methods 'rule10*,main'", "200");
  EXPECT_THAT(totals(), Not(Contains(::testing::Key("rule150"))));
  record("", "200");
  Counts self = by_function(folded("time", "--only main"));
  EXPECT_GT(self[kFoldRow], 5 * self["main"]);
  EXPECT_THAT(report("--focus heavy"), HasSubstr("do not follow"));
}

TEST_P(Folding, WorkIsRepeatableAndTheGateJudgesNoIncompleteTotal) {
  build_program("grammar.c", GetParam() + std::string(" --callcap-lines"));
  record("", "100");
  const Counts first = folded("work");
  ok("mv rec old");
  record("", "100");
  EXPECT_EQ(folded("work"), first);
  const Result refused = run("callcap diff old rec --fail-on 'work > +10% in light'");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("folded recursion"));
  ok("callcap diff old rec --fail-on 'work > +10% in *' --fail-on 'work > +10% in main'");
  ok("mv rec new");
  record("", "200");
  EXPECT_EQ(run("callcap diff new rec --fail-on 'work > +10% in *'").status, 1);
}

// Its rules end in tail calls, or call each other through a function without hooks.
TEST_P(Folding, CallersStayExactAcrossAForkAndThroughCodeWithoutHooks) {
  const std::string source = R"(static long made[6][6];
    static unsigned chance = 1, is_child;
    static void (*const functions[6])(int);
    UNHOOKED static int draw(int caller) { chance = chance * 1664525 + 1013904223;
      return ++made[caller][(chance >> 8) % 6], (chance >> 8) % 6; }
    UNHOOKED KEEP static void via(int callee, int depth) { functions[callee](depth); OPAQUE(); }
    KEEP static void split(void) { pid_t child = fork();
      if (child == 0) is_child = 1, memset(made, 0, sizeof made); else expect_clean_exit(child); }
    #define STEP(n) KEEP static void f##n(int depth) { \
      if (depth == 0) { if (!is_child && chance % 20011 == 0) split(); return; } \
      FIRST(draw(n), depth - 1); functions[draw(n)](depth - 1); }
    STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5)
    static void (*const functions[6])(int) = {f0, f1, f2, f3, f4, f5};
    int main(void) { REPEAT(40) if (!is_child) f0(12);
      REPEAT(36) printf("f%ld;f%ld %ld\n", repetition / 6, repetition % 6, made[repetition / 6][repetition % 6]); })";
  for (const char* first : {"functions[callee](depth)", "via(callee, depth)"}) {
    build_c(fmt::format("#define FIRST(callee, depth) {}\n{}", first, source), GetParam());
    Counts truth;
    for (const std::string& line : split(record("--mode counts")))
      truth[split(line, ' ')[0]] += std::stoll(split(line, ' ')[1]);
    Counts found = by_caller_among_rules(calls());
    std::erase_if(found, [&](const auto& one) { return !truth.contains(one.first); });
    EXPECT_EQ(found, truth) << first;
    EXPECT_GT(by_function(calls())["split"], 2);
  }
}

TEST_P(Folding, APackedProcessKeepsItsTotals) {
  const std::string output = record("--max-size 4M", "600");
  ok("ls rec/*.archive");
  EXPECT_EQ(by_caller_among_rules(calls()), own_account(output, "calls"));
  expect_right_totals(output);
}

TEST_P(Folding, AKilledProcessKeepsItsTotals) {
  EXPECT_EQ(run("CALLCAP_OUTPUT=rec timeout -s KILL 1 ./app 1000000").status, 137);
  Counts times = totals();
  EXPECT_GT(times["heavy"], times["light"] * 3 / 2);
  EXPECT_GT(times["heavy"] + times["light"], times["main"] / 2);
}

}  // namespace
}  // namespace callcap::test
