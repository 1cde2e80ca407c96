#include "tools/sampler/sampler.h"

#include <algorithm>

#include "common/base/atomics.h"
#include "common/recording/shared/clock.h"
#include "common/recording/shared/liveness.h"
#include "common/recording/shared/tasks.h"

namespace callcap::sampler {

Sampler::Sampler(std::filesystem::path directory, format::Control& control, uint32_t frequency,
                 Claim claim, KernelSampler* kernel, recording::Packer* packer)
    : directory_(std::move(directory)),
      control_(control),
      lock_(open_control_file(directory_.c_str())),
      claim_(std::move(claim)),
      kernel_(kernel),
      packer_(packer),
      pace_(frequency),
      last_round_ns_(monotonic_ns()) {
  hold_lock(lock_, sampler_lock(sys::pid()));
  raise_descriptor_limit();
}

Sampler::~Sampler() {
  take_kernel_samples(monotonic_ns(), true);
  for (const auto& process : processes_) process->detach();
}

uint64_t Sampler::sample() {
  const uint64_t now = monotonic_ns();
  take_kernel_samples(now, false);
  unsigned running_threads = 0;
  for (const auto& process : processes_)
    running_threads += process->look(now, now - last_round_ns_);
  last_round_ns_ = now;
  std::erase_if(processes_, [&](const auto& process) {
    if (!process->is_gone()) return false;
    const auto entry = by_visible_pid_.find(process->visible_pid());
    if (entry != by_visible_pid_.end() && entry->second == process.get())
      by_visible_pid_.erase(entry);
    return true;
  });
  if (claim_) find_new_processes(now);
  return pace_.next_pause(now, std::ranges::any_of(processes_, &WatchedProcess::is_sampled),
                          running_threads);
}

void Sampler::take_kernel_samples(uint64_t now_ns, bool is_last) {
  if (kernel_ == nullptr) return;
  kernel_->round(now_ns, [&](uint32_t pid, uint32_t tid) {
    const auto process = by_visible_pid_.find(pid);
    return process != by_visible_pid_.end() ? process->second->destination_of(tid) : std::nullopt;
  });
  if (is_last) kernel_->finish();
  if (processes_.empty()) return;
  if (const uint64_t lost = kernel_->take_lost())
    processes_.front()->note_lost_kernel_samples(lost);
}

void Sampler::note_reaped(int wait_status) {
  scan_directory();
  if (child_ != nullptr) child_->note_reaped(wait_status);
}

void Sampler::find_new_processes(uint64_t now_ns) {
  const uint32_t announced = load(control_.processes);
  if (known_serials_.size() + load(control_.processes_without_file) < announced &&
      search_.is_due(announced, now_ns))
    scan_directory();
}

// A process in a container may have the same pid there.
bool Sampler::is_child(const WatchedProcess& process) const {
  const uint32_t pid_namespace = process.header()->identity.pid_namespace;
  return process.name().pid == child_pid_ &&
         (pid_namespace == 0 || pid_namespace == own_identity().pid_namespace);
}

void Sampler::scan_directory() {
  DirectoryReader entries(directory_.c_str());
  for (ProcessFileName name; entries.next_process_file(name);) {
    if (name.recording_id != control_.id || known_serials_.contains(name.serial)) continue;
    text::Path path;
    name.write_path(directory_.c_str(), path);
    const recording::ProcessFile file{path.c_str(), name};
    auto process = std::make_shared<WatchedProcess>(file, std::make_shared<FileMemory>(file),
                                                    control_, packer_);
    if (process->header() == nullptr) {
      // A program that was linked statically with the first release records without a sampler.
      format::FileHeader start{};
      sys::File(path.c_str(), O_RDONLY | O_NONBLOCK).read(&start, sizeof start);
      if (start.magic != 0 && start.version != format::kVersion) {
        known_serials_.insert(name.serial);
        has_seen_a_process_ = true;
      }
      continue;
    }
    known_serials_.insert(name.serial);
    if (!claim_(*process)) continue;
    if (is_child(*process) && (child_ == nullptr || child_->name().serial < name.serial)) {
      child_ = process;
    }
    add(process);
  }
}

void Sampler::add(const std::shared_ptr<WatchedProcess>& process) {
  has_seen_a_process_ = true;
  process->attach();
  if (kernel_ != nullptr && process->wants_kernel_samples() && process->visible_pid() != 0) {
    if (child_pid_ == 0) kernel_->follow_running(process->visible_pid());
    process->expect_kernel_samples(kernel_->events().sight(), kernel_->events().interval_ns());
    // After an exec, the earlier program may not be known to have ended.
    WatchedProcess*& known = by_visible_pid_[process->visible_pid()];
    if (known == nullptr || known->name().serial < process->name().serial) known = process.get();
  }
  processes_.push_back(process);
}

void Sampler::end_window() {
  take_kernel_samples(monotonic_ns(), false);
  for (const auto& process : processes_) process->end_window();
}

}  // namespace callcap::sampler
