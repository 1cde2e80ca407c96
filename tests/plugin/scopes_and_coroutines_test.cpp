// A coroutine is one function, and a scope holds all that happens between its two ends.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Coroutines : public Sandbox, public ::testing::WithParamInterface<const char*> {
 protected:
  void build(const std::string& source, const std::string& flags = "") const {
    build_cxx("#include <callcap/scope.h>\n#include <tasks.h>\n" + source,
              fmt::format(R"(-I"$SOURCE/tests/programs" {} {})", GetParam(), flags));
  }
};
INSTANTIATE_TEST_SUITE_P(, Coroutines,
                         ::testing::Values("-O0", "-O2", "-O2 -m32", "-O2 -flto=thin -fuse-ld=lld"),
                         [](const auto& test) { return std::to_string(test.index); });

TEST_P(Coroutines, OneHasOneRowAndOneListing) {
  build(R"(volatile int opened, closed;
    LEAF(finish)
    template <class T> Task transfer(T amount) {
      opened = amount;
      co_await Parking{};
      co_await Parking{};
      closed = amount;
      finish();
    }
    int main() { REPEAT(300) transfer(1), next_parked().resume(), next_parked().resume(); })",
        "-g --callcap-lines");
  for (const char* mode : {"counts", "adaptive"}) {
    record(std::string("--mode ") + mode);
    Lines rows;
    for (const Record& row : table("--view flat --all")) {
      if (row.at("function").starts_with("transfer")) rows.push_back(row.at("calls"));
    }
    EXPECT_THAT(rows, ElementsAre("300"));
    EXPECT_EQ(by_function(calls("--focus transfer")).at("finish"), 300);
    EXPECT_THAT(report("--view source --focus transfer"),
                ContainsRegex("\n *300 [^\n]* closed = amount"));
  }
}

TEST_P(Coroutines, ScopesHoldTheirBlocksAcrossSuspensionsAndThreads) {
  build(R"(LEAF(parse) LEAF(render) LEAF(reply) LEAF(between)
    struct Span {
      explicit Span(const char* name) { callcap_scope_begin(name); }
      ~Span() { callcap_scope_end(); }
    };
    Task serve() {
      CALLCAP_SCOPE("checkout");
      parse();
      { Span query("query"); co_await Parking{}; render(); }
      co_await Parking{};
      reply();
    }
    void* wake_all(void*) { REPEAT(20) next_parked().resume(), between(); return 0; }
    int main() { REPEAT(20) serve(); usleep(20000); wake_all(0); run_thread(wake_all, 0); })");
  for (const char* mode : {"counts", "exact", "adaptive"}) {
    record(std::string("--mode ") + mode);
    const Counts inside = by_function(calls("--focus checkout"));
    EXPECT_THAT(
        inside,
        IsSupersetOf(
            Counts{{"checkout", 20}, {"query", 20}, {"parse", 20}, {"render", 20}, {"reply", 20}}));
    EXPECT_FALSE(inside.contains("between"));
    EXPECT_FALSE(by_function(calls("--focus query")).contains("reply"));
  }
  const Record scope = table("--view latency --focus checkout").at(0);
  EXPECT_EQ(scope.at("calls"), "20");
  EXPECT_GT(std::stoll(scope.at("p50")), 18'000'000);
  EXPECT_GE(std::stoll(scope.at("longest")), std::stoll(scope.at("p50")));
}

TEST_P(Coroutines, AScopeEndsWithOneThatIsDestroyed) {
  build(R"(LEAF(release) LEAF(after)
    struct Resource { __attribute__((always_inline)) ~Resource() { release(); } };
    Task serve() { CALLCAP_SCOPE("checkout"); Resource held; co_await Parking{}; }
    int main() { REPEAT(5) serve(), next_parked().destroy(), after(); })");
  record();
  EXPECT_EQ(by_function(calls("--focus checkout")).at("release"), 5);
  EXPECT_EQ(calls().at("main;after"), 5);
}

ON_BOTH_TARGETS(Scopes);

TEST_P(Scopes, OneMayBeginInOneCallbackAndEndInAnother) {
  write("end.c", "#include <callcap/scope.h>\nvoid on_end(void) { callcap_scope_end(); }");
  build_c(R"(#include <callcap/scope.h>
    void on_end(void);
    LEAF(body)
    KEEP void on_start(const char* name) { callcap_scope_begin(name); OPAQUE(); }
    KEEP void tell(const char* name) { name ? on_start(name) : on_end(); OPAQUE(); }
    KEEP void test(const char* name) { tell(name); REPEAT(2000) body(); tell(0); body(); }
    int main(void) {
      REPEAT(2000) body();
      tell("Suite"); test("First"); test("Second"); test("First"); tell(0);
      body();
    })",
          GetParam() + std::string(" end.c"));
  for (const char* mode : {"counts", "adaptive", "exact"}) {
    record(std::string("--mode ") + mode);
    EXPECT_THAT(calls(), IsSupersetOf(Counts{{"main;body", 2001},
                                             {"main;Suite", 1},
                                             {"main;Suite;test;body", 3},
                                             {"main;Suite;test;First", 2},
                                             {"main;Suite;test;First;body", 4000},
                                             {"main;Suite;test;Second;body", 2000}}))
        << mode;
  }
}

TEST_P(Scopes, OneThatNothingEndsStopsWithItsFunction) {
  build_c(R"(#include <callcap/scope.h>
    LEAF(body)
    KEEP void handle(void) { callcap_scope_begin("request"); body(); }
    int main(void) { REPEAT(100) handle(), body(); })",
          GetParam());
  record();
  EXPECT_THAT(calls(), IsSupersetOf(Counts{{"main;body", 100}, {"main;handle;request;body", 100}}));
}

TEST_P(Scopes, OneLastsPastAnExceptionThatIsCaughtInIt) {
  build_cxx(R"(#include <callcap/scope.h>
    LEAF(body)
    KEEP void fail() { throw 1; }
    KEEP void handle() { CALLCAP_SCOPE("request"); try { fail(); } catch (int) {} body(); }
    int main() { REPEAT(10) handle(); })",
            GetParam());
  record();
  EXPECT_EQ(calls().at("main;handle;request;body"), 10);
}

}  // namespace
}  // namespace callcap::test
