// Has the kernel sample threads, and those that they start, while they are on a processor.
#pragma once

#include <linux/perf_event.h>

#include <variant>

#include "common/recording/terms/options.h"
#include "tools/binaries/places.h"

namespace callcap::sampler {

// Ids are as this process sees them, and times are on CLOCK_REALTIME.
struct KernelEvent {
  struct Sample {
    uint32_t tid = 0;
    std::optional<uint64_t> kernel_pc{};
    binaries::UserState user{};
  };
  struct Fork {
    uint32_t parent = 0;
  };
  struct Exec {};
  struct Loss {
    uint64_t events = 0;
  };

  int64_t time_ns = 0;
  uint32_t pid = 0;
  std::variant<binaries::Mapping, Sample, Fork, Exec, Loss> what{};
};

class KernelEvents {
 public:
  // With a `frequency` of 0, about a thousand a second.
  explicit KernelEvents(uint32_t frequency);
  KernelEvents(const KernelEvents&) = delete;
  KernelEvents& operator=(const KernelEvents&) = delete;
  ~KernelEvents();

  // Returns 0 or an error number.
  int follow(uint32_t tid);

  // What the kernel lets its samples see.
  [[nodiscard]] KernelSight sight() const { return sight_; }
  [[nodiscard]] uint64_t interval_ns() const { return attributes_.sample_period; }

  // Appends what is new, in the order of time on each processor.
  void read(std::vector<KernelEvent>& events);

 private:
  struct Ring {
    int fd = -1;
    perf_event_mmap_page* page = nullptr;
    size_t size = 0;  // Of the data, which follow the page.
  };

  int open(uint32_t tid, int processor);
  bool map(Ring& ring);

  perf_event_attr attributes_{};
  KernelSight sight_ = KernelSight::kNone;
  std::vector<Ring> rings_;  // By processor. Only such events can be inherited.
  std::vector<int> descriptors_;
  size_t ring_size_;
};

// For an error number of KernelEvents::follow. It names the remedy.
std::string why_kernel_refuses(int error);

}  // namespace callcap::sampler
