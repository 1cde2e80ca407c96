// An object that goes into programs, but not into shared libraries. Their hooks then read this copy
// of the thread pointer, at a constant offset, and not the runtime's through the GOT. That saves
// each hook a load, and about a quarter of its cost.
#include "recording/format/v1/tree.h"

using callcap::format::Thread;

extern "C" {

[[gnu::visibility("default")]] extern Thread __callcap_dormant_thread_v1;
[[gnu::visibility("default")]] void __callcap_keep_copy_v1(Thread** copy);

// Weak, so that it gives way to the runtime's own in a static link.
[[gnu::weak, gnu::visibility("hidden"), gnu::tls_model("initial-exec")]]
__thread Thread* __callcap_thread_v1 = &__callcap_dormant_thread_v1;
}

namespace {

// Before any library's constructor can start a thread.
void announce_copy() { __callcap_keep_copy_v1(&__callcap_thread_v1); }
[[gnu::used, gnu::section(".preinit_array")]] void (*constructor)() = announce_copy;

}  // namespace
