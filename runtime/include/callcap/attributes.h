/* Put one of these in front of a function. See docs/building.md. */
#ifndef CALLCAP_ATTRIBUTES_H
#define CALLCAP_ATTRIBUTES_H

#ifdef CALLCAP_DISABLE
#define CALLCAP_KEEP
#else
/* It is not inlined, so it shows in reports. */
#define CALLCAP_KEEP __attribute__((noinline))
#endif

/* It gets no hooks, and its time counts as its caller's. */
#define CALLCAP_EXCLUDE __attribute__((no_instrument_function))

#endif
