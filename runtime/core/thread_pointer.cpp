// Keeps the program's own copy of the thread pointer, which plugin/thread_pointer.h explains, in
// step with ours. Code that reads any other copy stays correct, but always takes the thunks.
#include <link.h>

#include "common/atomics.h"
#include "core/guards.h"
#include "core/state.h"

namespace callcap::runtime {
namespace {

constinit intptr_t offset_of_copy = 0;  // From the thread's TLS base, and never 0 if there is one.

// The first module is the program.
int is_in_first_module(dl_phdr_info* module, size_t /*size*/, void* address) {
  const uintptr_t offset = *static_cast<uintptr_t*>(address) - module->dlpi_addr;
  for (int index = 0; index < module->dlpi_phnum; ++index) {
    const ElfW(Phdr)& segment = module->dlpi_phdr[index];
    if (segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz) return 1;
  }
  return -1;
}

}  // namespace

void set_own_thread(Thread* thread) {
  store(__callcap_thread_v1, thread);
  if (const intptr_t offset = load(offset_of_copy); offset != 0)
    store(*reinterpret_cast<Thread**>(static_cast<char*>(__builtin_thread_pointer()) + offset),
          thread);
}

}  // namespace callcap::runtime

// A library's copy is refused, because it may be unloaded.
extern "C" [[gnu::visibility("default")]] void __callcap_register_copy_v1(intptr_t offset,
                                                                          uintptr_t caller) {
  using namespace callcap::runtime;
  if (dl_iterate_phdr(is_in_first_module, &caller) != 1) return;
  const BlockedSignals blocked;
  callcap::store(offset_of_copy, offset);
  set_own_thread(__callcap_thread_v1);
}
