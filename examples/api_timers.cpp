// callcap/api_stats.hpp: writes CmPerfStatistics.txt at exit, and CmPerfLog.csv with
// CM_RT_PERF_LOG=2.
#include <unistd.h>

#include <callcap/api_stats.hpp>

static void create_surface() {
  INSERT_PROFILER_RECORD();
  usleep(500);
}

int main() {
  CALLCAP_API_SCOPE("whole run");
  for (int surface = 0; surface < 3; ++surface) create_surface();
}
