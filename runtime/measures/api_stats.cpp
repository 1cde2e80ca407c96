// callcap/api_stats.hpp.
#include <sys/sdt.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "callcap/api_stats.hpp"
#include "runtime/base/warn.h"
#include "runtime/core/process.h"
#include "runtime/core/threads.h"
#include "runtime/measures/named_values.h"
#include "runtime/measures/output.h"

namespace callcap::runtime {
namespace {

struct ApiFiles {
  const void* lock;
  Series* first_called;
  Series* last_called;
  OutputFile totals;
  OutputFile records;
};

template <class Use>
void with_files(Use use) {
  own_thread();
  auto& files = per_process<ApiFiles>();
  if (const ShortLock lock(files.lock); lock) use(files);
}

void name_file(OutputFile& file, const char* stem, const char* extension) {
  text::Buffer<64> name;
  name << stem;
  if (sys::pid() != config.first_pid) name << '.' << sys::pid();
  file.name((name << extension).c_str(), OutputFile::Opening::kReplace);
}

int read_level() {
  const char* text = find_variable(environ, "CM_RT_PERF_LOG");
  uint32_t level = 0;
  if (text == nullptr || is_word(text, "0")) return 0;
  if (parse_count(text, level) && level <= CM_RT_PERF_LOG_LEVEL_RECORDS)
    return static_cast<int>(level);
  static constinit uint32_t warned = 0;
  Warning warning;
  if (exchange(warned, 1) == 0) warn(warning << "CM_RT_PERF_LOG must be 0, 1 or 2; using 0");
  return 0;
}

void write_totals(const CmPerfStatistics* owner) {
  const PlainOutput plain;
  with_files([&](ApiFiles& files) {
    files.last_called = nullptr;
    for (Series** link = &files.first_called; *link != nullptr;) {
      Series& series = **link;
      if (series.name->key.owner != owner) {
        files.last_called = &series;
        link = &series.next_called;
        continue;
      }
      if (!files.totals.is_named()) {
        name_file(files.totals, "CmPerfStatistics", ".txt");
        files.totals.print("%-40s %16s %12s\n", "FunctionName", "Total Time(ms)", "Called Times");
      }
      const ShortLock lock(series.lock);
      const Statistics& totals = series.record->current;
      files.totals.print("%-40s %16.6f %12llu\n", series.name->key.name, totals.sum,
                         static_cast<unsigned long long>(totals.count));
      // The next object at this address starts from nothing.
      close_statistics(*series.record);
      *link = exchange(series.next_called, nullptr);
      store(series.is_listed, false);
    }
    files.totals.flush();
    files.records.flush();
  });
}

void write_global_totals() { write_totals(&gCmPerfStatistics); }

void list_as_called(Series& series) {
  run_at_exit(write_global_totals);
  with_files([&](ApiFiles& files) {
    if (series.is_listed) return;
    (files.last_called != nullptr ? files.last_called->next_called : files.first_called) = &series;
    files.last_called = &series;
    store(series.is_listed, true);
  });
}

Name* name_for(const CmPerfStatistics* owner, const char* name) {
  if (name == nullptr) return nullptr;
  return intern_name(
      {.source = MeasureSource::kApiCall, .owner = owner, .name = name, .unit = "ms"});
}

void add_call(Name& name, double milliseconds) {
  Series* series = series_of(name);
  if (series == nullptr) return;
  if (!load(series->is_listed)) list_as_called(*series);
  const ShortLock lock(series->lock);
  if (!lock) return;
  ++series->record->current.count;
  add_sample(series->record->current, milliseconds);
}

void write_row(const char* name, double milliseconds, long long start, long long end) {
  text::Buffer<2 * MSG_STRING_SIZE + 3> field;
  field << formula_guard(name);
  const char* quote = std::strpbrk(name, ",;\t\"\r\n") != nullptr ? "\"" : "";
  for (; *name != '\0'; ++name) field << (*name == '"' ? "\"" : "") << *name;
  const PlainOutput plain;
  with_files([&](ApiFiles& files) {
    if (!files.records.is_named()) {
      name_file(files.records, "CmPerfLog", ".csv");
      files.records.print("FunctionName,StartTime,EndTime,Duration\n");
      files.records.flush();
    }
    files.records.print("%s%s%s,%lld,%lld,%.6f\n", quote, field.c_str(), quote, start, end,
                        milliseconds);
  });
}

void insert(Name& name, int level, double milliseconds, long long start, long long end) {
  add_call(name, milliseconds);
  if (level >= CM_RT_PERF_LOG_LEVEL_ETW) DTRACE_PROBE3(callcap, api_end, name.key.name, start, end);
  if (level >= CM_RT_PERF_LOG_LEVEL_RECORDS) write_row(name.key.name, milliseconds, start, end);
}

}  // namespace
}  // namespace callcap::runtime

using namespace callcap::runtime;

// Plain zeroed storage under the object's name, so that no constructor or destructor runs on it.
[[gnu::visibility("default")]] constinit int global_statistics asm("gCmPerfStatistics") = 0;
static_assert(sizeof global_statistics == sizeof(CmPerfStatistics));

CmPerfStatistics::CmPerfStatistics() noexcept : level_plus_one_(read_level() + 1) {}

CmPerfStatistics::~CmPerfStatistics() { write_totals(this); }

int CmPerfStatistics::level() noexcept {
  if (callcap::load(level_plus_one_) == 0) callcap::store(level_plus_one_, read_level() + 1);
  return callcap::load(level_plus_one_) - 1;
}

void CmPerfStatistics::InsertApiCallRecord(const char* functionName, float time, CmTimestamp start,
                                           CmTimestamp end) noexcept {
  if (Name* name = name_for(this, functionName))
    insert(*name, level(), time, start.QuadPart, end.QuadPart);
}

void CmPerfStatistics::InsertPerfStatistic(ApiCallRecord* records) noexcept {
  if (records == nullptr) return;
  if (Name* name = name_for(this, records->functionName)) add_call(*name, records->duration);
}

CmTimer::CmTimer(const char* functionName) noexcept
    : name_(name_for(&gCmPerfStatistics, functionName)) {
  if (name_ == nullptr) return;
  if (gCmPerfStatistics.level() >= CM_RT_PERF_LOG_LEVEL_ETW)
    DTRACE_PROBE1(callcap, api_begin, static_cast<Name*>(name_)->key.name);
  start_ = now_ns();
}

CmTimer::~CmTimer() {
  if (name_ == nullptr) return;
  const long long end = now_ns();
  insert(*static_cast<Name*>(name_), gCmPerfStatistics.level(),
         static_cast<double>(end - start_) * 1e-6, start_, end);
}
