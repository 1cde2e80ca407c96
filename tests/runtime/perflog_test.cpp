// perflog.h.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

ON_BOTH_TARGETS(PerfLog);

TEST_P(PerfLog, WritesEachFormat) {
  build_cxx(R"(#include <perflog.h>
    int main() {
      PERFLOG((L"Größe;=\n", 1.23456789, SECONDS, L"a;\tb"));
      PERFLOG(("ExecTime", 18446744073709551615ULL, KBYTES_PER_SEC));
      PERFLOG(((const char*)nullptr, 1, COUNT));
      PERFLOG(("no unit", 1, MAX_UNITS_OF_MEASURE));
      printf("%d%d%d\n", PerfLog::PerfLoggingEnabled(), PerfLog::CommaSeparatedFormat(), PerfLog::PerfAutomationFormat());
    })",
            GetParam());
  EXPECT_EQ(ok("PERF_OUTPUT= PerfOutput=CSV ./app"), "000\n");
  EXPECT_EQ(ok("PERF_OUTPUT=0 PerfOutput=csv CALLCAP_OUTPUT=rec ./app && test ! -e PerfData.dat"),
            "Größe;=\n                            1.23 sec (a;\tb)\nExecTime                      "
            "18446744073709551615 KBytes/sec\n100\n");
  EXPECT_EQ(table("--view measures").at(0)["mean"], "1.23456789");
  EXPECT_THAT(ok("callcap export rec --format json"), HasSubstr("\"value\":18446744073709551615"));
  ok("export PERF_OUTPUT=1 PerfOutput=CSV CALLCAP_MODE=never; ./app; ./app");
  EXPECT_EQ(split(read("PerfData.dat")),
            Lines(2, "Größe___;1.23456789;ExecTime;18446744073709551615;"));
  ok("PERF_OUTPUT=1 PerfOutput=DBase CALLCAP_PERF_FILE=other ./app");
  EXPECT_EQ(
      read("other"),
      "Größe___=1.23456789\nGröße___ Unit=sec\nGröße___ Descr=a;_b\nGröße___ Unit Descr=None\n"
      "Größe___ "
      "IDirection=false\nExecTime=18446744073709551615\nExecUnit=KBytes/"
      "sec\nExecUnitDescr=None\nExecIDirection=true\n");
  const Result unwritable = run("PERF_OUTPUT=1 PerfOutput=CSV CALLCAP_PERF_FILE=/proc/none ./app");
  EXPECT_EQ(split(unwritable.err).size(), 1);
  EXPECT_THAT(unwritable.out, HasSubstr("110\n"));
}

TEST_P(PerfLog, TakesEveryTypeAndUnitWithoutAllocating) {
  build_cxx(R"(#include <perflog.h>
    #include <wchar.h>
    KEEP void logs() {
      wchar_t name[200] = {0};
      wmemset(name, L'é', 199);
      PERFLOG((L"int", -1, COUNT)); PERFLOG(("unsigned", 2U, BYTES)); PERFLOG((L"long", -3L, KBYTES));
      PERFLOG(("size", sizeof(char), CYCLES)); PERFLOG((name, 5LL, SECONDS)); PERFLOG(("float", 0.5f, COUNT));
      PerfLog::PerfLogDone(); PerfLog::PerfLogDone();
      PERFLOG(("after", (abort(), 1), COUNT));
    }
    int main() { logs(); CHECK(wcscmp(wszUnitOfMeasureDescr[CYCLES], L"cycles") == 0 && *wszIDirection[KBYTES_PER_SEC] == L't'); })",
            GetParam());
  const Lines lines = split(
      ok("PERF_OUTPUT=1 PerfOutput=DBase callcap record -o rec --prof permethodalloc -- ./app"));
  EXPECT_THAT(lines, ElementsAre(ContainsRegex("^int +-1 $"), ContainsRegex(" 2 Bytes$"),
                                 ContainsRegex(" -3 KBytes$"), ContainsRegex(" 1 cycles$"),
                                 ::testing::SizeIs(254 + 16), ContainsRegex(" 0.5 $")));
  EXPECT_THAT(folded("allocs"), IsEmpty());
}

}  // namespace
}  // namespace callcap::test
