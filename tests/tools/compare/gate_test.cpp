// A rule on work passes refactorings, fails regressions, and says where they are.
#include "tests/support/sandbox.h"
#include "tools/model/prices.h"

namespace callcap::test {
namespace {

class Gate : public Sandbox {
 protected:
  void record_edit(int edit, const char* name, const char* flags = "-O2 --callcap-lines") const {
    build_program("ledger.cpp", fmt::format("{} -DEDIT={}", flags, edit));
    ok(fmt::format("rm -rf {0} && callcap record --mode counts -o {0} -- ./app", name));
  }

  // Of a source that tests NEW, built without and with it.
  [[nodiscard]] Result judge(const std::string& source, const char* rule,
                             const char* flags = "") const {
    for (const char* side : {"old", "new"}) {
      build_cxx(source,
                fmt::format("-std=c++17 -O2 --callcap-lines -DNEW={:d} {}", *side == 'n', flags));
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
  EXPECT_THAT(with("kept = getlogin()").out, HasSubstr("unknown: getlogin 5,000 (was 0)"));
}

constexpr const char* kLoop = R"(#include <fcntl.h>
  #include <math.h>
  #include <string>
  volatile double number = 1.5;
  char text[64];
  KEEP void loop(long rounds) { REPEAT(rounds) OPAQUE(); }
  )";

TEST_F(Gate, FailsNewLibraryCallsAndNamesThem) {
  for (const auto& [statement, call] : std::map<std::string, std::string>{
           {R"(snprintf(text, 64, "%ld", repetition))", "snprintf"},
           {R"(if (repetition % 10 == 0) close(open("/", O_RDONLY)))", "(open|close)"},
           {"if (repetition % 10 == 0) try { throw 1; } catch (int) {}", "__cxa_throw"},
           {"number = pow(number, 1.0001)", "pow"},
           {"static std::string* volatile kept; delete kept; kept = new std::string",
            "operator (new|delete)"}}) {
    const Result result =
        judge(std::string(kLoop) + "int main() { REPEAT(2000) { loop(100); if (NEW) { " +
                  statement + "; } } }",
              "work > +10%", "-ffast-math");
    EXPECT_EQ(result.status, 1) << statement;
    EXPECT_THAT(result.out, ContainsRegex("FAIL [^\n]*most in main at app.cpp:[0-9]+, in " + call));
  }
}

TEST_F(Gate, RefusesWhatMayHideInCodeWithoutWorkButNotOneCheapCall) {
  const std::string unseen = std::string(kLoop) + R"(
    KEEP UNHOOKED void excluded(long rounds) { REPEAT(rounds) OPAQUE(); }
    void (*volatile pointer)(long) = excluded;
    int main() { REPEAT(300) { loop(100000); )";
  for (const auto& [statement, status] :
       std::map<std::string, int>{{"excluded(NEW ? 1000000 : 10)", 2},
                                  {"if (NEW) pointer(1000000)", 2},
                                  {"excluded(50000); pointer(50000)", 0},
                                  {"if (NEW && repetition == 0) excluded(1)", 0}}) {
    const Result result = judge(unseen + statement + "; } }", "work > +10%");
    EXPECT_EQ(result.status, status) << statement << result.out << result.err;
    if (status == 2) {
      EXPECT_THAT(result.err, HasSubstr("most in main, which calls"));
    }
  }
  ok("rm -r old new; CALLCAP_OUTPUT=new ./app");
  build_cxx(unseen + "} }", "-O2 --callcap-lines");
  EXPECT_THAT(run("CALLCAP_OUTPUT=old ./app; callcap diff old new --fail-on 'work > +10%'").err,
              HasSubstr("under `callcap record`"));
}

TEST_F(Gate, ABaselineThatTheSamplerMissedStillBoundsWhatIsUnseen) {
  EXPECT_EQ(judge(R"(KEEP UNHOOKED void excluded() { REPEAT(NEW ? 500000000 : 1) OPAQUE(); }
    int main() { excluded(); })",
                  "work > +10%")
                .status,
            2);
  build_cxx(R"(KEEP UNHOOKED void excluded() { OPAQUE(); } int main() { excluded(); })",
            "-std=c++17 -O2 --callcap-lines");
  const Result result =
      run("rm -r old; CALLCAP_MODE=counts CALLCAP_OUTPUT=old ./app; callcap diff old new --fail-on "
          "'work > +10%'");
  EXPECT_THAT(result.err, HasSubstr("which calls excluded"));
}

TEST(Prices, AreOfGlibcsVariantsAndNotOfOtherLibrariesLookalikes) {
  EXPECT_GT(price_of("snprintf"), price_of("malloc"));
  EXPECT_EQ(price_of("__snprintf_chk"), price_of("snprintf"));
  EXPECT_EQ(price_of("open64"), price_of("open"));
  for (const char* symbol : {"cJSON_Print", "gzprintf", "isprime", "deflate", "lookaround"})
    EXPECT_EQ(price_of(symbol), 0) << symbol;
}

TEST_F(Gate, NoWorkIsInventedForBytesThatAreNotTouched) {
  for (const char* statement :
       {R"(REPEAT(2000) big.replace(repetition, 4, "****"))",
        "void* volatile table = calloc(1 << 26, 4)",
        "REPEAT(2000) number = memrchr(&big[0], 'a', big.size() - repetition) != 0"}) {
    EXPECT_EQ(judge(std::string(kLoop) + "int main() { std::string big(1000000, 'a'); " +
                        statement + "; loop(NEW ? 900000 : 300000); }",
                    "work > +10%")
                  .status,
              1)
        << statement;
  }
}

TEST_F(Gate, WorkThatIsSavedElsewhereExcusesNothing) {
  EXPECT_THAT(judge(std::string(kLoop) + R"(
      KEEP void load() { REPEAT(NEW ? 100 : 1000) loop(100); }
      KEEP void handle() { REPEAT(NEW ? 10 : 1) loop(100); OPAQUE(); }
      int main() { load(); REPEAT(100) handle(); })",
                    "work > +20% in *")
                  .out,
              HasSubstr("in *': handle, "));
}

TEST_F(Gate, ARuleFollowsItsFunctionOrIsRefused) {
  const std::string renamed = std::string(kLoop) + R"(
    #if NEW
    #define load_config load_settings
    #endif
    KEEP void load_config() { REPEAT(NEW ? 100000 : 10000) OPAQUE(); }
    int main() { load_config(); loop(9000000); })";
  EXPECT_THAT(judge(renamed, "work > +20% in load_config").err, HasSubstr("has no load_config"));
  EXPECT_EQ(run("callcap diff old new --fail-on 'work > +20% in load_*'").status, 1);
  EXPECT_EQ(judge(R"(
      #if NEW
      inline __attribute__((always_inline))
      #else
      KEEP
      #endif
      void checksum(long size) { REPEAT(size * (NEW ? 3 : 1)) OPAQUE(); }
      void (*volatile self_test)(long) = checksum;
      int main() { self_test(8); checksum(100000); })",
                  "work > +10% in checksum")
                .status,
            1);
}

