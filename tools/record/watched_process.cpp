#include "record/watched_process.h"

#include <unistd.h>

#include "common/atomics.h"
#include "common/clock.h"
#include "common/switches.h"
#include "common/sys.h"
#include "format/collected.h"
#include "format/gate.h"
#include "reader/seal.h"

namespace callcap::record {
namespace {

using State = format::Samples::State;

constexpr uint64_t kLifeCheckIntervalNs = 10'000'000;
constexpr uint64_t kFlushIntervalNs = 100'000'000;

}  // namespace

WatchedProcess::WatchedProcess(reader::ProcessFile file)
    : file_(std::move(file)),

      view_(file_.path.c_str(), MappedProcess::Access::kRead),
      samples_(file_.samples_path()) {}

bool WatchedProcess::adopt() {
  const format::Samples& earlier = samples_.earlier_header();
  const bool has_sampler =
      earlier.pid != 0 && earlier.state == State::kSampling && is_live_task(earlier.pid);
  if (has_sampler || header()->mode == format::Mode::kCounts || !is_running(file_.name))
    return false;
  const MappedProcess process(file_.path.c_str(), MappedProcess::Access::kReadWrite);
  if (process.header() != nullptr) store(process.header()->mode, format::Mode::kAdaptive);
  return process.header() != nullptr;
}

void WatchedProcess::attach() {
  if (!is_running(file_.name)) {
    note_gone();
    return;
  }
  samples_.header().last_look = read_clock_pair(header()->clock);
  next_life_check_ns_ = samples_.header().last_look.ns + kLifeCheckIntervalNs;
  next_flush_ns_ = samples_.header().last_look.ns + kFlushIntervalNs;
  if (!samples_.flush()) return;
  if (header()->mode == format::Mode::kAdaptive) set_sampled(true);
  sampled_ |= (header()->prof & format::kSample) != 0;
}

unsigned WatchedProcess::look(uint64_t now_ns, uint64_t weight_ns) {
  if (gone_) return 0;
  const bool samples = sampled_ && load(header()->ending) == format::Ending::kUnknown;
  const unsigned running_threads = samples ? threads_.sample(now_ns, weight_ns) : 0;
  if (now_ns >= next_life_check_ns_) check_life(now_ns);
  return running_threads;
}

void WatchedProcess::check_life(uint64_t now_ns) {
  next_life_check_ns_ = now_ns + kLifeCheckIntervalNs;
  const bool flushes = now_ns >= next_flush_ns_;
  // The quick test misses an exec, and is wrong about a process that outlives its first thread.
  if ((flushes || !is_live_task(file_.name.pid)) && !is_running(file_.name)) {
    note_gone();
    return;
  }
  samples_.header().last_look = read_clock_pair(header()->clock);
  if (!flushes) return;
  next_flush_ns_ = now_ns + kFlushIntervalNs;
  if (!samples_.flush() && sampled_) set_sampled(false);
}

void WatchedProcess::note_gone() {
  gone_ = true;
  threads_.end_open_calls();
  format::Samples& samples = samples_.header();
  if (samples.state == State::kSampling) samples.state = State::kProcessGone;
  // One that has only become unreadable to us, by changing its user, is still writing.
  if (samples.seal == 0 && !is_live_task(file_.name.pid)) seal();
  samples_.flush();
}

void WatchedProcess::seal() {
  const uint64_t used = load(header()->used);
  if (const char* bytes = view_.at<char>(header()->base.address(), used)) {
    samples_.header().seal = reader::seal_of({bytes, used}, used);
  }
  // A process that exits cuts its sparse file to size itself; a killed one cannot.
  const uint64_t size = (used + sys::kPageSize - 1) / sys::kPageSize * sys::kPageSize;
  std::error_code ignored;
  if (size < std::filesystem::file_size(file_.path, ignored))
    std::filesystem::resize_file(file_.path, size, ignored);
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
  if (!is_running(file_.name)) {
    note_gone();
    return;
  }
  samples_.header().last_look = read_clock_pair(header()->clock);
  threads_.end_open_calls();
  samples_.header().state = State::kDetached;
  samples_.flush();
  if (sampled_) set_sampled(false);
}

// Through a passing mapping, because a lasting writable one marks a member of the recording.
void WatchedProcess::set_sampled(bool sampled) {
  MappedProcess process(file_.path.c_str(), MappedProcess::Access::kReadWrite);
  sampled_ = sampled && process.header() != nullptr;
  if (process.header() == nullptr) return;
  exchange(process.header()->sampled, sampled ? 1 : 0);
  if (sampled) return;

  process.for_each_thread([&](format::Thread& thread) { leave_fast_path(process, thread); });
}

}  // namespace callcap::record
