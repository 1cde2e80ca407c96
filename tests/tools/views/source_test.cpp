// What reports and exports make of line counts.
#include "tests/support/lines.h"

namespace callcap::test {
namespace {

constexpr const char* kPrices = R"(volatile int sink;
template <class T> static inline __attribute__((always_inline)) void churn(T rounds) {
  for (T i = 0; i < rounds; i++) sink = sink + 1; //@template
}
KEEP void price(int items) {
  churn(items); //@inlined
}
KEEP void other() { sink = 1; }
void (*volatile pointer)() = other;
int main() {
  REPEAT(30) price(1000); //@thirty
  REPEAT(10) price(1000); //@ten
  REPEAT(7) sched_getcpu(); //@library
  pointer(); //@pointer
}
)";

class SourceView : public WithLines<Sandbox> {
 protected:
  SourceView() { write("src/app.cpp", kPrices); }

  void build_and_record(const std::string& flags = "--callcap-lines") const {
    ok(R"(callcap c++ -O1 -include "$SOURCE/tests/programs/prelude.h" src/app.cpp -o app )" +
       flags);
    record("--mode counts");
  }
};

TEST_F(SourceView, ShowsEachLineWithItsCalls) {
  build_and_record();
  const int64_t work = folded("work")["main;price"];
  EXPECT_GT(work, 40 * 1000 * 3);
  EXPECT_THAT(report("--view source --focus main"),
              AllOf(HasSubstr("main, app.cpp:10, 1 call"), ContainsRegex(" 11 +REPEAT.30. price"),
                    ContainsRegex(fmt::format("~{} [0-9. ]+ calls price 30 times",
                                              fmt::group_digits(work * 3 / 4))),
                    HasSubstr("calls sched_getcpu [no hooks] 7 times, work unknown"),
                    HasSubstr("calls other 1 time")));
  int64_t sum = 0;
  for (const Record& row : table("--view source --focus price")) sum += std::stoll(row.at("work"));
  EXPECT_EQ(sum, work);
  EXPECT_THAT(report("--view flat --all"), ContainsRegex(" 7 +[0-9. ]*- [^\n]*sched_getcpu"));
}

TEST_F(SourceView, CallersSplitByLine) {
  build_and_record();
  EXPECT_THAT(report("--view callers --focus price --call-sites"),
              AllOf(ContainsRegex(" 30 [^\n]*main at app.cpp:11"),
                    ContainsRegex(" 10 [^\n]*main at app.cpp:12")));
  EXPECT_THAT(refusal("callcap report rec --call-sites"), HasSubstr("add --view callers"));
}

TEST_F(SourceView, InlinedFunctionsGetFramesAndNoWorkIsLost) {
  build_and_record();
  const Counts plain = folded("work");
  Counts inlined = folded("work", "--inlined");
  EXPECT_GT(inlined["main;price;churn<int>"], plain.at("main;price") * 99 / 100);
  EXPECT_EQ(inlined["main;price;churn<int>"] + inlined["main;price"], plain.at("main;price"));
  EXPECT_EQ(calls("--inlined")["main;price;churn<int>"], 40);
  EXPECT_GE(tagged("--inlined --focus churn")["template"], 40000);
  EXPECT_THAT(report("--view source --focus churn"), HasSubstr("add --inlined"));
}

TEST_F(SourceView, SaysIfASourceIsMissingOrHasChangedAndFindsAMovedOne) {
  build_and_record();
  ok("mv src moved");
  EXPECT_THAT(report("--view source --focus main"),
              AllOf(HasSubstr("app.cpp is missing"), HasSubstr("--source-map"),
                    HasSubstr("calls price 30")));
  const std::string found = "--view source --focus main --source-map \"$PWD/src/ = moved\"";
  EXPECT_THAT(report(found), AllOf(HasSubstr("@thirty"), Not(HasSubstr("warning"))));
  ok("echo >> moved/app.cpp");
  EXPECT_THAT(report(found), HasSubstr("has changed since the build"));
  EXPECT_THAT(refusal("callcap report rec --source-map src"), HasSubstr("OLD=NEW"));
}

TEST_F(SourceView, ATableSumsUpManyMissingFiles) {
  std::string source;
  for (int file = 0; file < 9; ++file)
    source += fmt::format("#line 1 \"gone{0}.c\"\nLEAF(f{0})\n", file);
  build_c(source + "int main(void) { f0(), f1(), f2(), f3(), f4(), f5(), f6(), f7(), f8(); }",
          "-O1 --callcap-lines");
  record("--mode counts");
  EXPECT_THAT(split(ok("callcap report rec --view source --table 2>&1 >/dev/null | grep missing")),
              ElementsAre(HasSubstr("gone"), HasSubstr("gone"), HasSubstr("gone"),
                          HasSubstr("in all, 9 source files")));
}

TEST_F(SourceView, SaysHowToGetWhatTheBuildLacks) {
  build_and_record("-g");
  EXPECT_THAT(report("--view source --focus price"),
              AllOf(HasSubstr("price, app.cpp:5, 40 calls"), HasSubstr("--callcap-lines"),
                    Not(HasSubstr("with -g"))));
  build_and_record("");
  EXPECT_THAT(report("--view source"),
              AllOf(HasSubstr("build with -g"), HasSubstr("--callcap-lines")));
  for (const char* options : {"--inlined", "--sort work", "--view callers --call-sites"})
    EXPECT_THAT(refusal(fmt::format("callcap report rec {}", options)),
                HasSubstr("--callcap-lines"));
}

TEST_F(SourceView, LinesComeWithAnyWayOfBuildingAndOverrideNoDebugOption) {
  for (const char* flags : {"-g0", "-g -gdwarf-4", "-flto", "-fPIC", "--callcap-params"}) {
    build_and_record(fmt::format("--callcap-lines -fuse-ld=lld {}", flags));
    EXPECT_EQ(tagged()["pointer"], 1) << flags;
  }
  ok(R"($CLANG -xc++ -g -O1 -include "$SOURCE/tests/programs/prelude.h" src/app.cpp -o app )"
     "$(callcap flags --compile --link --callcap-lines) -lstdc++");
  record();
  EXPECT_EQ(tagged()["pointer"], 1);
  EXPECT_THAT(ok("readelf --debug-dump=info app"), HasSubstr("DW_TAG_variable"));
}

TEST_F(SourceView, ObjectsWithAndWithoutLinesMixAndTheReportSaysSo) {
  write("plain.c", "void plain(void) { for (volatile long i = 0; i < 100000000; i++); }");
  ok("callcap cc -O2 -c plain.c");
  build_c("void plain(void); int main(void) { plain(); }", "-O2 --callcap-lines plain.o");
  record();
  EXPECT_THAT(report(), ContainsRegex("(9[0-9]|100)% of the running time has no work"));
  EXPECT_EQ(table("--view flat").front().at("self_work"), "-");
  for (const char* mode : {"adaptive", "counts"}) {
    record(fmt::format("--mode {}", mode));
    const Result result = run("callcap diff rec rec --fail-on 'work > +10%'");
    EXPECT_EQ(result.status, 2) << mode;
    EXPECT_THAT(result.err, HasSubstr("build that code with --callcap-lines"));
  }
}

TEST_F(SourceView, CallgrindAnnotatesLinesAndCallSites) {
  build_and_record();
  const std::string text =
      ok("callcap export rec --format callgrind --metric work -o out && callgrind_annotate "
         "--auto=yes out 2>&1");
  EXPECT_THAT(text, Not(HasSubstr("WARNING")));
  EXPECT_THAT(
      text, ContainsRegex(fmt::format("{} [^\n]*@template",
                                      fmt::group_digits(tagged("--inlined", "work")["template"]))));
  EXPECT_THAT(text, AllOf(ContainsRegex("@thirty\n[^\n]*price .30x"),
                          ContainsRegex("@ten\n[^\n]*price .10x")));
  EXPECT_THAT(ok("callcap export rec --format callgrind --inlined -o out && callgrind_annotate "
                 "--auto=yes out"),
              ContainsRegex("@inlined\n[^\n]*churn .40x"));
}

TEST_F(SourceView, PprofListsLinesAndInlinedFrames) {
  build_and_record();
  ok("callcap export rec --format pprof --metric work -o app.pb.gz");
  const auto pprof = [&](const char* options) {
    return ok(fmt::format("HOME=$PWD go tool pprof {} app.pb.gz 2>&1", options));
  };
  const int64_t work = tagged("--inlined", "work")["template"];
  EXPECT_THAT(pprof("-list churn"),
              ContainsRegex(fmt::format("{0} +{0} +3:[^\n]*@template", work)));
  EXPECT_THAT(pprof("-list main"), ContainsRegex("[0-9]{6} +11:"));
  EXPECT_THAT(pprof("-top"), HasSubstr("churn (inline)"));
}

TEST_F(SourceView, SaysWhenItCannotTellWhetherAFileHasChanged) {
  write("app.c", "int main(void) { for (volatile int i = 0; i < 100; i++); }");
  ok("callcap cc -gdwarf-4 -ffile-prefix-map=$PWD=/nowhere --callcap-lines $PWD/app.c -o app");
  record();
  EXPECT_THAT(report("--view source --source-map /nowhere=$PWD"),
              ContainsRegex("warning: [^\n]*app.c"));
}

TEST_F(SourceView, InlinedNamesakesStayApartInPprof) {
  build_cxx(R"(volatile int sink;
    namespace net { inline void put(int n) { for (int i = 0; i < n; i++) sink = i; } }
    namespace disk { inline void put(int n) { for (int i = 0; i < n; i++) sink = 3 * i; } }
    int main(int count, char**) { net::put(1000 * count); disk::put(3000 * count); })",
            "-O2 -g --callcap-lines");
  record();
  EXPECT_THAT(ok("callcap export rec --format pprof --metric work -o out && HOME=$PWD go tool "
                 "pprof -top out"),
              AllOf(HasSubstr("net::put"), HasSubstr("disk::put")));
}

}  // namespace
}  // namespace callcap::test
