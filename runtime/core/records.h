// Hands out records from the calling thread's block. A signal handler may interrupt this anywhere.
#pragma once

#include <cstddef>

#include "common/base/atomics.h"
#include "runtime/base/guards.h"
#include "runtime/core/process_file.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

inline constexpr size_t kCacheLine = 64;

constexpr size_t record_size(size_t size) {
  return (size + format::kRecordAlignment - 1) & ~(format::kRecordAlignment - 1);
}

// A block's own header takes one unit, so that its records stay aligned.
inline constexpr size_t kBlockHeaderSize = format::kRecordAlignment;

// While one lives, the sampler takes a wait of the thread for the runtime's and not the program's.
class InRuntime {
 public:
  explicit InRuntime(Thread& thread) : flag_(thread.is_in_runtime), before_(exchange(flag_, 1)) {}
  InRuntime(const InRuntime&) = delete;
  InRuntime& operator=(const InRuntime&) = delete;
  ~InRuntime() { store(flag_, before_); }

 private:
  uint8_t& flag_;
  uint8_t before_;
};

// Zeroed memory with its size set, which readers skip until it is published. Null if none is left.
format::Record* allocate_record(Thread& thread, format::Room& room, size_t size, Need need);

template <class T>
T* allocate(Thread& thread, Need need, size_t extra_bytes = 0) {
  return reinterpret_cast<T*>(allocate_record(thread, thread.room, sizeof(T) + extra_bytes, need));
}

template <class T>
void publish(T& record) {
  store(record.record.kind, T::kKind);
}

}  // namespace callcap::runtime
