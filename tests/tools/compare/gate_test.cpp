// A rule on work passes refactorings, fails regressions, and says where they are.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Gate : public Sandbox {
 protected:
  void record_edit(int edit, const char* name, const char* flags = "-O2 --callcap-lines") const {
    build_program("ledger.cpp", fmt::format("{} -DEDIT={}", flags, edit));
    ok(fmt::format("rm -rf {0} && callcap record --mode counts -o {0} -- ./app", name));
  }

  // Of a source that tests NEW, built without and with it.
  [[nodiscard]] Result judge(const std::string& source, const char* rule) const {
    for (const char* side : {"old", "new"}) {
      build_cxx(source, fmt::format("-std=c++17 -O2 --callcap-lines -DNEW={:d}", *side == 'n'));
      ok(fmt::format("rm -rf {0} && callcap record --mode counts -o {0} -- ./app", side));
    }
    return run(fmt::format("callcap diff old new --width 200 --fail-on '{}'", rule));
  }

  [[nodiscard]] std::string place_of(const char* code) const {
    return "ledger.cpp:" +
           split(ok(fmt::format(R"(grep -nF '{}' "$SOURCE/tests/programs/ledger.cpp")", code)), ':')
               .front();
  }
};

TEST_F(Gate, PassesRefactoringsAndNamesThem) {
  record_edit(0, "old");
  for (const auto& [edit, said] : std::map<int, const char*>{{1, "reconcile (was settle)"},
                                                             {2, "renamed or moved"},
                                                             {3, "checksum (from settle)"},
                                                             {4, "is_frozen (into settle)"}}) {
    record_edit(edit, "new");
    const Result result =
        run("callcap diff old new --fail-on 'work > +10%' --fail-on 'work > +10% in *' "
            "--fail-on 'calls > +0 in *' --fail-on 'work < -10% in settle'");
    EXPECT_EQ(result.status, 0) << result.out << result.err;
    EXPECT_THAT(result.out, HasSubstr(said));
  }
}

TEST_F(Gate, ARenamedFunctionIsRecognisedWithoutLinesToo) {
  record_edit(0, "old", "-O2");
  record_edit(1, "new", "-O2");
  EXPECT_THAT(ok("callcap diff old new --fail-on 'calls > +0 in *'"),
              HasSubstr("accrual (was interest)"));
  EXPECT_EQ(run("callcap diff old new --literal --fail-on 'calls > +0 in *'").status, 1);
}

TEST_F(Gate, FailsRegressionsAndNamesTheLine) {
  record_edit(0, "old");
  for (const auto& [edit, blamed] :
       std::map<int, std::string>{{10, "is_frozen at " + place_of("std::count")},
                                  {11, "settle at " + place_of("(balances).size")},
                                  {12, "settle at " + place_of("+ interest(")},
                                  {13, "audit at "}}) {
    record_edit(edit, "new");
    for (const char* rule : {"work > +10%", "work > +10% in *", "work > +10% in settle"}) {
      const Result result = run(fmt::format("callcap diff old new --fail-on '{}'", rule));
      EXPECT_EQ(result.status, 1) << edit << rule;
      EXPECT_THAT(result.out, HasSubstr("most in " + blamed));
      EXPECT_LT(split(result.out).size(), 45);
    }
  }
}

TEST_F(Gate, ExtractingShortLoopsCostsNothing) {
  const Result result = judge(R"(static char text[30001];
    #define SKIP while (*p == ' ') p++
    #define READ while (*p >= '0') *value = *value * 10 + *p++ - '0'
    static const char* skip(const char* p) { SKIP; return p; }
    static const char* read_number(const char* p, long* value) { READ; return p; }
    KEEP long sum(const char* p) {
      long total = 0;
      while (*p) {
        long number = 0, *value = &number;
    #if NEW
        p = read_number(skip(p), value);
    #else
        SKIP; READ;
    #endif
        total += number;
      }
      return total;
    }
    int main() { REPEAT(30000) text[repetition] = " 12"[repetition % 3]; REPEAT(20) printf("%ld", sum(text + repetition)); })",
                              "work > +10%");
  EXPECT_EQ(result.status, 0) << result.out;
  EXPECT_THAT(result.out, HasSubstr("read_number (from sum)"));
}

TEST_F(Gate, SeesBytesThatLibstdcxxMovesAndSaysWhatItCannotSee) {
  const auto with = [&](const std::string& statement) {
    return judge(R"(#include <string>
      void* volatile kept;
      int main() { std::string text, copy; REPEAT(5000) { text += 'x'; kept = &copy; if (NEW) { )" +
                     statement + "; } } }",
                 "work > +10%");
  };
  for (const char* statement :
       {"copy = text", "copy.insert(0, 1, 'x')", "free(kept = calloc(2, 8192))"})
    EXPECT_THAT(with(statement).out, ContainsRegex("FAIL [^\n]*[(][+][0-9]{3,}")) << statement;
  EXPECT_THAT(with("kept = getenv(\"HOME\")").out, HasSubstr("not counted: getenv 5,000 (was 0)"));
}

TEST_F(Gate, AMovedCallOrANewLambdaChangesNoFunction) {
  const std::string loop = "KEEP void loop(int rounds) { REPEAT(rounds) OPAQUE(); } LEAF(other)\n";
  for (const char* rest : {R"(KEEP void step() { if (NEW) loop(1000); REPEAT(100) other(); }
                              int main() { REPEAT(50) { if (!NEW) loop(1000); step(); } })",
                           R"(#define RUN(rounds) [] () KEEP { loop(rounds); OPAQUE(); }();
                              int main() {
                              #if !NEW
                                RUN(1)
                              #endif
                                RUN(900000) RUN(1000) RUN(50000) })"}) {
    const Result result = judge(loop + rest, "work > +10% in *");
    EXPECT_EQ(result.status, 0) << result.out;
  }
}

TEST_F(Gate, RefusesASideWithoutWorkAndWarnsOfOtherFlags) {
  record_edit(0, "old", "-O2");
  record_edit(0, "new");
  const Result result = run("callcap diff old new --fail-on 'work > +10%'");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, AllOf(HasSubstr("old: "), HasSubstr("build with --callcap-lines")));
  record_edit(0, "old", "-O3 --callcap-lines");
  EXPECT_THAT(ok("callcap diff old new"), HasSubstr("flags differ (-O3"));
}

TEST_F(Gate, TheExampleJobComparesABranchWithItsBase) {
  const auto run_job = [&](int edit) {
    return run(fmt::format(
        R"(cd project && (echo '#define EDIT {}'; cat "$SOURCE/tests/programs/ledger.cpp") > app.cpp &&
                              git commit -qam edit && "$SOURCE/examples/ci/compare-work" base ../comment.md)",
        edit));
  };
  write("project/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(app CXX)\nadd_executable(app app.cpp)\n");
  ok(R"(cd project && cp "$SOURCE/tests/programs/ledger.cpp" app.cpp && git init -q && git config user.name test &&
        git config user.email test@example.com && git add . && git commit -qm base && git tag base)");
  EXPECT_EQ(run_job(1).status, 0);
  EXPECT_THAT(read("comment.md"), ::testing::StartsWith("ok 'work"));
  EXPECT_EQ(run_job(10).status, 1);
  EXPECT_THAT(read("comment.md"),
              AllOf(::testing::StartsWith("**FAIL"), ContainsRegex("\\| ↳ app.cpp:[0-9]+ ran")));
  EXPECT_LT(split(read("comment.md")).size(), 16);
}

}  // namespace
}  // namespace callcap::test
