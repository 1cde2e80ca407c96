// measure.h, and what the three measuring interfaces share.
#include "tests/support/sandbox.h"

namespace callcap::test {
namespace {

// The program's own clock_gettime stands in for libc's, so the dumps can be compared whole.
constexpr const char* kClock = R"(
  #define PERF
  #include <measure.h>
  static long long now = 5000000000;
  UNHOOKED int clock_gettime(clockid_t clock, struct timespec* time) {
    *time = (struct timespec){now / 1000000000, now % 1000000000};
    return 0;
  }
  #define AT(us) now = 5000000000 + (us) * 1000LL,
)";

class Incidents : public OnBothTargets {
 protected:
  [[nodiscard]] std::string output_of(const std::string& source,
                                      const std::string& variables = "") const {
    build_c(kClock + source, GetParam());
    const std::string output =
        ok(fmt::format("rm -rf rec; {} CALLCAP_OUTPUT=rec ./app", variables));
    EXPECT_EQ(ok(variables + " CALLCAP_MODE=never ./app"), output);
    return output;
  }
};
INSTANTIATE_TEST_SUITE_P(, Incidents, kBothTargets, name_target);

TEST_P(Incidents, DumpsTheLogAndTheStatistics) {
  EXPECT_EQ(output_of(R"(int main(void) {
    MSR_INIT();
    const int parse = MSR_REGISTER("parse"), tick = MSR_REGISTER("tick"), queue = MSR_REGISTER("queue");
    CHECK(MSR_REGISTER("flush") == 4 && MSR_REGISTER("tick") == tick);
    AT(1200) MSR_START(parse); AT(1500) MSR_NOTE(tick); AT(3700) MSR_STOP(parse);
    AT(4000) MSR_INTEGER(queue, -12); AT(18166) MSR_NOTE(tick);
    AT(19000) MSR_START(parse); AT(20000) MSR_START(parse); AT(23500) MSR_STOP(parse);
    AT(1234560) MSR_STOP(parse); MSR_INTEGER(parse, 1);
    MSR_DUMP(stdout);
    MSR_TERMINATE();
  })"),
            R"(   Time (sec)  Type            Delta  Incident_Name
     0.001,20  START              -.  parse
     0.001,50  NOTE               -.  tick
     0.003,70  STOP         0.002,50  parse
     0.004,00  INTEGER           -12  queue
     0.018,17  NOTE         0.016,67  tick
     0.019,00  START              -.  parse
     0.020,00  START              -.  parse
     0.023,50  STOP         0.003,50  parse
     1.234,56  STOP               -.  parse
     1.234,56  INTEGER            -.  parse

  Number       Average        StdDev      Smallest       Largest  Incident_Name
       2      0.003,00      0.000,71      0.002,50      0.003,50  parse
       2      0.016,67            -.      0.016,67      0.016,67  tick
       1        -12.00            -.           -12           -12  queue
       0            -.            -.            -.            -.  flush
)");
  Record parse = table("--view measures").at(0);
  EXPECT_EQ(parse["name"] + parse["count"] + " " + parse["mean"] + parse["unit"],
            "parse2 3000000ns");
  EXPECT_EQ(ok("callcap export rec --format json | jq -c '.measure_log | [length, .[3].value]'"),
            "[10,-12]\n");
}

TEST_P(Incidents, PausesResetsAndOverflowsTheRing) {
  EXPECT_EQ(output_of(R"(
    static void* stop_elsewhere(void* id) { AT(300) Msr_Stop(*(int*)id); return 0; }
    int main(void) {
      int id = Msr_Register("a");
      const int other = Msr_Register("b");
      Msr_Integer(other, 1); Msr_Start(id);
      Msr_Control(MSR_PAUSE); Msr_Control(MSR_PAUSE); Msr_Note(other); Msr_Control(MSR_RUN); Msr_Control(9);
      AT(10) Msr_Stop(id);
      Msr_DumpStats(stdout);
      Msr_Reset(other); Msr_Note(other);
      Msr_DumpStats(stdout);
      AT(20) Msr_Control(MSR_RESET_ALL);
      AT(100) Msr_Start(id); AT(200) Msr_Reset(other);
      run_thread(stop_elsewhere, &id);
      Msr_Dump(stdout);
    })",
                      "CALLCAP_MSR_RING=2"),
            R"(  Number       Average        StdDev      Smallest       Largest  Incident_Name
       0            -.            -.            -.            -.  a
       1          1.00            -.             1             1  b
  Number       Average        StdDev      Smallest       Largest  Incident_Name
       0            -.            -.            -.            -.  a
       1            -.            -.            -.            -.  b
   Time (sec)  Type            Delta  Incident_Name
     0.000,20  RESET              -.  b
     0.000,30  STOP               -.  a

  Number       Average        StdDev      Smallest       Largest  Incident_Name
       1      0.000,20            -.      0.000,20      0.000,20  a
       0            -.            -.            -.            -.  b
)");
}

