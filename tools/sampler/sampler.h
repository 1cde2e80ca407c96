// Finds the processes of a recording as they start, and samples them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <unordered_set>
#include <vector>

#include "tools/sampler/kernel_sampler.h"
#include "tools/sampler/pace.h"
#include "tools/sampler/process_search.h"
#include "tools/sampler/watched_process.h"

namespace callcap::sampler {

class Sampler {
 public:
  // Says whether a process is this sampler's to watch. Without one, it watches only those that are
  // added.
  using Claim = std::function<bool(WatchedProcess&)>;

  // With a `frequency` of 0, the rate falls as the run gets longer. `kernel` may be null.
  Sampler(std::filesystem::path directory, format::Control& control, uint32_t frequency,
          Claim claim, KernelSampler* kernel, recording::Packer* packer = nullptr);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler();

  void add(const std::shared_ptr<WatchedProcess>& process);
  // For processes in a window, which run on. Their samples end here.
  void end_window();

  // Makes one round, and returns the nanoseconds until the next.
  uint64_t sample();

  // The last process under this pid is kept after its end, for note_reaped. All processes descend
  // from it, so the kernel follows them already.
  void expect_to_reap(uint32_t pid) { child_pid_ = pid; }
  void note_reaped(int wait_status);

  [[nodiscard]] bool has_seen_a_process() const { return has_seen_a_process_; }

 private:
  void find_new_processes(uint64_t now_ns);
  void scan_directory();
  void take_kernel_samples(uint64_t now_ns, bool is_last);
  [[nodiscard]] bool is_child(const WatchedProcess& process) const;

  std::filesystem::path directory_;
  format::Control& control_;
  sys::File lock_;  // Tells readers that this sampler still runs.
  Claim claim_;
  KernelSampler* kernel_;
  recording::Packer* packer_;
  Pace pace_;
  std::vector<std::shared_ptr<WatchedProcess>> processes_;
  std::unordered_map<uint32_t, WatchedProcess*> by_visible_pid_;
  std::shared_ptr<WatchedProcess> child_;
  std::unordered_set<uint32_t> known_serials_;
  uint32_t child_pid_ = 0;
  ProcessSearch search_;
  uint64_t last_round_ns_;
  bool has_seen_a_process_ = false;
};

}  // namespace callcap::sampler
