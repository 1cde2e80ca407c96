/* See docs/collectors.md. */
#ifndef CALLCAP_HEAP_H
#define CALLCAP_HEAP_H

#ifdef __cplusplus
extern "C" {
#endif

/* Notes the blocks that are live now, by the path that allocated them. Needs --prof heapdump. */
void callcap_heap_dump(const char* label);

#ifdef __cplusplus
}
#endif

#ifdef CALLCAP_DISABLE
#include "disabled.h"
#define callcap_heap_dump(...) CALLCAP_NOTHING(0, callcap_heap_dump(__VA_ARGS__))
#endif

#endif
