// callcap/api_stats.hpp.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

ON_BOTH_TARGETS(ApiStats);

constexpr const char* kProgram = R"(
  #include <callcap/api_stats.hpp>
  union Large { long long QuadPart; };
  static struct Early { Early() { gCmPerfStatistics.InsertApiCallRecord("early", 1.5f, 1, Large{2}); }
                        ~Early() { gCmPerfStatistics.InsertApiCallRecord("early", 1, 3, 4); } } early;
  int main() {
    CmPerfStatistics unused;
    CmPerfStatistics local;
    local.InsertApiCallRecord("Map<int, int>::\"find\"", 0.25f, 5000000, 5250000);
    local.InsertApiCallRecord(nullptr, 1, 0, 0);
    local.InsertPerfStatistic(nullptr);
    ApiCallRecord record{"only totals", 0, 0, 2};
    REPEAT(2) local.InsertPerfStatistic(&record);
  })";

TEST_P(ApiStats, WritesBothFiles) {
  build_cxx(kProgram, GetParam());
  constexpr const char* kTotals =
      R"(FunctionName                               Total Time(ms) Called Times
Map<int, int>::"find"                            0.250000            1
only totals                                      4.000000            2
early                                            2.500000            2
)";
  write("CmPerfStatistics.txt", "stale");
  EXPECT_EQ(ok("CALLCAP_MODE=never ./app && cat CmPerf*"), kTotals);
  ok("CM_RT_PERF_LOG=2 CALLCAP_OUTPUT=rec ./app");
  EXPECT_EQ(read("CmPerfStatistics.txt"), kTotals);
  EXPECT_EQ(read("CmPerfLog.csv"), R"(FunctionName,StartTime,EndTime,Duration
early,1,2,1.500000
"Map<int, int>::""find""",5000000,5250000,0.250000
early,3,4,1.000000
)");
  EXPECT_EQ(table("--view measures").at(0)["sum"], "2.5");
  EXPECT_THAT(split(run("CM_RT_PERF_LOG=3 ./app").err), ElementsAre(HasSubstr("CM_RT_PERF_LOG")));
  EXPECT_THAT(split(ok("rm CmPerf*; mkdir CmPerfStatistics.txt; ./app 2>&1")),
              ElementsAre(HasSubstr("cannot write")));
}

TEST_P(ApiStats, TimesScopesAndStartsEmptyAfterAFork) {
  build_cxx(R"(#include <callcap/api_stats.hpp>
    KEEP void fails() { INSERT_PROFILER_RECORD(); CALLCAP_API_SCOPE("inner"); usleep(2000); throw 1; }
    int main() {
      REPEAT(2) try { fails(); } catch (int) {}
      const pid_t child = fork();
      if (child == 0) { CALLCAP_API_SCOPE("in child"); } else expect_clean_exit(child);
    })",
            GetParam());
  record();
  EXPECT_THAT(read("CmPerfStatistics.txt"),
              ContainsRegex("\ninner +([4-9]|[0-9]{2,})\\.[0-9]{6} +2\nfails .* 2\n$"));
  EXPECT_THAT(split(ok("cat CmPerfStatistics.[0-9]*.txt")),
              ElementsAre(HasSubstr("FunctionName"), HasSubstr("in child")));
  EXPECT_EQ(calls(), (Counts{{"main", 1}, {"main;fails", 2}}));

  EXPECT_THAT(ok("readelf -n $(ldd app | awk '/libcallcap/ { print $3 }')"),
              AllOf(HasSubstr("Name: api_begin"), HasSubstr("Name: api_end")));
  const std::string under_gdb =
      "gdb -q -batch -nx -ex 'break main' -ex run -ex 'break -probe-stap callcap:api_begin' "
      "-ex continue -ex 'print (char*)$_probe_arg0' ./app 2>&1 || true";
  EXPECT_THAT(ok("CM_RT_PERF_LOG=1 " + under_gdb), HasSubstr("\"fails\""));
  EXPECT_THAT(ok(under_gdb), Not(HasSubstr("\"fails\"")));
}

TEST_P(ApiStats, NoNameBecomesAFormula) {
  build_cxx(R"(#include <callcap/api_stats.hpp>
    #include <initializer_list>
    #include <perflog.h>
    int main() {
      for (const char* name : {"=1+1", "+a", "-a,b", "@a", "a;=b"}) {
        gCmPerfStatistics.InsertApiCallRecord(name, 1.0f, 1, 2);
        PERFLOG((name, -1, COUNT));
      }
    })",
            GetParam());
  ok("CALLCAP_MODE=never CM_RT_PERF_LOG=2 PERF_OUTPUT=1 PerfOutput=CSV ./app");
  EXPECT_THAT(split(ok("sed '1d; s/,1,2,.*//' CmPerfLog.csv")),
              ElementsAre("'=1+1", "'+a", "\"'-a,b\"", "'@a", "\"a;=b\""));
  EXPECT_EQ(read("PerfData.dat"), "_1+1;-1;'+a;-1;'-a,b;-1;'@a;-1;a__b;-1;\n");
}

}  // namespace
}  // namespace callcap::test
