// State of the optional parts that a forked child must not inherit.
#pragma once

#include "common/atomics.h"
#include "core/state.h"

namespace callcap::runtime {

// Zeroed at first use in each process. Null if there is no memory.
template <class T>
T* per_process(Part part) {
  void*& slot = process.parts[static_cast<size_t>(part)];
  if (load(slot) == nullptr) [[unlikely]] {
    void* made = sys::map_anonymous(sizeof(T));
    if (made != nullptr && !replace(slot, nullptr, made)) sys::unmap(made, sizeof(T));
  }
  return static_cast<T*>(load(slot));
}

// For a few instructions' work. A signal handler that finds its own thread inside does not get it.
class ShortLock {
 public:
  explicit ShortLock(const void*& holder) : holder_(holder) {
    for (const void* found = nullptr; !compare_exchange(holder_, found, &local); found = nullptr) {
      if (found == &local) return;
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
