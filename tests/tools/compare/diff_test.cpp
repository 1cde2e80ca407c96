// `callcap diff` and its rules.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Diff : public Sandbox {
 protected:
  Diff() {
    build_program("shop.c", "-O2 -g");
    ok("callcap record -o old -- ./app");
  }

  void plant_regression(const char* mode = "adaptive") {
    build_program("shop.c", "-O2 -g -DLINEAR_LOOKUP");
    record(fmt::format("--mode {}", mode));
  }

  [[nodiscard]] int gate(const std::string& rule) const {
    write("rule", rule);
    return run(R"sh(callcap diff old rec --fail-on "$(cat rule)")sh").status;
  }
};

TEST_F(Diff, ARebuildElsewhereWithMovedLinesChangesNoCount) {
  ok(R"(mkdir moved && cp "$SOURCE/tests/programs/prelude.h" moved &&
        (echo; echo; cat "$SOURCE/tests/programs/shop.c") > moved/renamed.c &&
        callcap cc -O2 moved/renamed.c -o other && callcap record -o rec -- ./other)");
  EXPECT_THAT(ok("callcap diff old rec --sort calls --fail-on 'calls > +0 in *' --fail-on 'calls < "
                 "-0 in *'"),
              AllOf(HasSubstr("calls 2,804 -> 2,804 (=)"), HasSubstr("no path changed")));
}

TEST_F(Diff, NamesTheFunctionThatGrewAndThePathThatCausedIt) {
  plant_regression();
  const Result result =
      run("callcap diff old rec --width 200 --fail-on 'calls > +5% min 10000 in *' | grep -v "
          "'^warning\\|^  "
          "[a-z-]'");
  EXPECT_EQ(result.status, 1);
  const Lines lines = split(result.out);
  EXPECT_THAT(lines.at(0), HasSubstr("calls 2,804 -> 42,804 (+1426.5%)"));
  EXPECT_THAT(lines.at(2), ContainsRegex("100 +100 += .* main > handle > store$"));
  EXPECT_THAT(lines.at(3), ContainsRegex("0 +40,000 +new .* `- next_row$"));
  EXPECT_EQ(lines.back(),
            "FAIL 'calls > +5% min 10000 in *': next_row, 0 -> 40,000 calls, under store");
  EXPECT_THAT(ok("callcap diff rec old"),
              AllOf(HasSubstr("gone"), HasSubstr("0 paths appeared and 1 went")));
  EXPECT_THAT(ok("callcap diff old rec --format markdown"), HasSubstr("| 0 | 40,000 | new |"));
  EXPECT_THAT(ok("callcap diff old rec --table"),
              ContainsRegex("\n0\t40000\t40000\t[^\n]*main;handle;store;next_row\n"));
  EXPECT_EQ(run("callcap diff old rec --hide next_row --fail-on 'calls > +0'").status, 0);
  EXPECT_EQ(run("(sleep 0.1; callcap diff old rec --fail-on 'calls > +0') | true").status, 1);
}

TEST_F(Diff, RulesFireExactlyWhenBroken) {
  plant_regression();
  const std::pair<const char*, int> cases[] = {{"calls > +39999", 1},
                                               {"calls > +40000", 0},
                                               {"calls > 42,803", 1},
                                               {"calls > 42804", 0},
                                               {"calls < 43k", 1},
                                               {"calls < -1%", 0},
                                               {"CALLS>+5 %  IN  next_row ", 1},
                                               {"calls > +1000000% in next*", 1},
                                               {"calls > +5% min 40001 in *", 0},
                                               {"calls > +0 in scan", 0},
                                               {"calls > +0 in handle;next_row", 1},
                                               {"calls > +0 in parse;*", 0},
                                               {"calls > 499 in store;scan", 1},
                                               {"calls > 500 in store ; scan", 0},
                                               {"total > 1ns in handle", 1},
                                               {"total > 100 S", 0},
                                               {"self > +100s in *", 0},
                                               {"calls > 1G", 0}};
  for (const auto& [rule, status] : cases) EXPECT_EQ(gate(rule), status) << rule;
}

