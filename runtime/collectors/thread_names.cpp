// Keeps the names of running threads up to date, since a process may end before they do.
#include "common/recording/shared/thread_names.h"

#include <pthread.h>
#include <sys/prctl.h>

#include "runtime/core/collector.h"
#include "runtime/core/process.h"
#include "runtime/core/standby.h"
#include "runtime/core/threads.h"

namespace callcap::runtime {
namespace {

// Code without hooks announces no name.
void read_all_names() {
  own_process_view().for_each_thread([](Thread& thread) {
    if (!may_be_renamed(thread, *process.header)) return;
    if (&thread == local().thread) {
      sys::call(SYS_prctl, PR_GET_NAME, thread.kernel_name);
    } else {
      read_kernel_name(0, thread.tid, thread.kernel_name);
    }
  });
}

void copy_name(const char* name, Thread& thread) {
  size_t length = 0;
  while (length < sizeof thread.kernel_name - 1 && name[length] != '\0') ++length;
  text::copy(thread.kernel_name, name, length);
  thread.kernel_name[length] = '\0';
}

}  // namespace

extern constinit const Collector kThreadNameCollector{.suits_windows = true,
                                                      .end_process = read_all_names};

// The plugin calls this before pthread_setname_np, because the thread may be gone afterwards.
// Returns 0 for the caller itself.
extern "C" [[gnu::visibility("default")]] uintptr_t __callcap_thread_id_v3(pthread_t thread) {
  clockid_t clock = 0;
  if (thread == pthread_self()) return 0;
  // The kernel defines a thread's clock by its id, so libc makes no system call for this.
  return pthread_getcpuclockid(thread, &clock) == 0 ? static_cast<uint32_t>(~(clock >> 3))
                                                    : UINT32_MAX;
}

// And this after each call that names a thread. One without a record will ask for its name itself.
extern "C" [[gnu::visibility("default")]] void __callcap_thread_named_v3(uintptr_t tid,
                                                                         const char* name,
                                                                         int error) {
  const Visit visit(Visit::kOpensNothing);
  if (error != 0 || !is_admitted() || process.header == nullptr) return;
  if (tid == 0) {
    if (is_attached(*local().thread)) copy_name(name, *local().thread);
    return;
  }
  own_process_view().for_each_thread([&](Thread& thread) {
    if (load(thread.tid) == tid && load(thread.finished) == 0) copy_name(name, thread);
  });
}

}  // namespace callcap::runtime
