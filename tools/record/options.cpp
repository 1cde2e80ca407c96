#include "record/options.h"

#include "common/settings.h"

namespace callcap::record {
namespace {

template <class T, bool (*Parse)(const char*, T&)>
bool parses(const char* text) {
  T value{};
  return Parse(text, value);
}

constexpr RuntimeOption kOptions[] = {
    {"-o,--output", kOutputVariable, "DIR",
     "Where to record; default: a new directory under ./callcap.out", "a directory",
     [](const char* /*text*/) { return true; }},
    {"--mode", kModeVariable, "MODE", "adaptive (default), exact, counts or never", kModeChoices,
     parses<format::Mode, parse_mode>},
    {"--start", kStartVariable, "now|wait", "Record at once, or wait for a Start", kStartChoices,
     parses<StartRule, parse_start>},
    {"--budget", kBudgetVariable, "SIZE", "The most memory per process; default 256M", kSizeChoices,
     parses<uint64_t, parse_size>},
    {"--max-size", kMaxSizeVariable, "SIZE", "The most disk for all processes; default 4G",
     kSizeChoices, parses<uint64_t, parse_size>},
};

}  // namespace

std::span<const RuntimeOption> runtime_options() { return kOptions; }

}  // namespace callcap::record
