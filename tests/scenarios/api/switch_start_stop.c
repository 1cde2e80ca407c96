// Start and Stop set a switch, and a program that calls Start records nothing before it.
// FUNC: skipped 0
// PATH: main 0
// PATH: main;outer 0
// PATH: main;outer;inner 0
// PATH: main;outer;inner;counted 5003
// PATH: main;outer;counted 1
#include "../../programs/prelude.h"

LEAF(skipped)
LEAF(counted)

KEEP void inner(void) {
  REPEAT (5000) counted();  // Hot before the Start.
  CHECK(StartCAP() == PROFILE_OK);
  REPEAT (5000) counted();
  CHECK(StartCAP() == PROFILE_OK);
  CHECK(StopCAP() == PROFILE_OK);  // One Stop undoes both.
  skipped();
  CHECK(StopCAP() == PROFILE_OK);
  CHECK(StartCAP() == PROFILE_OK);  // One Start undoes both.
  REPEAT (3) counted();
}

KEEP void outer(void) {
  inner();
  counted();
  StopCAP();
}

int main(void) {
  skipped();
  outer();
  skipped();
}
