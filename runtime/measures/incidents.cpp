// measure.h, but for its dumps. Each thread logs to a ring of its own, so threads that use
// different ids share no memory; a dump merges the rings.
#include "runtime/measures/incidents.h"

#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "runtime/base/warn.h"
#include "runtime/core/rings.h"
#include "runtime/core/threads.h"

#pragma GCC visibility push(default)
#include "measure.h"
#pragma GCC visibility pop

namespace callcap::runtime {

constinit IncidentSession incident_session{};

namespace {

using Type = LogType;

constexpr uint32_t kDefaultLogSize = 4096;
constexpr uint32_t kLargestLogSize = 1U << 20U;
constexpr uint32_t kMostPendingStarts = 4096;

constinit IncidentSession& session = incident_session;

uint32_t read_log_size() {
  const char* text = find_variable(environ, "CALLCAP_MSR_RING");
  uint32_t size = kDefaultLogSize;
  if (text == nullptr || (parse_count(text, size) && size <= kLargestLogSize)) return size;
  Warning warning;
  warn(warning << "CALLCAP_MSR_RING must be a number from 1 to " << kLargestLogSize
               << "; using the default");
  return kDefaultLogSize;
}

// For what changes the session as a whole.
struct SessionLock {
  const void* holder;
};

template <class Change>
void change_session(Change change) {
  own_thread();
  if (const ShortLock lock(per_process<SessionLock>().holder); lock) change();
}

void start_session() {
  if (session.started) return;
  if (session.log_size == 0) session.log_size = read_log_size();
  session.paused = false;
  session.time_zero_ns = now_ns();
  session.started = true;
}

void log(const Series* series, Type type, int64_t time_ns, bool has_value = false,
         int64_t value = 0) {
  Thread* thread = own_thread();
  if (thread == nullptr) return;
  if (thread->rings[format::kIncidentLog].get() == nullptr)
    process.header->incident_log_size = session.log_size;
  append<format::LogEntry>(*thread, format::kIncidentLog, power_of_two_for(session.log_size),
                           [&](format::LogEntry& entry) {
                             entry.time_ns = time_ns;
                             entry.value = static_cast<uint64_t>(value);
                             entry.measure = series != nullptr ? place_of(series->record) : 0;
                             entry.tid = thread->tid;
                             entry.id = series != nullptr ? series->name->incident_id : 0;
                             entry.type = type;
                             entry.has_value = has_value ? 1 : 0;
                           });
}

template <class Use>
void with_incident(int id, Use use) {
  if (id < 1 || static_cast<uint32_t>(id) > load(session.count)) return;
  Series* series = series_of(*session.by_id(id));
  if (series == nullptr) return;
  if (const ShortLock lock(series->lock); lock) use(*series);
}

template <class Use>
void with_running_incident(int id, Use use) {
  if (!load(session.paused)) with_incident(id, use);
}

template <class Use>
void with_each_incident(Use use) {
  for (uint32_t id = 1; id <= session.count; ++id) with_incident(static_cast<int>(id), use);
}

// The first call fixes an incident's kind.
bool counts_as(Series& series, Type kind) {
  if (!series.has_kind) {
    series.has_kind = true;
    series.kind = kind;
    std::strcpy(series.record->unit, kind == Type::kInteger ? "" : "ns");
  }
  return series.kind == kind;
}

void forget_pending(Series& series) {
  series.start_count = 0;
  series.last_note_ns = 0;
}

void reset(Series& series) {
  forget_pending(series);
  series.has_kind = false;
  series.record->current = {};
}

// Oldest first.
PendingStart* starts_of(Series& series) {
  return series.more_starts != nullptr ? series.more_starts : series.starts_at_hand;
}

uint32_t own_tid() {
  const Thread* thread = own_thread();
  return thread != nullptr ? thread->tid : sys::tid();
}

// The index of this thread's, or the count if it has none.
uint32_t find_own_start(Series& series) {
  const uint32_t tid = own_tid();
  uint32_t index = 0;
  while (index < series.start_count && starts_of(series)[index].tid != tid) ++index;
  return index;
}

int64_t take_start(Series& series, uint32_t index) {
  PendingStart* starts = starts_of(series);
  const int64_t time_ns = starts[index].time_ns;
  for (--series.start_count; index < series.start_count; ++index) starts[index] = starts[index + 1];
  return time_ns;
}

void add_start(Series& series, int64_t time_ns) {
  if (const uint32_t own = find_own_start(series); own < series.start_count)
    take_start(series, own);
  if (series.more_starts == nullptr && series.start_count == Series::kStartsAtHand) {
    series.more_starts =
        static_cast<PendingStart*>(sys::map_anonymous(kMostPendingStarts * sizeof(PendingStart)));
    if (series.more_starts != nullptr)
      std::memcpy(series.more_starts, series.starts_at_hand, sizeof series.starts_at_hand);
  }
  if (series.start_count ==
      (series.more_starts != nullptr ? kMostPendingStarts : Series::kStartsAtHand))
    take_start(series, 0);
  starts_of(series)[series.start_count++] = {time_ns, own_tid()};
}

void count_and_log(Series& series, Type type, int64_t time_ns, bool counts, bool has_sample,
                   int64_t sample) {
  if (counts) ++series.record->current.count;
  if (has_sample) add_sample(series.record->current, static_cast<double>(sample));
  log(&series, type, time_ns, has_sample, sample);
}

}  // namespace
}  // namespace callcap::runtime

