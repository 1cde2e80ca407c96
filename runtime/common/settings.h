// Record options as text. The runtime and `callcap record` share this, so they accept the same.
#pragma once

#include <cstdint>

#include "format/recording.h"

namespace callcap {

inline constexpr const char* kOutputVariable = "CALLCAP_OUTPUT";
inline constexpr const char* kModeVariable = "CALLCAP_MODE";
inline constexpr const char* kStartVariable = "CALLCAP_START";
inline constexpr const char* kBudgetVariable = "CALLCAP_BUDGET";
inline constexpr const char* kMaxSizeVariable = "CALLCAP_MAX_SIZE";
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

enum class StartRule : uint8_t { kWaitIfProgramCallsStart, kNow, kWait };

// Each ignores case and surrounding space, and leaves its result alone if the text is not valid.
bool parse_mode(const char* text, format::Mode& mode);
bool parse_start(const char* text, StartRule& rule);
bool parse_size(const char* text, uint64_t& bytes);

const char* mode_name(format::Mode mode);

// The value of a variable, or null if it is unset or empty.
const char* find_variable(char* const* environment, const char* name);

// Identifies the launch that this process is part of, or is 0 if nothing says.
uint64_t find_job(char* const* environment);

// The process's rank in an MPI job plus 1, or 0.
uint32_t find_rank(char* const* environment);

}  // namespace callcap
