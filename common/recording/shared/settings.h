// Record options as text. The runtime and `callcap record` share this, so they accept the same.
#pragma once

#include <cstdint>

#include "common/base/text.h"
#include "common/recording/terms/options.h"

namespace callcap {

inline constexpr const char* kOutputVariable = "CALLCAP_OUTPUT";
inline constexpr const char* kModeVariable = "CALLCAP_MODE";
inline constexpr const char* kStartVariable = "CALLCAP_START";
inline constexpr const char* kBudgetVariable = "CALLCAP_BUDGET";
inline constexpr const char* kMaxSizeVariable = "CALLCAP_MAX_SIZE";
inline constexpr const char* kProfVariable = "CALLCAP_PROF";
inline constexpr const char* kCounterVariable = "CALLCAP_COUNTER";
inline constexpr const char* kMethodsVariable = "CALLCAP_METHODS";
inline constexpr const char* kClassesVariable = "CALLCAP_CLASSES";
inline constexpr const char* kStartAtVariable = "CALLCAP_START_AT";
inline constexpr const char* kStopAtVariable = "CALLCAP_STOP_AT";
inline constexpr const char* kTimeVariable = "CALLCAP_TIME";
inline constexpr const char* kFrequencyVariable = "CALLCAP_FREQUENCY";
inline constexpr const char* kTraceEventsVariable = "CALLCAP_TRACE_EVENTS";
// Set by callcap for a recording's descendants, not by users.
inline constexpr const char* kJobVariable = "CALLCAP_JOB";
inline constexpr const char* kSamplerVariable = "CALLCAP_SAMPLER";

inline constexpr const char* kDefaultParentDirectory = "callcap.out";
inline constexpr uint64_t kDefaultBudget = uint64_t{256} << 20U;
inline constexpr uint64_t kDefaultMaxSize = uint64_t{4} << 30U;
inline constexpr uint64_t kSmallestSize = uint64_t{64} << 10U;
inline constexpr uint64_t kLargestSize = uint64_t{1} << 40U;

inline constexpr const char* kModeChoices = "adaptive, exact, counts or never";
inline constexpr const char* kStartChoices = "now or wait";
inline constexpr const char* kSizeChoices = "a size from 64K to 1T, such as 512M";
using ProfChoices = text::Buffer<192>;
ProfChoices prof_choices();
inline constexpr const char* kCountChoices = "a whole number from 1 to 100000000";
inline constexpr const char* kPatternChoices =
    "up to 32 patterns of up to 511 bytes, with commas between";

inline constexpr uint32_t kDefaultTraceEvents = 65536;
inline constexpr size_t kLongestListItem = 511;
inline constexpr size_t kMostPatterns = 32;

enum class StartRule : uint8_t { kWaitIfProgramCallsStart, kNow, kWait };

// Each ignores case and surrounding space, and leaves its result alone if the text is not valid.
bool parse_mode(const char* text, Mode& mode);
bool parse_start(const char* text, StartRule& rule);
bool parse_size(const char* text, uint64_t& bytes);
bool parse_count(const char* text, uint32_t& count);
bool parse_prof(const char* text, uint32_t& flags);
bool is_pattern_list(const char* text);
bool is_word(const char* text, const char* word);

// Gives `visit` each item of a list, without the space around it, while it returns true. Commas
// inside brackets belong to a name. False if it did not, or if an item is too long.
template <class Visit>
bool for_each_item(const char* list, Visit visit) {
  for (char item[kLongestListItem + 1]; *list != '\0'; list += *list == ',' ? 1 : 0) {
    size_t size = 0;
    for (int depth = 0; *list != '\0' && (*list != ',' || depth > 0); ++list) {
      if (size == kLongestListItem) return false;
      depth += (*list == '<' || *list == '(' ? 1 : 0) - (*list == '>' || *list == ')' ? 1 : 0);
      if (size != 0 || static_cast<unsigned char>(*list) > ' ') item[size++] = *list;
    }
    while (size > 0 && static_cast<unsigned char>(item[size - 1]) <= ' ') --size;
    item[size] = '\0';
    if (size != 0 && !visit(item)) return false;
  }
  return true;
}

// The value of a variable, or null if it is unset or empty.
const char* find_variable(char* const* environment, const char* name);

// The run that a process is part of, as its environment tells.
struct Launch {
  uint64_t job = 0;           // 0 if nothing says.
  uint32_t rank = 0;          // Under mpirun or srun, plus 1; else 0.
  bool is_inherited = false;  // The job is that of a recorded ancestor, and not a launcher's.
};
Launch find_launch(char* const* environment);

}  // namespace callcap
