// One thread's perf event. Zeroed memory is a closed one.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>

#include "common/kernel_counters.h"

namespace callcap::runtime {

class KernelEvent {
 public:
  // Returns 0 or an error number.
  int open(const KernelCounter& counter);
  bool read(uint64_t& value) const;
  void close();

 private:
  [[nodiscard]] bool owns_descriptor() const;
  bool read_in_user_mode(uint64_t& value) const;

  int fd_;
  uint32_t pid_;
  uint64_t id_;
  const volatile perf_event_mmap_page* page_;
};

}  // namespace callcap::runtime
