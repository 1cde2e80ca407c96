// RegisterUserCounter.
#include <dlfcn.h>

#include "common/base/utf8.h"
#include "runtime/api/exported.h"
#include "runtime/api/mode.h"
#include "runtime/collectors/counters.h"
#include "runtime/core/timing.h"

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

// Returns the index or a negative error number.
int register_counter(const USERCOUNTERINFO* info, COUNTER (*read)()) {
  if (!is_valid(info)) return -EINVAL;
  if (read == nullptr)
    read = reinterpret_cast<COUNTER (*)()>(dlsym(RTLD_DEFAULT, info->szCounterFuncName));
  if (read == nullptr) return -ENOENT;
  const bool records = !is_mode_never() && is_admitted();
  Thread* thread = own_thread();
  if (records && thread != nullptr) charge(*thread, current_node(*thread));
  UserCounter counter;
  counter.read = read;
  counter.type = static_cast<CounterType>(info->ct);
  counter.is_synchronized = info->bSynchronized != 0;
  text::copy(counter.name, info->szName, text::length(info->szName));
  const int index = add_user_counter(counter);
  if (index >= 0 && records) start_reading_counters(thread);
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
