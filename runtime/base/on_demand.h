// A large T that few programs need, and that takes no address space until one does.
#pragma once

#include "common/base/atomics.h"
#include "common/base/sys.h"

namespace callcap::runtime {

template <class T>
class OnDemand {
 public:
  // It starts as zeroes. Null if there is no memory for it.
  T* make() {
    if (get() != nullptr) return get();
    auto* fresh = static_cast<T*>(sys::map_anonymous(sizeof(T)));
    if (fresh != nullptr && !replace(value_, nullptr, fresh)) sys::unmap(fresh, sizeof(T));
    return get();
  }

  // Null until it has been made.
  [[nodiscard]] T* get() const { return load(value_); }

 private:
  T* value_ = nullptr;
};

}  // namespace callcap::runtime
