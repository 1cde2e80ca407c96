#include "tools/launch/options.h"

#include <string>

#include "common/recording/shared/kernel_counters.h"
#include "common/recording/shared/settings.h"

namespace callcap::launch {
namespace {

template <class T, bool (*Parse)(const char*, T&)>
bool parses(const char* text) {
  T value{};
  return Parse(text, value);
}

const ProfChoices kProfChoices = prof_choices();
const std::string kProfHelp = std::string("Collectors: ") + kProfChoices.c_str();

using enum RuntimeOption::InWindow;

const RuntimeOption kOptions[] = {
    {"-o,--output", kOutputVariable, "DIR",
     "Where to record; default: a new directory under ./callcap.out", "a directory",
     [](const char* /*text*/) { return true; }, kForRecord},
    {"--mode", kModeVariable, "MODE", "adaptive (default), exact, counts or never", kModeChoices,
     parses<Mode, parse_mode>, kForProgram},
    {"--start", kStartVariable, "now|wait", "Record at once, or wait for a Start", kStartChoices,
     parses<StartRule, parse_start>},
    {"--budget", kBudgetVariable, "SIZE",
     "Memory per process, which only counts may exceed; default 256M", kSizeChoices,
     parses<uint64_t, parse_size>, kForProgram},
    {"--max-size", kMaxSizeVariable, "SIZE",
     "Disk for all processes, which only counts of running ones may exceed; default 4G",
     kSizeChoices, parses<uint64_t, parse_size>, kForRecord},
    {"--start-at", kStartAtVariable, "F", "Wait, and Start when F is entered", kPatternChoices,
     is_pattern_list},
    {"--stop-at", kStopAtVariable, "F", "Stop when F is entered", kPatternChoices, is_pattern_list},
    {"--time", kTimeVariable, "GLOBS", "Time every call of these functions, for percentiles",
     kPatternChoices, is_pattern_list, kForProgram},
    {"--prof", kProfVariable, "LIST", kProfHelp.c_str(), kProfChoices.c_str(),
     parses<uint32_t, parse_prof>},
    {"--methods", kMethodsVariable, "GLOBS", "Record only these functions", kPatternChoices,
     is_pattern_list, kForProgram},
    {"--classes", kClassesVariable, "GLOBS", "Record only these classes and namespaces",
     kPatternChoices, is_pattern_list, kForProgram},
    {"--counter", kCounterVariable, "LIST", "Kernel and hardware counters, such as page-faults",
     kCounterChoices, parses<KernelCounters, parse_counters>},
    {"--frequency", kFrequencyVariable, "HZ", "Samples a second; default 10000 with --prof sample",
     kCountChoices, parses<uint32_t, parse_count>, kForRecord},
    {"--trace-events", kTraceEventsVariable, "N", "Events kept per thread; default 65536",
     kCountChoices, parses<uint32_t, parse_count>},
};

}  // namespace

std::span<const RuntimeOption> runtime_options() { return kOptions; }

}  // namespace callcap::launch