TEST_P(Incidents, SurvivesBadInputForksExitsAndKills) {
  const Lines lines = split(output_of(R"(
    static int id;
    __attribute__((constructor)) static void early(void) { Msr_Init(); Msr_Init(); id = Msr_Register("n"); Msr_Integer(id, 1); }
    __attribute__((destructor)) static void late(void) { Msr_Integer(id, 100); Msr_DumpStats(stdout); }
    int main(void) {
      char name[400] = {0};
      memset(name, 'x', 399);
      CHECK(Msr_Register(NULL) == 0 && Msr_Register("") == 0 && Msr_Register(name) == Msr_Register(name + 100));
      for (int bad = -1; bad < 99; bad += bad == 0 ? 3 : 1) { Msr_Start(bad); Msr_Stop(bad); Msr_Note(bad); Msr_Reset(bad); }
      Msr_Terminate();
      Msr_Integer(id, 2);
      const pid_t child = fork();
      if (child == 0) exit(0);
      expect_clean_exit(child);
      AT(1) Msr_Terminate();
      Msr_Integer(id, 1000);
      AT(2) Msr_Control(MSR_RESET_ALL), Msr_Dump(stdout);
      id = Msr_Register("n");
    })"));
  EXPECT_THAT(lines.at(1), ContainsRegex("^ +1 +100.00 .* n$")) << "the child starts empty";
  EXPECT_THAT(lines.at(2), ::testing::EndsWith("  " + std::string(255, 'x')));
  EXPECT_EQ(lines.size(), 8) << "Terminate drops the log and the ids";
  EXPECT_EQ(table("--view measures").at(0)["sum"], "203");

  build_c(
      "#include <measure.h>\nint main(void) { Msr_Integer(Msr_Register(\"n\"), 7); raise(SIGKILL); "
      "}",
      GetParam());
  EXPECT_EQ(run("rm -r rec; CALLCAP_OUTPUT=rec ./app").status, 137);
  EXPECT_EQ(table("--view measures").at(0)["mean"], "7");
}

using Interfaces = Sandbox;

TEST_F(Interfaces, MacrosAreEmptyUnlessAskedFor) {
  build_cxx(R"(
    #define DISABLE_PERF_LOG
    #include <Measure.h>
    #include <PerfLog.h>
    #include <cm_perf_statistics.h>
    #ifdef ENABLE_PERF_LOG
    #error
    #endif
    struct PerfLog {};
    int main() { MSR_START(abort()); PERFLOG((abort())); INSERT_PROFILER_RECORD(); return MSR_REGISTER(abort()); })");
  EXPECT_EQ(ok("CALLCAP_MODE=never ./app && ls"), "app\napp.cpp\n");
}

TEST_F(Interfaces, TheExamplesRunWithoutThePlugin) {
  for (const std::string target : {"", "-m32", "-static"}) {
    ok(fmt::format(R"(rm -rf rec; export CALLCAP_OUTPUT=rec CALLCAP_JOB=1 PERF_OUTPUT=1
      for example in incidents.c api_timers.cpp logged_values.cpp; do
        gcc -fno-exceptions -I"$SOURCE/runtime/include" "$SOURCE/examples/$example" $(callcap flags --link {}) && ./a.out || exit
      done)",
                   target));
    Lines names;
    for (Record& row : table("--view measures")) names.push_back(row["name"]);
    EXPECT_THAT(names, ::testing::UnorderedElementsAre("parse", "tick", "queue", "whole run",
                                                       "create_surface", "Load", "Throughput"));
  }
}

TEST_F(Interfaces, DiffJudgesMeasuresByTheirDirection) {
  build_cxx(R"(#include <perflog.h>
    int main(int argc, char**) {
      for (const double part : {0.5, 1.5}) PERFLOG(("load", part * argc, SECONDS));
      PERFLOG(("speed", 100 * argc, KBYTES_PER_SEC));
    })",
            "-include initializer_list");
  ok("export PERF_OUTPUT=1; callcap record -o old -- ./app; callcap record -o rec -- ./app twice");
  EXPECT_THAT(
      ok("callcap diff old rec"),
      AllOf(ContainsRegex("1.00 s +2.00 s +.100.0% +worse +load"), ContainsRegex("better +speed")));
  EXPECT_EQ(run("callcap diff old rec --fail-on 'measure:load > +900ms'").status, 1);
  EXPECT_EQ(run("callcap diff old rec --fail-on 'measure:speed < -1%' --fail-on 'measure:load > 2'")
                .status,
            0);
  EXPECT_EQ(run("callcap diff old rec --fail-on 'measure:lode > 2'").status, 2);
  EXPECT_THAT(ok("callcap html rec -o -"), HasSubstr("200 KBytes/sec"));
}

}  // namespace
}  // namespace callcap::test
