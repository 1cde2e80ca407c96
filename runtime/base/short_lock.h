#pragma once

#include "common/base/atomics.h"
#include "common/base/sys.h"

namespace callcap::runtime {

// For a few instructions' work. A signal handler that finds its own thread inside does not get it.
class ShortLock {
 public:
  explicit ShortLock(const void*& holder) : holder_(holder) {
    const void* self = __builtin_thread_pointer();
    for (const void* found = nullptr; !compare_exchange(holder_, found, self); found = nullptr) {
      if (found == self) return;
      sys::call(SYS_sched_yield);
    }
    held_ = true;
  }
  ShortLock(const ShortLock&) = delete;
  ShortLock& operator=(const ShortLock&) = delete;
  ~ShortLock() {
    if (held_) store(holder_, nullptr);
  }

  explicit operator bool() const { return held_; }

 private:
  const void*& holder_;
  bool held_ = false;
};

}  // namespace callcap::runtime
