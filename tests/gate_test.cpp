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
