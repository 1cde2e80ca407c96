// RegisterUserCounter.
#include <dlfcn.h>

#include "api/exported.h"
#include "api/mode.h"
#include "api/utf8.h"
#include "collect/counters.h"
#include "common/switches.h"
#include "core/guards.h"
#include "core/process.h"
#include "core/timing.h"

namespace callcap::runtime {
namespace {

template <size_t Size>
bool is_terminated(const char (&text)[Size]) {
  for (const char c : text) {
    if (c == '\0') return true;
  }
  return false;
}

bool is_valid(const USERCOUNTERINFO* info) {
  if (info == nullptr || info->dwSize != sizeof *info) return false;
  // Read as an integer, since the compiler may assume that an enum is in its range.
  unsigned type = 0;
  text::copy(reinterpret_cast<char*>(&type), reinterpret_cast<const char*>(&info->ct), sizeof type);
  return type <= RandomI && is_terminated(info->szCounterFuncName) && is_terminated(info->szName) &&
         is_printable_utf8(info->szName);
}

// Each returns the index or a negative error number.
int add_to_image(const USERCOUNTERINFO& info, COUNTER (*read)()) {
  const BlockedSignals blocked;
  const ProcessLock lock(blocked);
  const uint32_t index = image.user_counter_count;
  for (uint32_t other = 0; other < index; ++other) {
    if (text::equal(image.user_counters[other].name, info.szName)) return -EEXIST;
  }
  if (index == format::kMaxUserCounters) return -ENOSPC;
  UserCounter& counter = image.user_counters[index];
  counter.read = read;
  counter.type = static_cast<format::Counter::Type>(info.ct);
  counter.is_synchronized = info.bSynchronized != 0;
  text::copy(counter.name, info.szName, text::length(info.szName));
  if (process.header != nullptr) process.header->counters[index].type = counter.type;
  store(image.user_counter_count, index + 1);
  if (process.header != nullptr) describe_counters(*process.header);
  return static_cast<int>(index);
}

int register_counter(const USERCOUNTERINFO* info, COUNTER (*read)()) {
  if (!is_valid(info)) return -EINVAL;
  if (read == nullptr)
    read = reinterpret_cast<COUNTER (*)()>(dlsym(RTLD_DEFAULT, info->szCounterFuncName));
  if (read == nullptr) return -ENOENT;
  const bool records = !is_mode_never();
  Thread* thread = own_thread();
  if (records && thread != nullptr) charge(*thread, current_node(*thread));
  const int index = add_to_image(*info, read);
  if (index < 0 || !records) return index;

  __atomic_fetch_or(&image.extra_work, kReadCounters, __ATOMIC_SEQ_CST);
  const ProcessView view = own_process_view();
  view.for_each_thread([&](Thread& one) { leave_fast_path(view, one); });
  if (thread != nullptr) restart_counters(*thread);
  return index;
}

}  // namespace
}  // namespace callcap::runtime

int RegisterUserCounter(const USERCOUNTERINFO* info, COUNTER (*read)()) {
  const int saved_errno = errno;
  const int result = callcap::runtime::register_counter(info, read);
  errno = result < 0 ? -result : saved_errno;
  return result < 0 ? -1 : result;
}
