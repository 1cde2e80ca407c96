#include "common/recording/shared/thread_names.h"

#include "common/base/atomics.h"
#include "common/base/sys.h"
#include "common/recording/shared/tasks.h"

namespace callcap {

bool may_be_renamed(const format::Thread& thread, const format::Process& process) {
  return load(thread.finished) == 0 && load(thread.tid) != process.pid;
}

bool read_kernel_name(uint32_t visible_pid, uint32_t own_tid, KernelName& name) {
  ProcPath path;
  if (visible_pid == 0) {
    path << "/proc/self/task/" << own_tid;
  } else {
    path << "/proc/" << visible_pid << "/task/" << visible_tid(visible_pid, own_tid);
  }
  char line[sizeof name + 1];
  const size_t length = sys::read_text((path << "/comm").c_str(), line);
  if (length == 0) return false;
  line[length - 1] = '\0';
  text::copy(name, line, length);
  return true;
}

}  // namespace callcap
