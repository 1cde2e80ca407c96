// Every function has a readable name of its own, in reports, exports and comparisons.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

using Names = Sandbox;

TEST_F(Names, LambdasAreNamedByWhereTheyAreWritten) {
  build_cxx(R"(#include <algorithm>
    #include <functional>
    #include <thread>
    KEEP std::function<void()> make_job() { return [] { REPEAT(9) OPAQUE(); }; }
    KEEP void spawn() { std::thread([] { REPEAT(9) OPAQUE(); usleep(100000); }).join(); }
    KEEP void order(int* all) { std::sort(all, all + 3, [](auto a, auto b) KEEP { OPAQUE(); return a < b; }); }
    int main() { int all[] = {3, 1, 2}; const auto job = make_job(); REPEAT(77) job(); spawn(); order(all); })",
            "-O2 -g");
  record();
  EXPECT_THAT(report("--view flat --all --width 300"),
              AllOf(ContainsRegex(" 77 [^\n]*make_job[^\n]*lambda"),
                    ContainsRegex("spawn[^\n]*lambda"), ContainsRegex("order[^\n]*lambda"),
                    HasSubstr("thread::join [libstdc++]"), Not(HasSubstr("_Z"))));
  EXPECT_THAT(ok("callcap export rec --format folded --metric calls"), Not(HasSubstr("_Z")));
}

TEST_F(Names, ALambdaThatIsAddedAboveOthersChangesNoneOfThem) {
  const auto record_with = [&](const char* added, const char* name) {
    build_cxx(fmt::format(R"(volatile int sink;
      int main() {{
        {}
        auto seldom = []() KEEP {{ sink = sink + 1; }};
        auto often = []() KEEP {{ sink = sink * 7 ^ 5; }};
        seldom(); REPEAT(5000) often();
      }})",
                          added),
              "-O2 -g");
    ok(fmt::format("callcap record -o {} --mode counts -- ./app", name));
  };
  record_with("", "old");
  record_with("[]() KEEP { sink = 0; }();\n", "new");
  EXPECT_EQ(run("callcap diff old new --literal --fail-on 'calls > +100 in *'").status, 0);
}

TEST_F(Names, NoTwoFunctionsOrScopesShareAFrame) {
  build_cxx(R"x(#include <callcap/scope.h>
    KEEP void put(int) { OPAQUE(); } KEEP void put(char) { OPAQUE(); }
    int main() { put(1); REPEAT(2) put('a'); { CALLCAP_SCOPE("GET /<a>"); } { CALLCAP_SCOPE("db::get(b)"); } })x");
  record("--mode counts");
  EXPECT_EQ(calls(), (Counts{{"main", 1},
                             {"main;put(int)", 1},
                             {"main;put(char)", 2},
                             {"main;GET /<a>", 1},
                             {"main;db::get(b)", 1}}));
  EXPECT_THAT(
      ok("callcap export rec --format pprof -o out && go tool pprof -top -nodefraction=0 out"),
      AllOf(HasSubstr("GET /<a>"), HasSubstr("db::get(b)"), HasSubstr("put(char)")));
}

TEST_F(Names, CallgrindListsAFunctionOnce) {
  build_c("LEAF(inner) KEEP void middle(void) { REPEAT(9) inner(); } int main(void) { middle(); }",
          "-O2 -g");
  record("--mode counts");
  EXPECT_EQ(ok("callcap export rec --format callgrind -o out && callgrind_annotate --inclusive=yes "
               "--threshold=100 --auto=no out | grep -c :middle"),
            "1\n");
}

TEST_F(Names, ThatDoubleWithEachLevelStaySmall) {
  build_cxx(
      R"(template <class A, class B> struct Pair { KEEP static void run() { OPAQUE(); A::run(); } };
    template <int N> struct Level { using Type = Pair<typename Level<N - 1>::Type, typename Level<N - 1>::Type>; };
    template <> struct Level<0> { struct Type { static void run() {} }; };
    int main() { Level<20>::Type::run(); })");
  record("--mode counts");
  EXPECT_EQ(calls().size(), 21);
  EXPECT_LT(report("--view flat --all --names full").size(), 200'000);
  EXPECT_LT(read("app").size(), 1'000'000);
}

TEST_F(Names, WorkOnOpenmpThreadsIsUnderTheFunctionWithTheLoop) {
  build_c(R"(LEAF(item)
    KEEP void sweep(void) {
      #pragma omp parallel for num_threads(3)
      for (int i = 0; i < 900; i++) item();
    }
    int main(void) { sweep(); })",
          "-O2 -fopenmp");
  record("--mode counts");
  EXPECT_EQ(by_function(calls("--focus sweep"))["item"], 900);
}

TEST_F(Names, NoCallerGetsTheOpenmpWorkOfAnother) {
  build_c(R"(LEAF(item)
    KEEP void sweep(int items) {
      #pragma omp parallel for num_threads(3) schedule(static)
      for (int i = 0; i < items; i++) item();
    }
    KEEP void often(void) { REPEAT(10) sweep(3); }
    KEEP void once(void) { sweep(900); OPAQUE(); }
    int main(void) { often(); once(); })",
          "-O2 -fopenmp");
  record("--mode counts");
  EXPECT_EQ(by_function(calls("--focus sweep"))["item"], 930);
  EXPECT_EQ(by_function(calls("--focus often"))["item"], 10);
  EXPECT_EQ(by_function(calls("--focus main"))["item"], 930);
  EXPECT_THAT(report("--view tree --all --focus main"), HasSubstr("[several callers]"));
}

}  // namespace
}  // namespace callcap::test
