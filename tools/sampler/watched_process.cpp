#include "tools/sampler/watched_process.h"

#include <unistd.h>

#include "common/base/atomics.h"
#include "common/base/sys.h"
#include "common/recording/format/collected.h"
#include "common/recording/shared/clock.h"
#include "common/recording/shared/liveness.h"
#include "common/recording/shared/switches.h"
#include "common/recording/shared/tasks.h"

namespace callcap::sampler {
namespace {

using State = format::Samples::State;

constexpr uint64_t kLifeCheckIntervalNs = 10'000'000;
constexpr uint64_t kFlushIntervalNs = 100'000'000;
constexpr uint64_t kStartUpNs = 500'000'000;

uint32_t own_namespace() {
  static const uint32_t kNamespace = own_identity().pid_namespace;
  return kNamespace;
}

}  // namespace

WatchedProcess::WatchedProcess(recording::ProcessFile file, std::shared_ptr<ProcessMemory> memory,
                               format::Control& control, recording::Packer* packer)
    : file_(std::move(file)),
      control_(control),
      packer_(packer),
      memory_(std::move(memory)),
      samples_(file_.samples_path(), control) {}

WatchedProcess::~WatchedProcess() {
  // Its last kernel samples come after its end.
  if (gone_ && samples_.has_changed_records()) samples_.flush();
  if (packer_ != nullptr && has_ended_for_certain_) packer_->take(std::move(file_));
}

bool WatchedProcess::adopt() {
  const format::Samples& earlier = samples_.earlier_header();
  const bool has_sampler = earlier.pid != 0 && earlier.state == State::kSampling &&
                           is_sampler_running(file_.path.parent_path().c_str(), earlier.pid);
  if (has_sampler || header()->mode == Mode::kCounts || !memory_->is_running()) return false;
  const ProcessView& process = memory_->writable();
  if (process.header() != nullptr) store(process.header()->mode, Mode::kAdaptive);
  return process.header() != nullptr;
}

void WatchedProcess::attach() {
  if (!memory_->is_running()) {
    note_gone();
    return;
  }
  // Its own id holds in our namespace, even if /proc hides it.
  visible_pid_ = header()->identity.pid_namespace == own_namespace()
                     ? file_.name.pid
                     : callcap::visible_pid(file_.name.pid, header()->identity);
  threads_.set_visible_pid(visible_pid_);
  samples_.header().last_look = read_clock_pair(header()->clock);
  next_life_check_ns_ = samples_.header().last_look.ns + kLifeCheckIntervalNs;
  next_flush_ns_ = samples_.header().last_look.ns + kFlushIntervalNs;
  if (!samples_.flush()) return;
  if (header()->mode == Mode::kAdaptive) set_sampled(true);
  sampled_ |= (header()->prof & kSample) != 0;
}

unsigned WatchedProcess::look(uint64_t now_ns, uint64_t weight_ns) {
  if (gone_) return 0;
  const bool samples = is_sampled() && load(header()->ending) == abi::Ending::kUnknown;
  const auto round = samples ? threads_.sample(now_ns, weight_ns) : ThreadSampler::Round();
  if (now_ns >= next_life_check_ns_) check_life(now_ns, round.has_seen_a_move);
  return round.running_threads;
}

// Work has only prices for code without hooks, so a gate needs samples to check it by.
bool WatchedProcess::is_sampled() const {
  return !gone_ &&
         (sampled_ || (header()->mode == Mode::kCounts && load(header()->counts_blocks) != 0));
}

void WatchedProcess::expect_kernel_samples(KernelSight sight, uint64_t interval_ns) {
  if (sight == KernelSight::kNone) return;
  samples_.header().kernel_sight = sight;
  samples_.header().kernel_interval_ns = static_cast<uint32_t>(interval_ns);
}

std::optional<Destination> WatchedProcess::destination_of(uint32_t visible_tid) {
  if (!wants_kernel_samples() || load(header()->ending) != abi::Ending::kUnknown)
    return std::nullopt;
  std::optional<Destination> destination = threads_.destination_of(visible_tid, control_);
  if (destination) destination->records = {shared_from_this(), &kernel_records_};
  return destination;
}

void WatchedProcess::check_life(uint64_t now_ns, bool has_moved) {
  next_life_check_ns_ = now_ns + kLifeCheckIntervalNs;
  const bool flushes = now_ns >= next_flush_ns_;
  if (!has_moved && !memory_->is_running()) {
    note_gone();
    return;
  }
  samples_.header().last_look = read_clock_pair(header()->clock);
  // Most threads are named as their program starts.
  if (flushes || now_ns - header()->start.ns < kStartUpNs) names_.look(*memory_, visible_pid_);
  if (!flushes) return;
  next_flush_ns_ = now_ns + kFlushIntervalNs;
  if (!samples_.flush() && sampled_) set_sampled(false);
}

void WatchedProcess::note_gone() {
  gone_ = true;
  memory_->save();
  threads_.end_open_calls();
  format::Samples& samples = samples_.header();
  if (samples.state == State::kSampling) samples.state = State::kProcessGone;
  // Without a lock to go by, a process in another namespace may only be out of sight.
  const format::Identity& identity = header()->identity;
  has_ended_for_certain_ = samples.state == State::kProcessReaped || identity.holds_lock != 0 ||
                           (identity.pid_namespace == own_namespace() && own_namespace() != 0);
  // An archive has a checksum of its own.
  if (samples.checksum == 0 && has_ended_for_certain_ &&
      (packer_ == nullptr || !packer_->is_worthwhile()))
    samples.checksum = recording::close_process_file(file_);
  samples_.flush();
}

void WatchedProcess::note_reaped(int wait_status) {
  format::Samples& samples = samples_.header();
  if (!gone_) samples.last_look = read_clock_pair(header()->clock);
  samples.state = State::kProcessReaped;
  samples.wait_status = static_cast<uint32_t>(wait_status);

  note_gone();
}

void WatchedProcess::detach() {
  if (gone_) return;
  if (!memory_->is_running()) {
    note_gone();
    return;
  }
  samples_.header().last_look = read_clock_pair(header()->clock);
  threads_.end_open_calls();
  samples_.header().state = State::kDetached;
  samples_.flush();
  if (sampled_) set_sampled(false);
}

void WatchedProcess::end_window() {
  if (gone_) return;
  if (!memory_->is_running()) {
    note_gone();
    return;
  }
  gone_ = true;
  samples_.header().last_look = read_clock_pair(header()->clock);
  threads_.end_open_calls();
  samples_.header().state = State::kCopied;
  samples_.flush();
}

void WatchedProcess::set_sampled(bool sampled) {
  const ProcessView& process = memory_->writable();
  sampled_ = sampled && process.header() != nullptr;
  if (process.header() != nullptr) callcap::set_sampled(process, sampled);
}

}  // namespace callcap::sampler
