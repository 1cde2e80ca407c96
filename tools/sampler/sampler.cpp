#include "tools/sampler/sampler.h"

#include <algorithm>

#include "common/base/atomics.h"
#include "common/recording/shared/clock.h"
#include "common/recording/shared/liveness.h"
#include "common/recording/shared/tasks.h"

namespace callcap::sampler {

Sampler::Sampler(std::filesystem::path directory, format::Control& control, uint32_t frequency,
                 Claim claim, recording::Packer* packer)
    : directory_(std::move(directory)),
      control_(control),
      lock_(open_control_file(directory_.c_str())),
      claim_(std::move(claim)),
      packer_(packer),
      pace_(frequency),
      last_round_ns_(monotonic_ns()) {
  hold_lock(lock_, sampler_lock(sys::pid()));
  raise_descriptor_limit();
}

Sampler::~Sampler() {
  for (const auto& process : processes_) process->detach();
}

uint64_t Sampler::sample() {
  const uint64_t now = monotonic_ns();
  unsigned running_threads = 0;
  for (const auto& process : processes_)
    running_threads += process->look(now, now - last_round_ns_);
  last_round_ns_ = now;
  std::erase_if(processes_, [](const auto& process) { return process->is_gone(); });
  find_new_processes(now);
  return pace_.next_pause(now, std::ranges::any_of(processes_, &WatchedProcess::is_sampled),
                          running_threads);
}

void Sampler::note_reaped(int wait_status) {
  scan_directory();
  if (child_ != nullptr) child_->note_reaped(wait_status);
}

// A process is announced before its file is ready, and one that is killed then never gets ready,
// so the search for it slows down.
void Sampler::find_new_processes(uint64_t now_ns) {
  const uint32_t announced = load(control_.processes);
  if (announced != announced_) {
    announced_ = announced;
    last_announcement_ns_ = next_scan_ns_ = now_ns;
  }
  if (known_serials_.size() + load(control_.processes_without_file) >= announced) return;
  if (now_ns < next_scan_ns_) return;
  next_scan_ns_ = now_ns + (now_ns - last_announcement_ns_) / 4;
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
    auto process = std::make_shared<WatchedProcess>(recording::ProcessFile{path.c_str(), name},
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
    has_seen_a_process_ = true;
    if (is_child(*process) && (child_ == nullptr || child_->name().serial < name.serial)) {
      child_ = process;
    }
    process->attach();
    processes_.push_back(std::move(process));
  }
}

}  // namespace callcap::sampler
