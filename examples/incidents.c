// measure.h: times an interval, the gaps between notes, and an integer.
#define PERF
#include <measure.h>
#include <unistd.h>

int main(void) {
  const int parse = MSR_REGISTER("parse");
  const int tick = MSR_REGISTER("tick");
  const int queue = MSR_REGISTER("queue");
  for (int round = 1; round <= 3; round++) {
    MSR_START(parse);
    usleep(1000 * round);
    MSR_STOP(parse);
    MSR_NOTE(tick);
    MSR_INTEGER(queue, 4 * round);
  }
  MSR_DUMP(stdout);
  return 0;
}
