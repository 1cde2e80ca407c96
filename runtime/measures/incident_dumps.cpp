// Msr_Dump and Msr_DumpStats.
#include <algorithm>
#include <cstdio>

#include "common/recording/terms/statistics.h"
#include "runtime/core/rings.h"
#include "runtime/core/threads.h"
#include "runtime/measures/incidents.h"
#include "runtime/measures/output.h"

#pragma GCC visibility push(default)
#include "measure.h"
#pragma GCC visibility pop

namespace callcap::runtime {
namespace {

using format::LogEntry;
using Type = LogType;

constexpr const char* kLogLine = "%13s  %-7s %13s  %s\n";
constexpr const char* kStatisticsLine = "%8s %13s %13s %13s %13s  %s\n";

struct Field {
  char text[40] = "-.";

  template <class Number>
  static Field of(const char* format, Number number) {
    Field field;
    std::snprintf(field.text, sizeof field.text, format, number);
    return field;
  }

  static Field of_time(double ns) {
    const auto tens_of_us = static_cast<long long>((ns + 5000) / 10'000);
    Field field;
    std::snprintf(field.text, sizeof field.text, "%lld.%03lld,%02lld", tens_of_us / 100'000,
                  tens_of_us / 100 % 1000, tens_of_us % 100);
    return field;
  }
};

template <class Visit>
void for_each_ring(Visit visit) {
  if (own_thread() == nullptr) return;
  for (Thread* thread = process.header->newest_thread.get(); thread != nullptr;
       thread = thread->older.get()) {
    if (format::Ring* ring = thread->rings[format::kIncidentLog].get()) visit(*ring);
  }
}

// Copies the session's entries, and returns how many there are.
size_t gather(LogEntry* entries, size_t room) {
  size_t count = 0;
  for_each_ring([&](format::Ring& ring) {
    const uint64_t written = load(ring.written);
    for (uint64_t number = written - std::min<uint64_t>(written, ring.capacity);
         number < written && count < room; ++number) {
      const auto& entry =
          entry_in<LogEntry>(ring, static_cast<uint32_t>(number) & (ring.capacity - 1));
      const uint32_t stamp = load(entry.stamp);
      entries[count] = entry;
      full_fence();
      const bool is_whole =
          stamp == static_cast<uint32_t>(number + 1) && load(entry.stamp) == stamp;
      if (is_whole && entries[count].time_ns >= incident_session.time_zero_ns &&
          entries[count].id <= incident_session.count)
        ++count;
    }
  });
  return count;
}

void print_entry(FILE* file, const LogEntry& entry, int64_t oldest_ns) {
  constexpr const char* kTypes[] = {"START", "STOP", "NOTE", "INTEGER", "RESET"};
  const auto value = static_cast<int64_t>(entry.value);
  Field delta;
  if (entry.has_value != 0 && entry.type == Type::kInteger) {
    delta = Field::of("%d", static_cast<int>(value));
  } else if (entry.has_value != 0 && entry.time_ns - value >= oldest_ns) {
    delta = Field::of_time(static_cast<double>(value));
  }
  std::fprintf(
      file, kLogLine,
      Field::of_time(static_cast<double>(entry.time_ns - incident_session.time_zero_ns)).text,
      kTypes[static_cast<size_t>(entry.type)], delta.text,
      entry.id != 0 ? incident_session.by_id(entry.id)->key.name : "(all)");
}

void print_log(FILE* file) {
  std::fprintf(file, kLogLine, "Time (sec)", "Type", "Delta", "Incident_Name");
  size_t room = 1;
  for_each_ring([&](const format::Ring& ring) { room += ring.capacity; });
  auto* entries = static_cast<LogEntry*>(sys::map_anonymous(room * sizeof(LogEntry)));
  if (entries == nullptr) return;
  const size_t count = incident_session.started ? gather(entries, room) : 0;
  std::sort(entries, entries + count, [](const LogEntry& a, const LogEntry& b) {
    return a.time_ns != b.time_ns ? a.time_ns < b.time_ns : a.stamp < b.stamp;
  });
  const size_t first = count - std::min<size_t>(count, incident_session.log_size);
  for (size_t index = first; index < count; ++index)
    print_entry(file, entries[index], entries[first].time_ns);
  sys::unmap(entries, room * sizeof(LogEntry));
}

void print_incident(FILE* file, Series& series) {
  Statistics statistics{};
  if (const ShortLock lock(series.lock); lock) statistics = series.record->current;
  const bool is_integer = series.kind == Type::kInteger;
  const auto show = [&](uint64_t samples_needed, const char* integer_format, double value) {
    if (statistics.samples < samples_needed) return Field();
    return is_integer ? Field::of(integer_format, value) : Field::of_time(value);
  };
  std::fprintf(file, kStatisticsLine,
               Field::of("%llu", static_cast<unsigned long long>(statistics.count)).text,
               show(1, "%.2f", statistics.samples < 1 ? 0 : mean_of(statistics)).text,
               show(2, "%.2f", statistics.samples < 2 ? 0 : standard_deviation_of(statistics)).text,
               show(1, "%.0f", statistics.smallest).text, show(1, "%.0f", statistics.largest).text,
               series.name->key.name);
}

void dump(FILE* file, bool with_log) {
  const PlainOutput plain;
  if (file == nullptr) file = stderr;
  flockfile(file);
  if (with_log) {
    print_log(file);
    std::fputc('\n', file);
  }
  std::fprintf(file, kStatisticsLine, "Number", "Average", "StdDev", "Smallest", "Largest",
               "Incident_Name");
  for (uint32_t id = 1; id <= load(incident_session.count); ++id) {
    if (Series* series = series_of(*incident_session.by_id(id))) print_incident(file, *series);
  }
  std::fflush(file);
  funlockfile(file);
}

}  // namespace
}  // namespace callcap::runtime

void Msr_Dump(FILE* hFile) { callcap::runtime::dump(hFile, true); }
void Msr_DumpStats(FILE* hFile) { callcap::runtime::dump(hFile, false); }
