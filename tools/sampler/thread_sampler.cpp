#include "tools/sampler/thread_sampler.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "common/recording/format/stopwatch.h"
#include "common/recording/shared/clock.h"
#include "common/recording/shared/switches.h"
#include "common/recording/shared/tasks.h"
#include "common/recording/store/external_symbol.h"
#include "tools/sampler/libraries.h"

namespace callcap::sampler {
namespace {

// A server may have hundreds of idle threads, and asking about each would leave few samples for the
// busy ones.
constexpr uint64_t kSoundAsleepNs = 20'000'000;
constexpr uint32_t kLooksPerQuestion = 8;

constexpr uint64_t kLongestWithoutQuestionNs = 4'000'000;

bool is_moving(const format::Thread& thread) {
  constexpr uint64_t kPatienceNs = 300;
  const uint64_t first = thread.cursor.current.address();
  for (const uint64_t end_ns = monotonic_ns() + kPatienceNs; monotonic_ns() < end_ns;) {
    if (thread.cursor.current.address() != first) return true;
  }
  return false;
}

uint64_t growth(uint64_t before, uint64_t after) { return after - std::min(before, after); }

uint64_t timer_tick_ns() {
  timespec tick{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  return static_cast<uint64_t>(tick.tv_nsec);
}

// The kernel books a wait for a processor only once the thread runs again. So if it has booked
// anything, the present wait began since the last look.
uint64_t still_unbooked(uint64_t unbooked_ns, uint64_t awake_ns, uint64_t booked_ns) {
  const uint64_t rest_ns = growth(booked_ns, unbooked_ns + awake_ns);
  return booked_ns != 0 ? std::min(rest_ns, awake_ns) : rest_ns;
}

}  // namespace

ThreadSampler::Round ThreadSampler::sample(uint64_t now_ns, uint64_t weight_ns) {
  ++file_.header().rounds;
  Round round;
  process_.for_each_thread([&](const format::Thread& thread) {
    Watched& watched = threads_[&thread];
    const Sample sample{.tid = load(thread.tid),
                        .phase = load(process_.header()->phase),
                        .now_ns = now_ns,
                        .weight_ns = weight_ns};
    const bool records =
        load(thread.finished) == 0 && format::stopwatch::is_running(load(thread.stopwatch));
    if (watched.watch && (!records || watched.watch->last.tid != sample.tid))
      stop_watching(watched);
    if (!records || !look_at(thread, watched, sample)) return;
    ++round.running_threads;
    round.has_seen_a_move |= watched.watch->is_moving;
  });
  return round;
}

// Returns whether it was running.
bool ThreadSampler::look_at(const format::Thread& thread, Watched& watched, Sample sample) {
  if (!watched.watch) {
    const uint32_t tid = shares_ids() ? sample.tid : visible_tid(visible_pid_, sample.tid);
    watched.watch.emplace(
        Watch{{visible_pid_, tid}, {.tid = sample.tid}, tid, thread.cursor.thread_number});
    watched_by_tid_[tid] = &thread;
  }
  Watch& watch = *watched.watch;
  watch.flips = load(thread.flips);
  const ProcessView::Position position = process_.position_of(thread);
  if (position.node == nullptr) return false;
  sample.node = process_.address_of(position.node);
  sample.call = position.external_call;
  const bool was_in_runtime = load(thread.is_in_runtime) != 0;
  const bool was_in_thunk = load(thread.is_in_thunk) != 0;
  // Asking takes most of a round's time, and says little of a thread that is seen to run.
  const bool was_moving = std::exchange(watch.is_moving, is_moving(thread));
  if (!was_moving || !watch.is_moving || sample.phase != watch.last.phase ||
      sample.now_ns > watch.times_read_ns + kLongestWithoutQuestionNs)
    ask_kernel(thread, watched, watch, sample);
  if (was_in_thunk && !sample.blocked)
    account_of(thread, watched, sample.phase).in_thunks_us += sample.weight_ns / 1000;
  if (sample.blocked && (was_in_runtime || load(thread.is_in_runtime) != 0)) {
    account_of(thread, watched, sample.phase).blocked_in_runtime_ns += sample.weight_ns;
    return false;
  }
  // If it has moved meanwhile, it was running at one of the two places.
  if (const ProcessView::Position now = process_.position_of(thread);
      sample.blocked &&
      (now.node != position.node || now.external_call != position.external_call)) {
    const bool waits_now =
        now.node != nullptr && watch.task.status().value_or(TaskFiles::Status()).is_blocked;
    const ProcessView::Position later = process_.position_of(thread);
    sample.blocked =
        waits_now && later.node == now.node && later.external_call == now.external_call;
    if (sample.blocked) {
      sample.node = process_.address_of(now.node);
      sample.call = now.external_call;
    }
  }
  place_queueing(watch, sample.queued_ns);
  const bool has_moved = sample.node != watch.last.node || sample.call != watch.last.call;
  watch.unmoved_ns = sample.blocked ? 0 : (has_moved ? 0 : watch.unmoved_ns) + sample.weight_ns;
  watch.last = sample;

  auto& samples = samples_at<format::NodeSamples>(sample);
  ++samples.count;
  samples.weight_ns += sample.weight_ns;
  samples.blocked_ns += sample.blocked ? sample.weight_ns : 0;
  if (sample.is_unknown) samples_at<format::UnknownSamples>(sample).weight_ns += sample.weight_ns;
  timeline_.add({.record = {},
                 .node = sample.node,
                 .start_ns = static_cast<int64_t>(sample.now_ns - sample.weight_ns),
                 .end_ns = static_cast<int64_t>(sample.now_ns),
                 .weight_ns = sample.weight_ns,
                 .queued_ns = 0,
                 .tid = sample.tid,
                 .thread_number = thread.cursor.thread_number,
                 .draws = 1,
                 .call = static_cast<uint8_t>(sample.call),
                 .blocked = static_cast<uint8_t>(sample.blocked)});
  follow_calls(watched, sample);
  if (load(thread.has_folds) != 0 && process_.header()->mode != Mode::kCounts &&
      std::ranges::any_of(open_calls_, &OpenCall::is_fold))
    ask_for_stack(thread, sample);
  return !sample.blocked;
}

void ThreadSampler::ask_kernel(const format::Thread& thread, Watched& watched, Watch& watch,
                               Sample& sample) {
  const uint64_t last_event = load(thread.last_event);
  const bool sleeps_on = std::exchange(watch.last_event, last_event) == last_event &&
                         watch.last.blocked && sample.node == watch.last.node &&
                         sample.call == watch.last.call;
  watch.asleep_ns = sleeps_on ? watch.asleep_ns + sample.weight_ns : 0;
  if (watch.asleep_ns > kSoundAsleepNs && sample.phase == watch.last.phase &&
      ++watch.skipped % kLooksPerQuestion != 0) {
    sample.blocked = true;
    return;
  }
  const std::optional<TaskFiles::Status> status = watch.task.status();
  sample.blocked = status && status->is_blocked;
  sample.is_unknown = !status && !watch.is_moving;
  if (!status) return;
  std::optional<TaskFiles::Times> times = watch.task.times();
  if (!watch.times) watch.has_fine_times = times.has_value();
  if (!watch.has_fine_times) times = {.cpu_ns = status->cpu_ns};
  if (!times) return;
  // On a busy machine we may have lost the processor since the round began.
  const uint64_t read_ns = monotonic_ns();
  if (watch.times) {
    format::ThreadSamples& account = account_of(thread, watched, sample.phase);
    const uint64_t cpu_ns = growth(watch.times->cpu_ns, times->cpu_ns);
    sample.queued_ns = growth(watch.times->queued_ns, times->queued_ns);
    const uint64_t watched_ns = read_ns - watch.times_read_ns;
    account.watched_ns += watched_ns;
    account.cpu_ns += cpu_ns;
    account.queued_ns += sample.queued_ns;
    account.system_ns += growth(watch.system_ns, status->system_ns);
    const bool may_be_queued = watch.has_fine_times && !sample.blocked && !watch.is_moving;
    const uint64_t awake_ns = watch.last.blocked ? sample.weight_ns : watched_ns;
    watch.unbooked_ns =
        may_be_queued ? still_unbooked(watch.unbooked_ns, awake_ns, cpu_ns + sample.queued_ns) : 0;
  }
  watch.times = times;
  watch.times_read_ns = read_ns;
  watch.system_ns = std::max(watch.system_ns, status->system_ns);
}

// A thread does not move while it is queued, so that was where the last samples saw it.
void ThreadSampler::place_queueing(Watch& watch, uint64_t queued_ns) {
  const uint64_t seen_ns = std::min(queued_ns, watch.unmoved_ns);
  if (seen_ns == 0) return;
  samples_at<format::QueuedSamples>(watch.last).weight_ns += seen_ns;
  timeline_.add_queued(watch.thread_number, seen_ns);
  watch.unmoved_ns -= seen_ns;
}

// A thread that is blocked answers many requests at once.
void ThreadSampler::ask_for_stack(const format::Thread& seen, const Sample& sample) {
  const ProcessView& writable = memory_.writable();
  auto* thread = writable.header() != nullptr
                     ? writable.record_at<format::Thread>(process_.address_of(&seen))
                     : nullptr;
  if (thread == nullptr || thread->record.size < sizeof *thread) return;
  format::StackRequest& request = thread->stack_request;
  request.node.set(writable.at<format::Node>(sample.node));
  fetch_add(sample.blocked ? request.blocked_us : request.running_us,
            static_cast<uint32_t>(sample.weight_ns / 1000));
  const uint32_t stamp = load(thread->seen_stamp);
  replace(thread->cursor.stamp, stamp, stamp + format::StackRequest::kStampStep);
}

void ThreadSampler::follow_calls(Watched& watched, const Sample& sample) {
  find_open_calls(sample, process_, open_calls_);
  watched.stalls.note(sample, open_calls_, file_);
  watched.slow_calls.note(sample, open_calls_, process_, file_);
}

// The kernel will not tell of a last wait for a processor, since the thread may be gone.
void ThreadSampler::stop_watching(Watched& watched) {
  if (!watched.watch) return;
  Watch& watch = *watched.watch;
  // The account of a thread that is running is up to a timer tick behind too.
  if (watched.account && watch.unbooked_ns > timer_tick_ns()) {
    file_.change<format::ThreadSamples>(*watched.account).queued_ns += watch.unbooked_ns;
    place_queueing(watch, watch.unbooked_ns);
  }
  follow_calls(watched, {.phase = watch.last.phase, .queued_ns = watch.unbooked_ns});
  watched_by_tid_.erase(watch.visible_tid);
  watched.watch.reset();
}

void ThreadSampler::end_open_calls() {
  for (auto& [thread, watched] : threads_) stop_watching(watched);
}

bool ThreadSampler::shares_ids() const { return visible_pid_ == process_.header()->pid; }

// Null if it has none.
const format::Thread* ThreadSampler::find_record(uint32_t visible_tid) const {
  const uint32_t tid = shares_ids() ? visible_tid : ids_of(visible_tid).own_tid;
  const format::Thread* found = nullptr;
  process_.for_each_thread([&](const format::Thread& thread) {
    if (found == nullptr && load(thread.tid) == tid) found = &thread;
  });
  return found;
}

std::optional<Destination> ThreadSampler::destination_of(uint32_t visible_tid,
                                                         const format::Control& control) const {
  const format::Process& header = *process_.header();
  Destination destination{.records = nullptr, .phase = load(header.phase)};
  const auto watched = watched_by_tid_.find(visible_tid);
  const bool is_watched = watched != watched_by_tid_.end();
  // A thread that has ended leaves its record to the next.
  if (is_watched && load(watched->second->tid) != threads_.at(watched->second).watch->last.tid)
    return std::nullopt;
  const format::Thread* thread = is_watched ? watched->second : find_record(visible_tid);
  if (thread == nullptr)
    return should_record(control, header, 0) ? std::optional(destination) : std::nullopt;
  // One that no round has seen yet may have recorded from its start.
  const uint32_t flips = is_watched ? threads_.at(thread).watch->flips : 1;
  if (load(thread->flips) != flips || load(thread->finished) != 0 ||
      !format::stopwatch::is_running(load(thread->stopwatch)))
    return std::nullopt;
  const ProcessView::Position position = process_.position_of(*thread);
  if (position.node == nullptr) return std::nullopt;
  destination.thread = process_.address_of(thread);
  destination.node = process_.address_of(position.node);
  destination.call = position.external_call;
  // A scope is part of the function that holds it.
  for (const format::Node* node = position.node; node != nullptr && destination.key == 0;) {
    const format::Function* function = process_.follow(node->function);
    if (function != nullptr && (function->flags & abi::kCompilerMask) != 0)
      destination.key = abi::key_of(function->id);
    const format::Node* parent = process_.follow(node->parent);
    node = parent < node ? parent : nullptr;
  }
  return destination;
}

binaries::LibraryFunction ThreadSampler::external_call(uint64_t node, uint32_t call) {
  const auto* function = process_.record_at<format::Function>(
      process_.address_of(process_.record_at<format::Node>(node)->function.get()));
  if (function == nullptr) return {};
  const std::string symbol = recording::external_symbol(
      {reinterpret_cast<const char*>(function), function->record.size}, call);
  const auto [entry, is_new] = libraries_.try_emplace(symbol);
  if (is_new) entry->second = library_defining(symbol, live_thread_of(visible_pid_));
  return {symbol, entry->second};
}

template <class Samples>
Samples& ThreadSampler::samples_at(const Sample& sample) {
  const auto [entry, is_new] =
      records_.try_emplace({Samples::kKind, sample.node, sample.call, sample.phase});
  if (!is_new) return file_.change<Samples>(entry->second);
  entry->second = file_.add<Samples>();
  const std::string library =
      sample.call != 0 ? external_call(sample.node, sample.call).library : "";
  if (library.size() >= sizeof Samples::library) {
    auto& whole = file_.change<format::LibraryName>(file_.add<format::LibraryName>());
    library.copy(whole.name, sizeof whole.name - 1);
  }
  auto& record = file_.change<Samples>(entry->second);
  library.copy(record.library, sizeof record.library - 1);
  record.node = sample.node;
  record.call = sample.call;
  record.phase = sample.phase;
  return record;
}

format::ThreadSamples& ThreadSampler::account_of(const format::Thread& thread, Watched& watched,
                                                 uint32_t phase) {
  const auto has_room = [&](const format::ThreadSamples& account) {
    return account.phase == phase && account.in_thunks_us < INT32_MAX;
  };
  if (!watched.account || !has_room(file_.get<format::ThreadSamples>(*watched.account)))
    watched.account = file_.add<format::ThreadSamples>();
  auto& account = file_.change<format::ThreadSamples>(*watched.account);
  account.thread = process_.address_of(&thread);
  account.phase = phase;
  return account;
}

}  // namespace callcap::sampler
