// Makes a record of every kind. tests/recordings holds what it wrote, and how it was run.
//
// With the argument "served" it waits for the file "go" halfway, so that `callcap ctl` can set a
// mark. With "counter" it registers a user counter. With "killed" it ends by SIGKILL.
#include <callcap/heap.h>
#include <callcap/scope.h>
#include <measure.h>
#include <perflog.h>

#include <callcap/api_stats.hpp>

#include "prelude.h"

struct Token {
  int kind;
};

static COUNTER ticks;
static Token* volatile kept;

LEAF(hot)
LEAF(in_child)
LEAF(unseen)

KEEP void down(int depth) {
  if (depth > 1) down(depth - 1);
  OPAQUE();
}

KEEP void keep(int count) {
  ticks += count;
  kept = new Token[count];
  usleep(20000);
}

KEEP void request(bool stalls) {
  if (stalls) usleep(30000);
  OPAQUE();
}

KEEP void* worker(void* name) {
  NameProfile(static_cast<const char*>(name), PROFILE_THREADLEVEL, PROFILE_CURRENTID);
  spin_ms(30);
  REPEAT (50) request(repetition == 40);
  return nullptr;
}

// More threads than processors, so that some time is spent in the queue for one.
KEEP void run_workers() {
  const char* const names[] = {"worker-1", "worker-2", "worker-3"};
  pthread_t threads[3];
  for (int index = 0; index < 3; ++index)
    pthread_create(&threads[index], nullptr, worker, const_cast<char*>(names[index]));
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
}

KEEP void use_other_interfaces() {
  Msr_Integer(Msr_Register("seven"), 7);
  PERFLOG(("speed", 2.5, KBYTES_PER_SEC, "a description"));
  gCmPerfStatistics.InsertApiCallRecord("api", 1.5F, 1, 2);
  _CAP_Start_Profiling(reinterpret_cast<void*>(use_other_interfaces),
                       reinterpret_cast<void*>(getppid));
  getppid();
  _CAP_End_Profiling(reinterpret_cast<void*>(use_other_interfaces));
}

UNHOOKED static COUNTER read_ticks() { return ticks; }

int main(int argc, char** argv) {
  const auto is = [&](const char* word) UNHOOKED { return argc > 1 && !strcmp(argv[1], word); };
  MarkCAP(1);
  REPEAT (20000) hot();
  CommentMarkProfile(2, "after the hot loop");
  down(10);
  SuspendCAP();
  REPEAT (5000) unseen();
  ResumeCAP();
  if (is("served")) {
    fclose(fopen("ready", "w"));
    while (access("go", F_OK) != 0) usleep(1000);
  }
  // Long enough for bursts, and for kernel samples of a line and of a library.
  if (is("served") || is("killed")) {
    REPEAT (9000000) hot();
    spin_ms(20);
  }
  run_workers();
  if (const pid_t child = fork(); child != 0) {
    expect_clean_exit(child);
  } else {
    REPEAT (7) in_child();
    _exit(0);
  }
  use_other_interfaces();
  const USERCOUNTERINFO info{sizeof info, "", RandomIncreasing, "ticks", 1};
  if (is("counter")) RegisterUserCounter(&info, read_ticks);
  CALLCAP_SCOPE("route");
  const volatile int count = 3;
  keep(count);
  callcap_heap_dump("late");
  if (is("killed")) raise(SIGKILL);
}
