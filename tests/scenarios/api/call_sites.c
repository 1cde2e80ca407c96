// Pairs make plain code visible, nest, count a hooked target once and close when left open.
// NATIVE: under qemu-user, /proc/thread-self/exe is the emulator.
// PATH: main;plain 3
// PATH: main;plain;callback 3
// PATH: main;plain;(unknown) 1
// PATH: main;hooked 4
// PATH: main;hooked;hooked 0
// PATH: main;leaves_open;plain 2
// PATH: main;after 3
#include "../../programs/prelude.h"

LEAF(callback)
LEAF(hooked)
LEAF(after)

UNHOOKED KEEP void plain(void) { callback(); }

KEEP void leaves_open(void) { _CAP_Start_Profiling(leaves_open, plain); }

int main(void) {
  REPEAT (2) {
    _CAP_Start_Profiling(main, plain);
    plain();
    _CAP_End_Profiling(main);
  }
  _CAP_Start_Profiling(main, plain);
  _CAP_End_Profiling(after);  // Matches nothing.
  plain();
  _CAP_Start_Profiling(plain, NULL);
  _CAP_End_Profiling(main);  // Closes both.
  after();

  REPEAT (4) {
    _CAP_Start_Profiling(main, hooked);
    hooked();
    _CAP_End_Profiling(main);
  }
  REPEAT (2) {
    leaves_open();
    after();
  }
}
