// Samples the threads of one process.
#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>

#include "tools/sampler/kernel_records.h"
#include "tools/sampler/process_memory.h"
#include "tools/sampler/slow_calls.h"
#include "tools/sampler/stall_tracker.h"
#include "tools/sampler/task_files.h"
#include "tools/sampler/timeline.h"

namespace callcap::sampler {

class ThreadSampler {
 public:
  ThreadSampler(ProcessMemory& memory, SampleFile& file)
      : memory_(memory), process_(memory.view()), file_(file) {}

  // As this process sees it; 0 if it cannot.
  void set_visible_pid(uint32_t pid) { visible_pid_ = pid; }

  struct Round {
    unsigned running_threads = 0;
    bool has_seen_a_move = false;
  };
  Round sample(uint64_t now_ns, uint64_t weight_ns);
  void end_open_calls();

  // For a kernel sample that was taken since the last round. It lacks its `records`.
  [[nodiscard]] std::optional<Destination> destination_of(uint32_t visible_tid,
                                                          const format::Control& control) const;
  binaries::LibraryFunction external_call(uint64_t node, uint32_t call);

 private:
  // What lasts as long as one thread records without a break.
  struct Watch {
    TaskFiles task;
    Sample last{};
    uint32_t visible_tid = 0;
    uint32_t thread_number = 0;
    uint32_t flips = 0;
    uint64_t last_event = 0;
    uint64_t asleep_ns = 0;    // At the same place.
    uint64_t unmoved_ns = 0;   // Runnable at the same place, and not known to have been queued.
    uint64_t unbooked_ns = 0;  // Runnable, and not yet in the kernel's account.
    uint32_t skipped = 0;
    bool is_moving = false;
    bool has_fine_times = false;
    std::optional<TaskFiles::Times> times{};
    uint64_t system_ns = 0;
    uint64_t times_read_ns = 0;
  };
  struct Watched {
    std::optional<Watch> watch;
    StallTracker stalls;
    SlowCalls slow_calls;
    std::optional<size_t> account;  // For the latest phase.
  };

  bool look_at(const format::Thread& thread, Watched& watched, Sample sample);
  void ask_kernel(const format::Thread& thread, Watched& watched, Watch& watch, Sample& sample);
  void place_queueing(Watch& watch, uint64_t queued_ns);
  void ask_for_stack(const format::Thread& seen, const Sample& sample);
  void follow_calls(Watched& watched, const Sample& sample);
  void stop_watching(Watched& watched);
  format::ThreadSamples& account_of(const format::Thread& thread, Watched& watched, uint32_t phase);
  template <class Samples>
  Samples& samples_at(const Sample& sample);
  [[nodiscard]] bool shares_ids() const;
  [[nodiscard]] const format::Thread* find_record(uint32_t visible_tid) const;

  ProcessMemory& memory_;
  const ProcessView& process_;
  SampleFile& file_;
  Timeline timeline_{file_};
  uint32_t visible_pid_ = 0;
  std::vector<OpenCall> open_calls_;
  std::unordered_map<const format::Thread*, Watched> threads_;
  std::unordered_map<uint32_t, const format::Thread*> watched_by_tid_;
  // By kind, node, call and phase.
  std::map<std::tuple<format::Kind, uint64_t, uint32_t, uint32_t>, size_t> records_;
  std::unordered_map<std::string, std::string> libraries_;
};

}  // namespace callcap::sampler
