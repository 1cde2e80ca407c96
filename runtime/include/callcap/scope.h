/* A node in the call tree whose name is chosen at run time. See docs/live.md. */
#ifndef CALLCAP_SCOPE_H
#define CALLCAP_SCOPE_H

#ifdef __cplusplus
extern "C" {
#endif

/* The name is copied. The two may be called from different functions. */
void callcap_scope_begin(const char* name);
void callcap_scope_end(void);

#ifdef __cplusplus
}
#endif

#ifdef CALLCAP_DISABLE
#include "disabled.h"
#define callcap_scope_begin(...) CALLCAP_NOTHING(0, callcap_scope_begin(__VA_ARGS__))
#define callcap_scope_end() callcap_nothing(0)
#endif

__attribute__((always_inline, no_instrument_function, unused)) static inline void
callcap_scope_cleanup(const int* guard) {
  (void)guard;
  callcap_scope_end();
}

/* Lasts for the rest of the enclosing block. */
#define CALLCAP_SCOPE(name) CALLCAP_SCOPE_NUMBERED(__COUNTER__, name)
#define CALLCAP_SCOPE_NUMBERED(number, name) CALLCAP_SCOPE_NAMED(number, name)
#define CALLCAP_SCOPE_NAMED(number, name)                                                    \
  __attribute__((cleanup(callcap_scope_cleanup), unused)) const int callcap_scope_##number = \
      (callcap_scope_begin(name), 0)

#endif
