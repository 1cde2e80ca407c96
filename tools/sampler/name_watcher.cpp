#include "tools/sampler/name_watcher.h"

#include <cstring>

#include "common/recording/shared/thread_names.h"

namespace callcap::sampler {
namespace {

constexpr size_t kThreadsPerLook = 8;

void update_name(const format::Thread& thread, uint64_t address, uint32_t visible_pid,
                 ProcessMemory& memory) {
  const uint32_t tid = load(thread.tid);
  KernelName name = {};
  if (!read_kernel_name(visible_pid, tid, name) ||
      std::strncmp(name, thread.kernel_name, sizeof name) == 0)
    return;
  const ProcessView& process = memory.writable();
  auto* writable = process.header() != nullptr ? process.at<format::Thread>(address) : nullptr;
  if (writable != nullptr && read_kernel_name(visible_pid, tid, name) &&
      load(thread.finished) == 0 && load(thread.tid) == tid)
    std::memcpy(writable->kernel_name, name, sizeof name);
}

}  // namespace

void NameWatcher::look(ProcessMemory& memory, uint32_t visible_pid) {
  const ProcessView& process = memory.view();
  if (visible_pid == 0) return;
  size_t index = 0;
  process.for_each_thread([&](const format::Thread& thread) {
    if (!may_be_renamed(thread, *process.header())) return;
    if (index >= next_ && index < next_ + kThreadsPerLook)
      update_name(thread, process.address_of(&thread), visible_pid, memory);
    ++index;
  });
  next_ = next_ + kThreadsPerLook < index ? next_ + kThreadsPerLook : 0;
}

}  // namespace callcap::sampler
