// A window: a stretch of time in which a running process and its descendants are recorded.
#pragma once

#include "common/recording/store/packer.h"
#include "tools/sampler/sampler.h"
#include "tools/window/doors.h"
#include "tools/window/recorders.h"

namespace callcap::window {

class Window {
 public:
  // Finds the processes, and leaves them untouched. Throws Failure if they cannot be recorded.
  // The caller must not have started a thread.
  explicit Window(uint32_t pid);

  [[nodiscard]] std::string program() const;
  // Those that record by themselves keep the options that they were started with.
  [[nodiscard]] bool has_recorders() const { return !recorders_.is_empty(); }

  // `settings` are environment variables for the processes in standby. `run` must outlive this,
  // and so must `kernel`, which may be null. The caller must block all signals that it waits for.
  void open(const recording::Run& run, const std::vector<std::string>& settings, uint32_t frequency,
            sampler::KernelSampler* kernel);
  // Makes one round, and returns the nanoseconds until the next.
  uint64_t sample();
  // Brings the recording's files up to date, as happens about once a second anyway.
  void save();
  [[nodiscard]] bool has_process() const { return sampler_ && sampler_->has_seen_a_process(); }
  // Whether there is nobody left who could record.
  [[nodiscard]] bool is_over() const { return is_over_; }
  // Returns whether any process has recorded. Throws Failure if a file could not be written.
  bool close();

  // Each says which process was left out, why, and what to do.
  [[nodiscard]] std::vector<std::string> obstacles() const;

 private:
  void watch(const std::shared_ptr<Member>& member);
  void look_for_members();
  void look_at_descendants();
  void note_error(const Member& member);

  Target target_;
  const recording::Run* run_ = nullptr;
  std::optional<recording::Packer> packer_;
  std::optional<sampler::Sampler> sampler_;
  std::vector<std::shared_ptr<Member>> members_;
  Doors doors_{target_};
  Recorders recorders_{target_};
  uint64_t next_look_ns_ = 0;
  uint64_t next_census_ns_ = 0;
  uint64_t next_save_ns_ = 0;
  int error_ = 0;
  bool is_over_ = false;
};

}  // namespace callcap::window
