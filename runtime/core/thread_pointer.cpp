// Keeps the copy in program/thread_pointer.cpp in step with the runtime's own thread pointer.
#include "base/atomics.h"
#include "runtime/core/state.h"

namespace callcap::runtime {
namespace {

constinit intptr_t offset_of_copy = 0;  // From a thread's TLS base, and never 0 if there is one.

char* tls_base() { return static_cast<char*>(__builtin_thread_pointer()); }

}  // namespace

void set_own_thread(Thread* thread) {
  store(__callcap_thread_v1, thread);
  if (offset_of_copy != 0) store(*reinterpret_cast<Thread**>(tls_base() + offset_of_copy), thread);
}

extern "C" [[gnu::visibility("default")]] void __callcap_keep_copy_v1(Thread** copy) {
  offset_of_copy = reinterpret_cast<char*>(copy) - tls_base();
  set_own_thread(__callcap_thread_v1);
}

}  // namespace callcap::runtime
