// Totals the time spent in named calls, and writes it out at exit. See docs/api-stats.md.
#ifndef CALLCAP_API_STATS_HPP
#define CALLCAP_API_STATS_HPP

#include <stdint.h>

#define MAX_RECORD_NUM 256
#define INIT_ARRAY_ZIE 256
#define MSG_STRING_SIZE 256

#ifndef MDF_PROFILER_ENABLED
#define MDF_PROFILER_ENABLED 1
#endif

#define CALLCAP_INLINE __attribute__((always_inline, no_instrument_function))

// Nanoseconds of CLOCK_MONOTONIC.
struct CmTimestamp {
  long long QuadPart;

  CmTimestamp() = default;
  CALLCAP_INLINE constexpr CmTimestamp(long long nanoseconds) noexcept : QuadPart(nanoseconds) {}
  template <class Other, class = decltype(static_cast<const Other*>(nullptr)->QuadPart)>
  CALLCAP_INLINE constexpr CmTimestamp(const Other& other) noexcept
      : QuadPart(static_cast<long long>(other.QuadPart)) {}
};

// Times and durations are in milliseconds.
struct ApiPerfStatistic {
  char functionName[MSG_STRING_SIZE];
  float time;
  uint32_t callTimes;
};

struct ApiCallRecord {
  char functionName[MSG_STRING_SIZE];
  CmTimestamp startTime, endTime;
  float duration;
};

enum PerfLogLevel {
  CM_RT_PERF_LOG_LEVEL_DEFAULT = 0,
  CM_RT_PERF_LOG_LEVEL_ETW = 1,
  CM_RT_PERF_LOG_LEVEL_RECORDS = 2
};

#ifndef CALLCAP_DISABLE
class __attribute__((visibility("default"))) CmPerfStatistics {
 public:
  CmPerfStatistics() noexcept;
  CmPerfStatistics(const CmPerfStatistics&) = delete;
  CmPerfStatistics& operator=(const CmPerfStatistics&) = delete;
  ~CmPerfStatistics();

  void InsertApiCallRecord(const char* functionName, float time, CmTimestamp start,
                           CmTimestamp end) noexcept;
  void InsertPerfStatistic(ApiCallRecord* records) noexcept;

 private:
  friend class CmTimer;
  int level() noexcept;

  int level_plus_one_;  // 0 in gCmPerfStatistics until its first use, which may precede any
                        // constructor.
};

extern CmPerfStatistics gCmPerfStatistics __attribute__((visibility("default")));

// Reports its own lifetime to gCmPerfStatistics.
class __attribute__((visibility("default"))) CmTimer {
 public:
  explicit CmTimer(const char* functionName) noexcept;
  CmTimer(const CmTimer&) = delete;
  CmTimer& operator=(const CmTimer&) = delete;
  ~CmTimer();

 private:
  void* name_;
  long long start_ = 0;
};
#else
inline namespace callcap_disabled {
struct CmPerfStatistics {
  CmPerfStatistics() = default;
  CmPerfStatistics(const CmPerfStatistics&) = delete;
  CALLCAP_INLINE void InsertApiCallRecord(const char*, float, CmTimestamp, CmTimestamp) {}
  CALLCAP_INLINE void InsertPerfStatistic(ApiCallRecord*) {}
};
static CmPerfStatistics gCmPerfStatistics __attribute__((unused));
struct CmTimer {
  CALLCAP_INLINE explicit CmTimer(const char*) {}
};
}  // namespace callcap_disabled
#endif

#undef CALLCAP_INLINE
#undef CALLCAP_API_SCOPE
#undef INSERT_PROFILER_RECORD
#if MDF_PROFILER_ENABLED && !defined(CALLCAP_DISABLE)
#define CALLCAP_API_SCOPE_NAMED(number, name) const CmTimer callcap_timer_##number(name);
#define CALLCAP_API_SCOPE_NUMBERED(number, name) CALLCAP_API_SCOPE_NAMED(number, name)
#define CALLCAP_API_SCOPE(name) CALLCAP_API_SCOPE_NUMBERED(__COUNTER__, name)
#define INSERT_PROFILER_RECORD() CALLCAP_API_SCOPE(__FUNCTION__)
#else
#define CALLCAP_API_SCOPE(name)
#define INSERT_PROFILER_RECORD()
#endif

#endif
