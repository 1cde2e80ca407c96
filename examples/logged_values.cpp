// perflog.h: run with PERF_OUTPUT=1, and with PerfOutput=CSV or DBase to get PerfData.dat too.
#include <perflog.h>

int main() {
  PERFLOG((L"Load", 1.5, SECONDS, L"from a cold cache"));
  PERFLOG(("Throughput", 2048, KBYTES_PER_SEC));
}
