// Samples the threads of one process.
#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>

#include "tools/sampler/stall_tracker.h"
#include "tools/sampler/task_files.h"

namespace callcap::sampler {

class ThreadSampler {
 public:
  ThreadSampler(const ProcessView& process, SampleFile& file) : process_(process), file_(file) {}

  // As this process sees it; 0 if it cannot.
  void set_visible_pid(uint32_t pid) { visible_pid_ = pid; }

  // Returns how many threads were running.
  unsigned sample(uint64_t now_ns, uint64_t weight_ns);
  void end_open_calls();

 private:
  struct Watched {
    uint32_t own_tid = 0;
    std::optional<TaskFiles> task;
    StallTracker stalls;
    std::optional<size_t> record;
    std::optional<uint64_t> queued_ns;
    uint64_t next_queue_check_ns = 0;
  };

  [[nodiscard]] std::string library_of(uint64_t node, uint32_t call);
  void count(const Sample& sample);
  void check_queue(Watched& watched, const format::Thread& thread, uint64_t now_ns);

  const ProcessView& process_;
  SampleFile& file_;
  uint32_t visible_pid_ = 0;
  std::unordered_map<const format::Thread*, Watched> threads_;
  std::map<std::tuple<uint64_t, uint32_t, uint32_t>, size_t> records_;  // By node, call and phase.
  std::unordered_map<std::string, std::string> libraries_;
};

}  // namespace callcap::sampler
