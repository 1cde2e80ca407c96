// Logs named values with their units. See docs/perflog.md.
#ifndef _PERFLOG_H_
#define _PERFLOG_H_

#if defined(DISABLE_PERF_LOG) || defined(CALLCAP_DISABLE)
#undef ENABLE_PERF_LOG
#define PERFLOG(x)
#else
#ifndef ENABLE_PERF_LOG
#define ENABLE_PERF_LOG
#endif
// The argument is a list in brackets: PERFLOG((L"Load", 1.5, SECONDS));
// NOLINTBEGIN(bugprone-macro-parentheses)
#define PERFLOG(x)                                     \
  do {                                                 \
    if (PerfLog::PerfLoggingEnabled()) PerfLog::Log x; \
  } while (0)
// NOLINTEND(bugprone-macro-parentheses)
#endif

#ifndef DISABLE_PERF_LOG
#define PRINT_STR_LEN 256
#define MAX_CHARS_UNIT 20
#define MAX_CHARS_DIRECTION 6

typedef enum {
  COUNT = 0,
  SECONDS,
  BYTES,
  KBYTES,
  KBYTES_PER_SEC,
  CYCLES,
  MAX_UNITS_OF_MEASURE
} UnitOfMeasure;

#pragma GCC visibility push(default)
extern const wchar_t* const wszUnitOfMeasureDescr[MAX_UNITS_OF_MEASURE];
extern const wchar_t* const wszIDirection[MAX_UNITS_OF_MEASURE];
#pragma GCC visibility pop

// Gives `each` every pair of character type and value type that Log takes.
#define CALLCAP_PERFLOG_VALUES(each, Char)                                            \
  each(Char, int) each(Char, unsigned int) each(Char, long) each(Char, unsigned long) \
      each(Char, long long) each(Char, unsigned long long) each(Char, double)
#define CALLCAP_PERFLOG_OVERLOADS(each) \
  CALLCAP_PERFLOG_VALUES(each, wchar_t) CALLCAP_PERFLOG_VALUES(each, char)

#ifndef CALLCAP_DISABLE
class __attribute__((visibility("default"))) PerfLog {
 public:
  static void PerfLogInitialize() noexcept;
  static void PerfLogDone() noexcept;
  static int PerfLoggingEnabled() noexcept;
  static bool PerfAutomationFormat() noexcept;
  static bool CommaSeparatedFormat() noexcept;

#define CALLCAP_DECLARE_LOG(Char, Value)                              \
  static void Log(const Char* wszName, Value val, UnitOfMeasure unit, \
                  const Char* wszDescr = nullptr) noexcept;
  CALLCAP_PERFLOG_OVERLOADS(CALLCAP_DECLARE_LOG)
#undef CALLCAP_DECLARE_LOG

 private:
  PerfLog();
  ~PerfLog();
};
#else
inline namespace callcap_disabled {
struct PerfLog {
  static void PerfLogInitialize() {}
  static void PerfLogDone() {}
  static int PerfLoggingEnabled() { return 0; }
  static bool PerfAutomationFormat() { return false; }
  static bool CommaSeparatedFormat() { return false; }
  template <class... Arguments>
  static void Log(Arguments...) {}
};
}  // namespace callcap_disabled
#endif
#endif

#endif