TEST_F(Gate, ARuleMayNameALibraryFunction) {
  EXPECT_EQ(
      judge(std::string(kLoop) +
                R"(int main() { REPEAT(NEW ? 500 : 100) snprintf(text, 64, "%ld", repetition); })",
            "calls > +20% in snprintf")
          .status,
      1);
  EXPECT_THAT(run("callcap diff old new --fail-on 'work > +20% in snprintf'").err,
              HasSubstr("counts for its callers"));
}

TEST_F(Gate, AThreadThatWasNeverStartedIsRefusedUnlessAllWere) {
  const auto with = [&](const char* start) {
    return judge(fmt::format(R"({} void* helper(void* none) {{ loop(1000); return none; }}
      int main() {{ run_thread(helper, 0); {}(); loop(1000); run_thread(helper, 0); }})",
                             kLoop, start),
                 "work > +10%");
  };
  EXPECT_THAT(with("StartCAP").err, HasSubstr("StartCAPAll()"));
  EXPECT_EQ(run("callcap diff old new --thread main --fail-on 'work > +10%'").status, 0);
  EXPECT_EQ(with("StartCAPAll").status, 0);
}

TEST_F(Gate, WorkOfAnEarlierReleaseIsNotComparedWithTodays) {
  ok(R"(tar -xJf "$SOURCE/tests/recordings/version-2-full.tar.xz" 64-traced)");
  build_program("everything.cpp", "-O2 --callcap-lines");
  record();
  EXPECT_THAT(run("callcap diff 64-traced rec --fail-on 'work > +10%'").err,
              HasSubstr("record it again"));
}

TEST_F(Gate, ACommentFitsGitHubAndLinksNothing) {
  build_c(R"(#include <measure.h>
    int main(int count, char** words) {
      REPEAT(1500) {
        char name[99];
        sprintf(name, "ask @somebody about #12, the request of number %ld", repetition);
        Msr_Integer(Msr_Register(name), repetition * count);
      }
    })");
  const std::string comment =
      ok("callcap record -o old -- ./app && callcap record -o new -- ./app more && callcap diff "
         "old new --format markdown");
  EXPECT_LT(comment.size(), 65'536);
  EXPECT_THAT(comment, AllOf(HasSubstr("ask `@somebody` about `#12`,"), HasSubstr("see --all")));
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
        R"(export GIT_CONFIG_GLOBAL=$PWD/identity; cd project && (echo '#define EDIT {}'; cat "$SOURCE/tests/programs/ledger.cpp") > app.cpp &&
                              git commit -qam edit && "$SOURCE/examples/ci/compare-work" base ../comment.md)",
        edit));
  };
  write("project/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(app "
        "CXX)\ninclude(part/part.cmake)\nadd_executable(app app.cpp)\n");
  write("project/.gitattributes", "app.cpp export-ignore\n");
  write("part/part.cmake", "");
  write("identity",
        "[user]\nname = test\nemail = test@example.com\n[protocol \"file\"]\nallow = always\n");
  ok(R"(export GIT_CONFIG_GLOBAL=$PWD/identity
        (cd part && git init -q && git add . && git commit -qm part)
        cd project && cp "$SOURCE/tests/programs/ledger.cpp" app.cpp && git init -q &&
        git submodule -q add "$PWD/../part" && git add . && git commit -qm base && git tag base)");
  EXPECT_EQ(run_job(1).status, 0);
  EXPECT_THAT(read("comment.md"), ::testing::StartsWith("ok 'work"));
  EXPECT_EQ(run_job(10).status, 1);
  EXPECT_THAT(read("comment.md"),
              AllOf(::testing::StartsWith("**FAIL"), ContainsRegex("\\| ↳ app.cpp:[0-9]+ ran")));
  EXPECT_LT(split(read("comment.md")).size(), 16);
}

}  // namespace
}  // namespace callcap::test
