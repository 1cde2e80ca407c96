/* With CALLCAP_DISABLE defined, the other headers turn each call into a constant by means of this,
   and the program needs no runtime. */
#ifndef CALLCAP_DISABLED_H
#define CALLCAP_DISABLED_H

/* A function, so that ignoring the result draws no warning. */
__attribute__((always_inline, no_instrument_function, unused)) static inline int callcap_nothing(
    int result) {
  return result;
}

/* The call is checked but not evaluated, so variables that only it uses still count as used. */
#define CALLCAP_NOTHING(result, call) callcap_nothing((result) + 0 * (int)sizeof(__typeof__(call)*))

#endif
