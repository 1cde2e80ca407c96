// What the three measuring interfaces share: names, and their statistics in the recording.
//
// A name is private memory that a forked child keeps, so ids stay valid there. Its series belongs
// to one process, so the child starts empty.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>

#include "common/recording/format/collected.h"
#include "runtime/base/short_lock.h"
#include "runtime/core/standby.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

inline constexpr size_t kMaxMeasureNameBytes = 255;
inline constexpr uint32_t kMaxMeasureNames = 65'535;

struct NameKey {
  MeasureSource source;
  const void* owner = nullptr;  // Equal names of different owners are different values.
  const char* name = "";
  const char* description = "";
  const char* unit = "";
  bool higher_is_better = false;
};

struct Name;

struct PendingStart {
  int64_t time_ns;
  uint32_t tid;
};

struct alignas(64) Series {
  static constexpr uint32_t kStartsAtHand = 2;

  const void* lock;
  uintptr_t owner;          // See owner_of_series.
  format::Measure* record;  // In private memory if the recording has no room.
  Name* name;

  // For incidents.
  LogType kind;
  bool has_kind;
  uint32_t start_count;
  int64_t last_note_ns;  // 0 if there is none.
  PendingStart starts_at_hand[kStartsAtHand];
  PendingStart* more_starts;

  // For API calls.
  Series* next_called;
  bool is_listed;
};

struct Name {
  Name* next_in_bucket;
  uint32_t hash;
  uint32_t length;
  NameKey key;
  Series* series;
  uint16_t incident_id;
};

// Null past kMaxMeasureNames, which is counted as a loss. Takes no lock if the name is known.
Name* intern_name(const NameKey& key);

// It differs in a forked child, and once a program in standby has a recording of its own. Windows
// have no measures.
inline uintptr_t owner_of_series() {
  return load(config.stage) == Stage::kOwnRecording ? reinterpret_cast<uintptr_t>(process.header)
                                                    : pid_in_standby();
}

Series* start_series(Name& name);

inline Series* series_of(Name& name) {
  Series* series = load(name.series);
  return series != nullptr && series->owner == owner_of_series() ? series : start_series(name);
}

// Both need the series' lock.
void add_sample(Statistics& statistics, double value);
void close_statistics(format::Measure& record);

inline int64_t now_ns() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

}  // namespace callcap::runtime
