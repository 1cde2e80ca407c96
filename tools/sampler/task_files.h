// What the kernel says about one thread.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "common/base/sys.h"

namespace callcap::sampler {

// Lets the sampler keep more of these open. Not before it has started its program, which would
// inherit the limit.
void raise_descriptor_limit();
// Half of them are left for other work.
bool may_keep_descriptor(int fd);

class TaskFiles {
 public:
  struct Status {
    bool is_blocked = false;  // In any state but running or queued.
    uint64_t cpu_ns = 0;      // These two are in coarse steps.
    uint64_t system_ns = 0;
  };
  struct Times {
    uint64_t cpu_ns = 0;     // Up to a timer tick behind, while it runs.
    uint64_t queued_ns = 0;  // A wait for a processor is added once it is over.
  };

  TaskFiles(uint32_t pid, uint32_t tid);

  // /proc may hide the first, and some kernels lack the second.
  [[nodiscard]] std::optional<Status> status() const;
  [[nodiscard]] std::optional<Times> times() const;

 private:
  using File = std::unique_ptr<sys::File>;

  [[nodiscard]] File open(const char* name) const;
  bool read(const File& kept, const char* name, std::span<char> text) const;

  uint32_t pid_;
  uint32_t tid_;
  File stat_;  // These two are null when descriptors run short, and are then opened each time.
  File schedstat_;
};

}  // namespace callcap::sampler
