// What the kernel says about one thread.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/sys.h"

namespace callcap::sampler {

class TaskFiles {
 public:
  TaskFiles(uint32_t pid, uint32_t tid);

  // Asleep, waiting for a device or stopped; not merely waiting for a processor.
  [[nodiscard]] bool is_blocked() const;
  [[nodiscard]] std::optional<uint64_t> queued_ns() const;

 private:
  [[nodiscard]] std::unique_ptr<sys::File> open(const char* name) const;

  uint32_t pid_;
  uint32_t tid_;
  std::unique_ptr<sys::File>
      stat_;  // Null when descriptors run short; it is then opened each time.
};

}  // namespace callcap::sampler
