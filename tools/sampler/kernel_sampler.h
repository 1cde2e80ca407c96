// Takes the kernel's samples, and finds their places on a thread of its own: reading a large
// program's debug information must not hold up the looks at its cursors.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "tools/binaries/kernel_symbols.h"
#include "tools/sampler/kernel_events.h"
#include "tools/sampler/kernel_records.h"

namespace callcap::sampler {

class KernelSampler {
 public:
  // Says where a sample of this thread belongs that was taken since the last round. None if that is
  // unknown, or the thread did not record all the while.
  using Locate = std::function<std::optional<Destination>(uint32_t pid, uint32_t tid)>;

  explicit KernelSampler(uint32_t frequency) : events_(frequency) {}
  KernelSampler(const KernelSampler&) = delete;
  KernelSampler& operator=(const KernelSampler&) = delete;
  ~KernelSampler();

  // Both take in the descendants that are born from now on. The first is for a process that is
  // about to execute its program.
  void follow_child(uint32_t pid) { events_.follow(pid); }
  void follow_running(uint32_t pid);

  [[nodiscard]] const KernelEvents& events() const { return events_; }

  // Reads the new samples, and writes those whose places have been found since.
  void round(uint64_t now_ns, const Locate& locate);
  // Waits until all that was read is written.
  void finish();
  // How many samples the kernel has dropped, or have found no place, since this was last asked.
  uint64_t take_lost() { return std::exchange(lost_, 0); }

 private:
  struct Job {
    KernelEvent event;
    std::optional<Destination> destination{};
    std::optional<binaries::Place> place{};
    std::string_view kernel_function{};
  };

  void read();
  bool start_worker();
  void exchange_jobs();
  void work();
  void resolve(Job& job);

  KernelEvents events_;
  std::vector<KernelEvent> read_;
  std::set<uint32_t> followed_;  // Only after follow_running, which must take none twice.
  std::vector<Job> gathered_;
  size_t unwritten_samples_ = 0;
  uint64_t lost_ = 0;
  uint64_t next_exchange_ns_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Job> waiting_;  // The mutex guards these four.
  std::vector<Job> resolved_;
  bool is_working_ = false;
  bool is_closing_ = false;

  binaries::AddressSpaces spaces_;  // These are the worker's.
  binaries::KernelSymbols kernel_symbols_;
  uint64_t samples_ = 0;
  int64_t last_sweep_ns_ = 0;
  std::thread worker_;
};

}  // namespace callcap::sampler
