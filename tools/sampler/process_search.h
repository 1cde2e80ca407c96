// When to search a recording's directory for new processes.
#pragma once

#include <cstdint>

namespace callcap::sampler {

// A process is announced before its file is ready, and one that is killed then never gets ready,
// so the search for it slows down.
class ProcessSearch {
 public:
  bool is_due(uint32_t announced, uint64_t now_ns) {
    if (announced != announced_) {
      announced_ = announced;
      last_announcement_ns_ = next_ns_ = now_ns;
    }
    if (now_ns < next_ns_) return false;
    next_ns_ = now_ns + (now_ns - last_announcement_ns_) / 4;
    return true;
  }

 private:
  uint32_t announced_ = 0;
  uint64_t last_announcement_ns_ = 0;
  uint64_t next_ns_ = 0;
};

}  // namespace callcap::sampler