using namespace callcap;
using namespace callcap::runtime;

void Msr_Init() {
  change_session([] {
    start_session();
    ++session.depth;
  });
}

void Msr_Terminate() {
  change_session([] {
    if (session.depth > 0) --session.depth;
    if (session.depth > 0) return;
    with_each_incident([](Series& series) {
      close_statistics(*series.record);
      reset(series);
      series.name->incident_id = 0;
    });
    store(session.count, 0);
    session.started = session.paused = false;
  });
}

int Msr_Register(const char* Incident) {
  int id = 0;
  if (Incident == nullptr || *Incident == '\0') return id;
  change_session([&] {
    start_session();
    Name* name = intern_name({.source = MeasureSource::kIncident, .name = Incident});
    if (name == nullptr || series_of(*name) == nullptr || session.names.make() == nullptr) return;
    if (name->incident_id == 0) {
      name->incident_id = static_cast<uint16_t>(session.count + 1);
      session.by_id(name->incident_id) = name;
      store(session.count, name->incident_id);
    }
    id = name->incident_id;
  });
  return id;
}

void Msr_Reset(int Id) {
  with_incident(Id, [](Series& series) {
    reset(series);
    log(&series, Type::kReset, now_ns());
  });
}

void Msr_Control(int iAction) {
  change_session([&] {
    if (iAction == MSR_RESET_ALL && session.started) {
      with_each_incident(reset);
      log(nullptr, Type::kReset, now_ns());
    }
    if (iAction == MSR_PAUSE || iAction == MSR_RUN) store(session.paused, iAction == MSR_PAUSE);
    if (iAction == MSR_PAUSE) with_each_incident(forget_pending);
  });
}

void Msr_Start(int Id) {
  with_running_incident(Id, [](Series& series) {
    const int64_t now = now_ns();
    if (counts_as(series, Type::kStart)) add_start(series, now);
    log(&series, Type::kStart, now);
  });
}

void Msr_Stop(int Id) {
  with_running_incident(Id, [](Series& series) {
    const int64_t now = now_ns();
    const bool pairs = series.start_count > 0;
    const uint32_t own = find_own_start(series);
    const int64_t start =
        pairs ? take_start(series, own < series.start_count ? own : series.start_count - 1) : now;
    count_and_log(series, Type::kStop, now, pairs, pairs, now - start);
  });
}

void Msr_Note(int Id) {
  with_running_incident(Id, [](Series& series) {
    const int64_t now = now_ns();
    const bool counts = counts_as(series, Type::kNote);
    count_and_log(series, Type::kNote, now, counts, series.last_note_ns != 0,
                  now - series.last_note_ns);
    if (counts) series.last_note_ns = now;
  });
}

void Msr_Integer(int Id, int n) {
  with_running_incident(Id, [&](Series& series) {
    const bool counts = counts_as(series, Type::kInteger);
    count_and_log(series, Type::kInteger, now_ns(), counts, counts, n);
  });
}
