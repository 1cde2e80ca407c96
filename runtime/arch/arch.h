// What the runtime needs to know of the processor: to be called by the thunks, and to walk the
// stack.
#pragma once

#ifdef __aarch64__
#include "runtime/arch/aarch64.h"  // IWYU pragma: export
#else
#include "runtime/arch/x86.h"  // IWYU pragma: export
#endif

// `stack` is the top of one to switch to, or null. `kind` is arch::kind_of_vector_state().
extern "C" void callcap_call_with_saved_state(void (*function)(void*), void* argument, int kind,
                                              char* stack);
