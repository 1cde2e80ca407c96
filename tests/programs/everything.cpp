// Makes a record of nearly every kind. tests/recordings holds what it wrote.
#include <callcap/heap.h>
#include <callcap/scope.h>
#include <measure.h>

#include "prelude.h"

struct Token {
  int kind;
};

static COUNTER ticks;
static Token* volatile kept;

LEAF(hot)

KEEP void down(int depth) {
  if (depth > 1) down(depth - 1);
  OPAQUE();
}

KEEP void keep(int count) {
  ticks += count;
  kept = new Token[count];
  usleep(20000);
}

UNHOOKED static COUNTER read_ticks() { return ticks; }

int main(int argc, char** /*argv*/) {
  MarkCAP(1);
  REPEAT (20000) hot();
  CommentMarkProfile(2, "after the hot loop");
  down(10);
  const USERCOUNTERINFO info{sizeof info, "", RandomIncreasing, "ticks", 1};
  if (argc > 1) RegisterUserCounter(&info, read_ticks);
  CALLCAP_SCOPE("route");
  const volatile int count = 3;
  keep(count);
  Msr_Integer(Msr_Register("seven"), 7);
  callcap_heap_dump("late");
}