TEST_F(Diff, AMalformedRulePointsAtTheFault) {
  const auto complaint = [&](const char* rule) {
    return refusal(fmt::format("callcap diff old old --fail-on '{}'", rule));
  };
  EXPECT_THAT(complaint("calls = 5"), HasSubstr("expected > or < at '= 5' (column 7)"));
  EXPECT_THAT(complaint("calls > lots"), HasSubstr("at 'lots'"));
  EXPECT_THAT(complaint("calls > 5%"), HasSubstr("+ or -"));
  EXPECT_THAT(complaint("total > 2 parsecs"), HasSubstr("at 'parsecs'"));
  EXPECT_THAT(complaint("calls > 1 min"), HasSubstr("at the end"));
  EXPECT_THAT(complaint("calls > 1,5"), HasSubstr("at '1,5'"));
  EXPECT_THAT(complaint(""), HasSubstr("expected"));
}

TEST_F(Diff, ARuleThatCannotBeJudgedExitsTwo) {
  plant_regression("counts");
  for (const char* rule : {"calls > 0 in nowhere", "calls > 0 in parse;store", "total > +1%",
                           "allocs > 0", "speed > 1", "calls > 2ms"}) {
    EXPECT_EQ(gate(rule), 2) << rule;
  }
  build_c("int main(void) { raise(SIGKILL); }", "-O0");
  EXPECT_EQ(run("rm -r rec; callcap record -o rec --mode counts -- ./app").status, 137);
  const Result result = run("callcap diff old rec --fail-on 'calls > +5%'");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("killed by SIGKILL"));
  EXPECT_THAT(result.out, AllOf(HasSubstr("modes differ"), HasSubstr("compilers differ")));
}

using Comparison = Sandbox;

TEST_F(Comparison, NamesWhereAChangeBeginsAndWhereItsWorkIs) {
  std::string source = "LEAF(f0)\n";
  for (int level = 1; level <= 12; ++level)
    source += fmt::format(
        "KEEP void a_rather_long_name_{0}(void) {{ REPEAT({2}) f{1}(); }} KEEP void f{0}(void) {{ "
        "a_rather_long_name_{0}(); OPAQUE(); }}\n",
        level, level - 1, level == 1 ? 5000 : 1);
  build_c(source +
          "KEEP void reindex(void) { f12(); OPAQUE(); } int main(int count, char** words) { f1(); "
          "if (count > 1) reindex(); }");
  ok("callcap record -o old --mode counts -- ./app && callcap record -o new --mode counts -- ./app "
     "more");
  EXPECT_THAT(ok("callcap diff old new | head -12"),
              AllOf(HasSubstr("reindex"), HasSubstr("f0\n")));
  EXPECT_THAT(split(ok("callcap diff old new --view flat")),
              Contains(ContainsRegex("5,000 +10,000 .* f0$")));
}

TEST_F(Comparison, OfSeveralRunsTellsNoiseFromChange) {
  build_c("LEAF(step) int main(int count, char** words) { REPEAT(atoi(words[1])) step(); }");
  ok("for n in 800 1000 1200 900 1150 1400 5000 5100 5200; do callcap record -o r$n --mode counts "
     "-- ./app $n; done");
  EXPECT_THAT(ok("callcap diff --old r800 r1000 r1200 --new r900 r1150 r1400"), HasSubstr("noise"));
  const Result result =
      run("callcap diff --old r800 r1000 r1200 --new r5000 r5100 r5200 --fail-on 'calls > +10%'");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, AllOf(HasSubstr("±"), Not(HasSubstr("noise)"))));
  EXPECT_EQ(
      run("callcap diff --old r800 r1000 r1200 --new r900 r1150 r1400 --fail-on 'calls > +10%'")
          .status,
      1)
      << "only a time is excused as noise";
  EXPECT_THAT(refusal("callcap diff --old r800 r1000"), HasSubstr("--new"));
}

TEST_F(Comparison, ItsHeaderHasEachSidesOwnCallsWhenAFunctionWasInlined) {
  for (const char* how : {"KEEP", "'inline __attribute__((always_inline))'"}) {
    build_c(R"(volatile int sink; static HOW void helper(int i) { sink += i; }
      KEEP void step(int i) { helper(i); sink++; } int main(void) { REPEAT(500) step(repetition); })",
            fmt::format("-O2 -g --callcap-lines -DHOW={}", how));
    ok("[ ! -e rec ] || mv rec old");
    record("--mode counts");
  }
  EXPECT_THAT(ok("callcap diff old rec"),
              AllOf(HasSubstr("calls 1,001 -> 501 "), HasSubstr("helper (into step)")));
}

}  // namespace
}  // namespace callcap::test
