// The collectors that are about calls.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Trace : public OnBothTargets {
 protected:
  [[nodiscard]] Lines traced(const std::string& options = "") const {
    Lines lines;
    for (Record& row : table("--view trace " + options)) {
      lines.push_back(std::string(std::stoul(row["depth"]), ' ') +
                      row["function"].substr(0, row["function"].find('(')) + row["arguments"] +
                      (row["result"].empty() ? "" : "=" + row["result"]) +
                      (row["returned"] == "1" ? "" : "!"));
    }
    return lines;
  }
};
INSTANTIATE_TEST_SUITE_P(, Trace, kBothTargets, name_target);

TEST_P(Trace, KeepsTheLastMomentsBeforeACrash) {
  build_c(R"(#include <setjmp.h>
    static jmp_buf back;
    LEAF(old) LEAF(hidden)
    KEEP void down(int n) { if (n > 0) down(n - 1); OPAQUE(); }
    KEEP void jumps(void) { longjmp(back, 1); }
    KEEP void slow(void) { usleep(30000); }
    KEEP void dies(void) { raise(SIGKILL); }
    int main(void) { REPEAT(100000) old(); down(3); SuspendCAP(); hidden(); ResumeCAP(); if (!setjmp(back)) jumps(); slow(); dies(); })",
          GetParam());
  for (const char* mode : {"adaptive", "counts"}) {
    EXPECT_EQ(run(fmt::format("rm -rf rec; callcap record -o rec --mode {} --prof calltrace "
                              "--trace-events 16 -- ./app",
                              mode))
                  .status,
              137);
    EXPECT_THAT(traced(), ElementsAre("old", "old", "down", " down", "  down", "   down", "jumps!",
                                      "slow", "dies!"));
    EXPECT_THAT(traced("--min 29ms --hide dies"), Contains("slow"));
    EXPECT_THAT(report("--view trace"),
                AllOf(HasSubstr("199,997 oldest events"), HasSubstr("dies  [did not return]")));
    EXPECT_EQ(calls()["main;old"], 100000);
  }
}

TEST_P(Trace, ShowsArgumentsAndResults) {
  constexpr const char* kSource =
      R"(struct Big { long a[9]; }; struct Small { int a; }; volatile int sink;
    KEEP double mix(int count, unsigned big, float ratio, char* text, bool on) { sink = on + big + !text; return count * ratio; }
    KEEP static Big pass(Small small, long long wide, Big big) { big.a[0] = small.a + wide; sink = 1; return big; }
    int main() { sink = mix(-2, 4000000000U, 0.25f, (char*)0x10, true); sink = pass({1}, -5000000000, {}).a[0]; })";
  for (const char* level : {" -g -O0", " -g"}) {
    build_cxx(kSource, GetParam() + std::string(level) + " --callcap-params");
    record("--prof callparams");
    EXPECT_THAT(traced(),
                ElementsAre("main()=0",
                            " mix(count=-2, big=4000000000, ratio=0.25, text=0x10, on=true)=-0.5",
                            " pass(small={...}, wide=-5000000000, big={...})={...}"))
        << level;
  }
  build_cxx(kSource, GetParam() + std::string(" --callcap-params"));
  record("--prof callparams");
  EXPECT_THAT(traced(), Contains(" mix(-2, -294967296, 0.25, 0x10, true)=-0.5"));
  build_cxx(kSource, GetParam());
  record("--prof callparams");
  EXPECT_THAT(report("--view trace"), HasSubstr("--callcap-params"));
}

TEST_P(Trace, OpensInTheDevToolsEngine) {
  build_c(R"(#include <measure.h>
    KEEP void inner(void) { usleep(100); }
    KEEP void* work(void* unused) { inner(); return unused; }
    int main(void) { int id = Msr_Register("span"); Msr_Start(id); CommentMarkProfile(1, "go"); inner(); run_thread(work, 0); Msr_Stop(id); })",
          GetParam());
  record("--prof calltrace");
  EXPECT_THAT(
      split(ok(
          R"(callcap export rec --format chrome -o t.json && node "$SOURCE/tests/readers/devtools.js" t.json)")),
      IsSupersetOf({"thread main", "call main;inner", "thread work", "call work;inner", "mark go",
                    "measure span"}));
}

TEST_P(Trace, MethodsAndClassesChooseWhatIsRecorded) {
  build_cxx(
      R"(namespace app { struct Db { KEEP static void get() { OPAQUE(); } }; LEAF(helper) KEEP void serve() { helper(); Db::get(); } }
    KEEP void outer() { app::serve(); } int main() { outer(); })",
      GetParam());
  record("--prof calltrace --methods 'ma[h-j]?, none*' --classes Db");
  EXPECT_EQ(calls(), (Counts{{"main", 1}, {"main;app::Db::get", 1}}));
  EXPECT_THAT(traced(), ElementsAre("main", " app::Db::get"));
  EXPECT_THAT(report(),
              AllOf(HasSubstr("--methods 'none*' matches nothing"), Not(HasSubstr("--classes"))));
  record("--start-at serve --stop-at app::Db::get");
  EXPECT_EQ(calls(),
            (Counts{{"main;outer;app::serve", 1}, {"main;outer;app::serve;app::helper", 1}}));
}

TEST_P(Trace, AllOptionsWorkTogether) {
  build_c(
      "KEEP void busy(int n) { void* volatile p = malloc(n); spin_ms(100); } int main(void) { "
      "busy(9); }",
      GetParam() + std::string(" --callcap-params"));
  const Result result =
      run("callcap record -o rec --mode counts --frequency 500 --prof ' CallParams, gc ,heapdump,"
          "permethodalloc,perclassalloc,sample,verbose,table,calltimes' -- ./app");
  EXPECT_THAT(result.err, AllOf(HasSubstr("options 0x1fff"), HasSubstr("module "),
                                HasSubstr("thread "), HasSubstr("lost 0 calls")));
  EXPECT_GT(folded("samples")["main;busy"], 0);
  EXPECT_EQ(folded("live"), (Counts{{"main;busy", 9}}));
  EXPECT_THAT(report(), ::testing::StartsWith("threads\t"));
  EXPECT_THAT(traced(), Contains(" busy(9)"));

  EXPECT_THAT(refusal("callcap record --prof calltrace,bogus -- ./app"),
              HasSubstr("permethodalloc, perclassalloc"));
  EXPECT_THAT(refusal("callcap record --frequency 0 -- ./app"), HasSubstr("--frequency"));
  record();
  for (const auto& [view, option] : Record{{"trace", "calltrace"},
                                           {"types", "perclassalloc"},
                                           {"allocator", "gc"},
                                           {"heap", "heapdump"}}) {
    EXPECT_THAT(refusal("callcap report rec --view " + view), HasSubstr("--prof " + option));
  }
}

}  // namespace
}  // namespace callcap::test
