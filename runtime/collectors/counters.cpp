#include "runtime/collectors/counters.h"

#include "common/recording/shared/kernel_counters.h"
#include "runtime/base/environment.h"
#include "runtime/base/guards.h"
#include "runtime/base/short_lock.h"
#include "runtime/base/warn.h"
#include "runtime/collectors/node_values.h"
#include "runtime/core/collector.h"
#include "runtime/core/current.h"
#include "runtime/core/thread_state.h"

namespace callcap::runtime {

struct CounterReadings {
  const Thread* thread;  // Another one in a forked child.
  uint32_t flips;
  uint32_t begun;  // A bit for each counter.
  uint32_t valid;
  uint64_t last[kMaxCounters];
  uint64_t now[kMaxCounters];
  KernelEvent events[kMaxKernelCounters];
};

namespace {

struct ReaderLocks {
  const void* holders[kMaxUserCounters];
};

constinit KernelCounters kernel_counters;
constinit UserCounter user_counters[kMaxUserCounters];
constinit uint32_t user_counter_count = 0;

void open_events(CounterReadings& readings) {
  for (size_t index = 0; index < kernel_counters.count; ++index) {
    const KernelCounter& counter = *kernel_counters.chosen[index];
    readings.events[index].close();
    const int error = readings.events[index].open(counter);
    if (error == 0) continue;
    process.header->counters[kMaxUserCounters + index].error = static_cast<uint16_t>(error);
    Warning warning;
    warn_of_trouble(warning << "cannot count " << counter.name << ": "
                            << why_counter_failed(error));
  }
}

CounterReadings* own_readings(const Thread& thread) {
  if (local().counter_readings == nullptr)
    local().counter_readings =
        static_cast<CounterReadings*>(sys::map_anonymous(sizeof(CounterReadings)));
  CounterReadings* readings = local().counter_readings;
  if (readings == nullptr || readings->thread == &thread) return readings;
  // Only a thread that is older than a counter can have calls open that the counter has missed.
  readings->begun = thread.first_counters;
  readings->thread = &thread;
  readings->valid = 0;
  open_events(*readings);
  return readings;
}

void call_readers(void* /*unused*/) {
  const IgnoredHooks ignored;
  for (uint32_t index = 0; index < load(user_counter_count); ++index) {
    const UserCounter& counter = user_counters[index];
    const void* no_lock = nullptr;
    const ShortLock lock(counter.is_synchronized ? no_lock
                                                 : per_process<ReaderLocks>().holders[index]);
    local().counter_readings->now[index] = static_cast<uint64_t>(counter.read());
  }
}

// Each returns a bit for every counter that it has read.
uint32_t read_kernel_counters(CounterReadings& readings, uint64_t* values) {
  uint32_t read = 0;
  for (size_t index = 0; index < kernel_counters.count; ++index) {
    if (readings.events[index].read(values[kMaxUserCounters + index]))
      read |= 1U << (kMaxUserCounters + index);
    if (readings.events[index].has_taken_turns())
      process.header->counters[kMaxUserCounters + index].error = EBUSY;
  }
  return read;
}

uint32_t read_user_counters() {
  const uint32_t count = load(user_counter_count);
  if (count != 0) call_into_libc(call_readers);
  return (1U << count) - 1;
}

void mark_open_calls(Thread& thread, Node& current, uint32_t counters) {
  for (Node* node = &current; node != nullptr; node = node->parent.get()) {
    if (format::NodeValues* values = values_of(thread, *node)) values->uncounted |= counters;
  }
}

void add_differences(const CounterReadings& readings, uint32_t counters,
                     format::NodeValues& values) {
  for (counters &= ~values.uncounted; counters != 0; counters &= counters - 1) {
    const int index = __builtin_ctz(counters);
    const auto step = static_cast<int64_t>(readings.now[index] - readings.last[index]);
    add_unlocked(values.counters[index], static_cast<uint64_t>(step));
    format::Counter& counter = process.header->counters[index];
    if (counter.type != CounterType::kMovesBothWays && (falls(counter.type) ? step > 0 : step < 0))
      counter.broke_its_type = 1;
  }
}

void take_readings(Thread& thread, Node& node, bool charges) {
  if (!is_recording(thread)) return;
  // A handler must neither find a reader's lock held nor charge an interval twice.
  const BlockedSignals blocked;
  CounterReadings* readings = own_readings(thread);
  if (readings == nullptr) return;
  const uint32_t flips = load(thread.flips);
  const uint32_t read = read_kernel_counters(*readings, readings->now) | read_user_counters();
  // After a flip by someone else, there is no telling how much of the interval was recorded.
  if (charges && flips == readings->flips) {
    if (format::NodeValues* values = values_of(thread, node))
      add_differences(*readings, read & readings->valid, *values);
  }
  if ((read & ~readings->begun) != 0) mark_open_calls(thread, node, read & ~readings->begun);
  for (size_t index = 0; index < kMaxCounters; ++index)
    readings->last[index] = readings->now[index];
  readings->begun |= read;
  readings->valid = read;
  readings->flips = flips;
}

void charge_counters(Thread& thread, Node& node) { take_readings(thread, node, true); }

void restart_counters(Thread& thread) { take_readings(thread, current_node(thread), false); }

void skip_own_counts(Thread& thread) {
  CounterReadings* readings = local().counter_readings;
  if (readings != nullptr && readings->thread == &thread && is_recording(thread))
    read_kernel_counters(*readings, readings->last);
}

void describe_counters(format::Process& header) {
  const auto describe = [&](size_t index, const char* name, CounterType type) {
    header.counters[index].type = type;
    text::copy(header.counters[index].name, name, text::length(name));
  };
  for (size_t index = 0; index < user_counter_count; ++index) {
    describe(index, user_counters[index].name, user_counters[index].type);
  }
  for (size_t index = 0; index < kernel_counters.count; ++index) {
    describe(kMaxUserCounters + index, kernel_counters.chosen[index]->name, CounterType::kRises);
  }
}

void release_counters() {
  CounterReadings* readings = exchange(local().counter_readings, nullptr);
  if (readings == nullptr) return;
  for (KernelEvent& event : readings->events) event.close();
  sys::unmap(readings, sizeof *readings);
}

// A call that begins now is not one of those that were open when a counter began.
uint64_t note_entry(Thread& /*thread*/, const Node& /*caller*/, Node& node, uint64_t now) {
  if (format::NodeValues* values = place_for_values(node).get()) values->uncounted = 0;
  return now;
}

void note_older_counters(Thread& thread) {
  thread.first_counters = ~0U << kMaxUserCounters | ((1U << user_counter_count) - 1);
}

void choose_kernel_counters() {
  read_option(kCounterVariable, parse_counters, kCounterChoices, kernel_counters);
  if (kernel_counters.count != 0 || user_counter_count != 0) start_reading_counters(nullptr);
}

}  // namespace

extern constinit const Collector kCounterCollector{.configure = choose_kernel_counters,
                                                   .start_process = describe_counters,
                                                   .start_thread = note_older_counters,
                                                   .finish_thread = release_counters,
                                                   .charge = charge_counters,
                                                   .skip = skip_own_counts,
                                                   .restart = restart_counters,
                                                   .enter = note_entry};

int add_user_counter(const UserCounter& counter) {
  const BlockedSignals blocked;
  const ProcessLock lock(blocked);
  const uint32_t index = user_counter_count;
  for (uint32_t other = 0; other < index; ++other) {
    if (text::equal(user_counters[other].name, counter.name)) return -EEXIST;
  }
  if (index == kMaxUserCounters) return -ENOSPC;
  user_counters[index] = counter;
  format::Process* header = config.stage == Stage::kOwnRecording ? process.header : nullptr;
  if (header != nullptr) header->counters[index].type = counter.type;
  store(user_counter_count, index + 1);
  if (header != nullptr) describe_counters(*header);
  return static_cast<int>(index);
}

void start_reading_counters(Thread* thread) {
  watch_calls(kCounterCollector);
  if (thread != nullptr) restart_counters(*thread);
}

}  // namespace callcap::runtime
