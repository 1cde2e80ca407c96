// The filters, and the views of callers and threads.
#include <set>

#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

class Filters : public Sandbox {
 protected:
  Filters() {
    build_program("shop.c");
    record("--mode exact", "worker-1 worker-2");
  }

  [[nodiscard]] int64_t whole_time(const std::string& options) const {
    int64_t sum = 0;
    for (const auto& [path, ns] : folded("time", options)) sum += ns;
    return sum;
  }
};

TEST_F(Filters, FocusMergesOverCallers) {
  EXPECT_EQ(calls("--focus scan"), (Counts{{"scan", 1500}}));
  EXPECT_EQ(calls("--focus store --focus a"),
            (Counts{{"store", 100}, {"store;scan", 500}, {"a", 21}}));
  EXPECT_THAT(report("--focus scan"), HasSubstr("filters: --focus scan\n"));
}

TEST_F(Filters, LeavingFramesOutKeepsTheirTime) {
  EXPECT_EQ(
      calls("--thread main --only main --only 's*'"),
      (Counts{{"main", 1}, {"main;scan", 1000}, {"main;store", 100}, {"main;store;scan", 500}}));
  EXPECT_THAT(calls("--hide handle --hide '[pv]*'"),
              IsSupersetOf(Counts{{"main;scan", 1000}, {"main;store", 100}}));
  EXPECT_EQ(calls("--focus handle --collapse parse --collapse store"),
            (Counts{{"handle", 100}, {"handle;parse", 100}, {"handle;store", 100}}));
  EXPECT_EQ(calls("--depth 1"), (Counts{{"main", 1}, {"work", 2}}));
  EXPECT_THAT(calls("--min 500"), AllOf(Contains(::testing::Key("main;handle;store;scan")),
                                        Not(Contains(::testing::Key("work")))));
  for (const char* options :
       {"--hide main", "--only scan", "--collapse handle", "--depth 2", "--min 30%", "--limit 1"}) {
    EXPECT_EQ(whole_time(options), whole_time("")) << options;
  }
}

TEST_F(Filters, ThreadsAndProcessesGoByNameOrId) {
  EXPECT_EQ(calls("--thread 'worker-*'"), (Counts{{"work", 2}, {"work;a", 20}}));
  for (Record& thread : table("--view threads")) {
    EXPECT_EQ(thread["calls"], thread["name"] == "main" ? "2804" : "11");
    EXPECT_EQ(calls("--thread " + thread["tid"] + " --process " + thread["pid"]),
              calls("--process app --thread " + thread["name"]));
  }
  EXPECT_EQ(table("--view marks --thread worker-2").size(), 1);
}

TEST_F(Filters, APatternThatMatchesNothingSuggestsNames) {
  EXPECT_THAT(report("--focus prase"),
              HasSubstr("--focus prase matches nothing; did you mean 'parse'?"));
  EXPECT_THAT(report("--thread Worker"), HasSubstr("did you mean 'worker-1' or 'worker-2'?"));
  EXPECT_THAT(run("callcap export rec --format folded --hide zzzzzz").err,
              HasSubstr("matches nothing"));
}

TEST_F(Filters, CallersShowsWhoCallsHowOften) {
  record("--mode counts");
  EXPECT_EQ(report("--view callers --focus scan --hide value"),
            R"(app | exit 0 | 1 thread | counts | 2,804 calls
filters: --focus scan --hide value
calls      %  function, then its callers
1,500  100.0  scan
1,000   66.7  |- parse < handle < main
  500   33.3  `- store < handle < main
)");
  EXPECT_EQ(table("--view callers --focus store").at(1),
            (Record{{"calls", "100"}, {"function_and_callers", "store;handle"}}));
}

TEST_F(Filters, ColourIsOnlyForTerminalsThatWantIt) {
  const auto on_terminal = [&](const char* variables) {
    return ok(fmt::format("TERM=xterm NO_COLOR= {} script -qec 'callcap report rec' /dev/null",
                          variables));
  };
  EXPECT_THAT(on_terminal(""), HasSubstr("\033["));
  EXPECT_THAT(on_terminal("NO_COLOR=1"), Not(HasSubstr("\033[")));
  EXPECT_THAT(report(), Not(HasSubstr("\033[")));
}

TEST_F(Filters, AClosedPipeIsNoErrorButAFullDiskIs) {
  EXPECT_EQ(ok("(sleep 0.1; callcap report rec 2>&1) | true"), "");
  EXPECT_THAT(refusal("callcap export rec --format json -o /dev/full"), HasSubstr("No space"));
}

using Templates = Sandbox;

TEST_F(Templates, MergeIntoOneRow) {
  build_cxx(
      R"(namespace lib { template <class T> struct Box { KEEP static void put(T) { OPAQUE(); } }; }
    int main() { lib::Box<int>::put(1); REPEAT(2) lib::Box<char>::put(1); })");
  record("--mode counts");
  EXPECT_EQ(calls("--merge-templates"), (Counts{{"main", 1}, {"main;lib::Box::put", 3}}));
  EXPECT_EQ(calls("--merge-templates --focus Box::put"), (Counts{{"lib::Box::put", 3}}));
  EXPECT_EQ(calls("--focus 'Box<char>::put'"), (Counts{{"lib::Box<char>::put", 2}}));
}

TEST_F(Templates, ARealLibraryFitsTheScreenWithNamesThatWorkAsPatterns) {
  ok(R"(callcap c++ -O1 "$SOURCE/bench/workloads/json.cpp" -o app)");
  record();
  for (const std::string& line : split(report())) EXPECT_LE(line.size(), 100) << line;
  EXPECT_LE(split(report()).size(), 60);
  const Lines names =
      split(ok("callcap export rec --format json | jq -r '.functions[3:][].short_name'"));
  EXPECT_GT(names.size(), 50);
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), names.size());
  for (const std::string& name : names) {
    write("name", name);
    EXPECT_EQ(table(R"sh(--view flat --only "$(cat name)" --sort calls --min 1)sh").size(), 1)
        << name;
  }
}

}  // namespace
}  // namespace callcap::test
