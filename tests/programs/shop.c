// A small program with known counts, and regressions that can be compiled in.
#include "prelude.h"

#ifndef REQUESTS
#define REQUESTS 100
#endif

LEAF(scan)
LEAF(a)
LEAF(b)
LEAF(c)
LEAF(next_row)

KEEP static void value(int depth) {
  scan();
  if (depth > 0) value(depth - 1);
  OPAQUE();
}

KEEP void parse(void) { value(9); }

KEEP void store(void) {
  REPEAT (5) scan();
#ifdef LINEAR_LOOKUP
  REPEAT (400) next_row();
#endif
}

KEEP void handle(void) {
  parse();
  store();
}

KEEP void* work(void* name) {
  NameProfile(name, PROFILE_THREADLEVEL, PROFILE_CURRENTID);
  REPEAT (10) a();
  MarkCAP(7);
  return NULL;
}

int main(int argc, char** argv) {
  a();
  b();
  c();
  REPEAT (REQUESTS) handle();
  for (int index = 1; index < argc; ++index) run_thread(work, argv[index]);
}
