// One recorded process as its sampler follows it, from its start to its end.
#pragma once

#include <cstdint>
#include <optional>

#include "common/recording/shared/process_view.h"
#include "common/recording/store/packer.h"
#include "tools/sampler/name_watcher.h"
#include "tools/sampler/thread_sampler.h"

namespace callcap::sampler {

class WatchedProcess : public std::enable_shared_from_this<WatchedProcess> {
 public:
  // `packer` may be null. It gets the process from the destructor, if that has ended.
  WatchedProcess(recording::ProcessFile file, std::shared_ptr<ProcessMemory> memory,
                 format::Control& control, recording::Packer* packer);
  WatchedProcess(const WatchedProcess&) = delete;
  WatchedProcess& operator=(const WatchedProcess&) = delete;
  ~WatchedProcess();

  // Null while the process is still setting its file up.
  [[nodiscard]] const format::Process* header() const { return memory_->view().header(); }
  [[nodiscard]] const ProcessFileName& name() const { return file_.name; }
  [[nodiscard]] bool is_sampled() const;
  [[nodiscard]] bool wants_kernel_samples() const { return sampled_ && !gone_; }
  [[nodiscard]] bool is_gone() const { return gone_; }

  // As this process sees it, once attached. 0 if it cannot.
  [[nodiscard]] uint32_t visible_pid() const { return visible_pid_; }

  // Takes over a process that nobody samples, and puts it in mode adaptive. False if it will not
  // do.
  bool adopt();

  // From here on, hot paths of a process in mode adaptive stop reading the clock.
  void attach();

  // Notes where each recording thread is, and now and then whether the process still runs.
  // Returns how many threads it found running.
  unsigned look(uint64_t now_ns, uint64_t weight_ns);

  void expect_kernel_samples(KernelSight sight, uint64_t interval_ns);
  std::optional<Destination> destination_of(uint32_t visible_tid);
  void note_lost_kernel_samples(uint64_t count) { samples_.header().lost_kernel_samples += count; }

  // For the process that the sampler started itself.
  void note_reaped(int wait_status);

  // A process that still runs goes back to timing every call.
  void detach();
  // Its file is a copy, and ends here.
  void end_window();

 private:
  void check_life(uint64_t now_ns, bool has_moved);
  void note_gone();
  void set_sampled(bool sampled);

  recording::ProcessFile file_;
  const format::Control& control_;
  recording::Packer* packer_;
  std::shared_ptr<ProcessMemory> memory_;
  SampleFile samples_;
  ThreadSampler threads_{*memory_, samples_};
  KernelRecords kernel_records_{samples_, [this](uint64_t node, uint32_t call) {
                                  return threads_.external_call(node, call);
                                }};
  NameWatcher names_;

  uint32_t visible_pid_ = 0;
  bool sampled_ = false;
  bool gone_ = false;
  bool has_ended_for_certain_ = false;
  uint64_t next_life_check_ns_ = 0;
  uint64_t next_flush_ns_ = 0;
};

}  // namespace callcap::sampler
