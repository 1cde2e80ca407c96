#include "collect/counters.h"

#include "collect/kernel_event.h"
#include "collect/node_values.h"
#include "core/current.h"
#include "core/guards.h"
#include "core/private_state.h"
#include "core/warn.h"

namespace callcap::runtime {

struct CounterReadings {
  const Thread* thread;  // Another one in a forked child.
  uint32_t epoch;
  uint32_t begun;  // A bit for each counter.
  uint32_t valid;
  uint64_t last[format::kMaxCounters];
  uint64_t now[format::kMaxCounters];
  KernelEvent events[format::kMaxKernelCounters];
};

namespace {

using format::kMaxUserCounters;

void open_events(CounterReadings& readings) {
  for (size_t index = 0; index < image.kernel_counters.count; ++index) {
    const KernelCounter& counter = *image.kernel_counters.chosen[index];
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
  if (local.readings == nullptr)
    local.readings = static_cast<CounterReadings*>(sys::map_anonymous(sizeof(CounterReadings)));
  CounterReadings* readings = local.readings;
  if (readings == nullptr || readings->thread == &thread) return readings;
  // Only a thread that is older than a counter can have calls open that the counter has missed.
  readings->begun = thread.first_counters;
  readings->thread = &thread;
  readings->valid = 0;
  open_events(*readings);
  return readings;
}

// With a dormant thread in place, hooks in the readers count nothing.
void call_readers() {
  Thread* thread = __callcap_thread_v1;
  set_own_thread(&dormant_thread);
  local.attaching = true;
  for (uint32_t index = 0; index < load(image.user_counter_count); ++index) {
    const UserCounter& counter = image.user_counters[index];
    const void* no_lock = nullptr;
    const ShortLock lock(counter.is_synchronized ? no_lock : process.counter_locks[index]);
    local.readings->now[index] = static_cast<uint64_t>(counter.read());
  }
  local.attaching = false;
  set_own_thread(thread);
}

// Each returns a bit for every counter that it has read.
uint32_t read_kernel_counters(CounterReadings& readings, uint64_t* values) {
  uint32_t read = 0;
  for (size_t index = 0; index < image.kernel_counters.count; ++index) {
    if (readings.events[index].read(values[kMaxUserCounters + index]))
      read |= 1U << (kMaxUserCounters + index);
  }
  return read;
}

uint32_t read_user_counters() {
  const uint32_t count = load(image.user_counter_count);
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
  using Type = format::Counter::Type;
  for (counters &= ~static_cast<uint32_t>(values.uncounted); counters != 0;
       counters &= counters - 1) {
    const int index = __builtin_ctz(counters);
    const auto step = static_cast<int64_t>(readings.now[index] - readings.last[index]);
    add_unlocked(values.counters[index], static_cast<uint64_t>(step));
    format::Counter& counter = process.header->counters[index];
    const bool falls = counter.type == Type::kFallsByOne || counter.type == Type::kFalls;
    if (counter.type != Type::kMovesBothWays && (falls ? step > 0 : step < 0))
      counter.broke_its_type = 1;
  }
}

void take_readings(Thread& thread, Node& node, bool charges) {
  if (!is_recording(thread)) return;
  // A handler must neither find a reader's lock held nor charge an interval twice.
  const BlockedSignals blocked;
  CounterReadings* readings = own_readings(thread);
  if (readings == nullptr) return;
  const uint32_t epoch = load(thread.epoch);
  const uint32_t read = read_kernel_counters(*readings, readings->now) | read_user_counters();
  // After a flip by someone else, there is no telling how much of the interval was recorded.
  if (charges && epoch == readings->epoch) {
    if (format::NodeValues* values = values_of(thread, node))
      add_differences(*readings, read & readings->valid, *values);
  }
  if ((read & ~readings->begun) != 0) mark_open_calls(thread, node, read & ~readings->begun);
  for (size_t index = 0; index < format::kMaxCounters; ++index)
    readings->last[index] = readings->now[index];
  readings->begun |= read;
  readings->valid = read;
  readings->epoch = epoch;
}

}  // namespace

void charge_counters(Thread& thread, Node& node) { take_readings(thread, node, true); }

void restart_counters(Thread& thread) { take_readings(thread, current_node(thread), false); }

void skip_own_counts(Thread& thread) {
  CounterReadings* readings = local.readings;
  if (readings != nullptr && readings->thread == &thread && is_recording(thread))
    read_kernel_counters(*readings, readings->last);
}

void describe_counters(format::Process& header) {
  const auto describe = [&](size_t index, const char* name, format::Counter::Type type) {
    header.counters[index].type = type;
    text::copy(header.counters[index].name, name, text::length(name));
  };
  for (size_t index = 0; index < image.user_counter_count; ++index) {
    describe(index, image.user_counters[index].name, image.user_counters[index].type);
  }
  for (size_t index = 0; index < image.kernel_counters.count; ++index) {
    describe(kMaxUserCounters + index, image.kernel_counters.chosen[index]->name,
             format::Counter::Type::kRises);
  }
}

void release_counters() {
  CounterReadings* readings = exchange(local.readings, nullptr);
  if (readings == nullptr) return;
  for (KernelEvent& event : readings->events) event.close();
  sys::unmap(readings, sizeof *readings);
}

}  // namespace callcap::runtime
