// Compiled with the plugin. See calibrate.cpp.
//
// Each probe makes the calls that calibrate.cpp counts on. In an empty function the hooks would
// hide in the latency of call and return, so each of these keeps the processor busy, as real code
// does.

static volatile int words[8];

#define WORK()         \
  words[4] = words[0]; \
  words[5] = words[1]; \
  words[6] = words[2]; \
  words[7] = words[3]

#define PROBE(name, ...)                                                 \
  __attribute__((__VA_ARGS__)) static void name##_leaf(void) { WORK(); } \
  __attribute__((__VA_ARGS__)) static void name##_branch(void) {         \
    name##_leaf();                                                       \
    WORK();                                                              \
  }                                                                      \
  __attribute__((__VA_ARGS__)) void name(void) {                         \
    name##_branch();                                                     \
    name##_leaf();                                                       \
    WORK();                                                              \
  }

PROBE(callcap_probe_with_hooks, noinline)
PROBE(callcap_probe_without_hooks, noinline, no_instrument_function)

__attribute__((no_instrument_function)) void callcap_probe_empty(void) { __asm__ volatile(""); }
