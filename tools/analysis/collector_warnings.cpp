#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "tools/analysis/warnings.h"

namespace callcap::analysis {
namespace {

using Found = std::map<std::string, const char*>;  // Ids by text, so that each is said once.

void warn_of_heap(const Process& process, Found& warnings) {
  using Sight = Heap::Sight;
  if ((process.prof & (kProfAlloc | kProfGc)) == 0) return;
  if (process.heap.sight == Sight::kNone) {
    warnings.emplace(
        fmt::format("{}'s allocations could not be seen; run it under `callcap record`, and link "
                    "it without -static",
                    process.program),
        "heap-unseen");
  } else if (process.heap.sight == Sight::kOwnAllocator) {
    warnings.emplace(
        fmt::format("{} has its own malloc or a sanitizer's, whose allocations cannot be seen; "
                    "link the allocator as a shared library",
                    process.program),
        "own-allocator");
  } else if (process.heap.sight == Sight::kAllButOwnInterface) {
    warnings.emplace(
        fmt::format("{}'s allocator has functions of its own, such as mi_free or sdallocx; what "
                    "the program allocates or frees through those is not seen",
                    process.program),
        "allocator-interface");
  }
  if (process.heap.lost_blocks != 0) {
    warnings.emplace(
        "memory ran low, so some blocks were not followed and live bytes are too high; record "
        "again with a larger --budget",
        "lost-blocks");
  }
  if (process.heap.lost_dumps != 0) {
    warnings.emplace(fmt::format("{} lost: a process keeps its first 1,000, while memory lasts",
                                 counted(process.heap.lost_dumps, "heap dump")),
                     "lost-heap-dumps");
  }
}

void warn_of_patterns(const Collected& collected, Found& warnings) {
  constexpr size_t kMostListed = 5;
  std::map<std::string, std::vector<std::string>> unmatched;
  for (const auto& [pattern, matched] : collected.patterns) {
    if (!matched) unmatched[pattern.first].push_back("'" + pattern.second + "'");
  }
  for (auto& [option, patterns] : unmatched) {
    const char* verb = patterns.size() == 1 ? "matches" : "match";
    if (patterns.size() > kMostListed) {
      patterns[kMostListed - 1] = fmt::format("and {} more", patterns.size() - kMostListed + 1);
      patterns.resize(kMostListed);
    }
    warnings.emplace(
        fmt::format("{} {} {} nothing {}", option, fmt::join(patterns, ", "), verb,
                    is_compile_option(option)
                        ? "in the program or the libraries that it started with; check "
                          "the spelling, and build with -g to match a header"
                        : "that was called; check the name, and that the function is "
                          "not inlined (--callcap-keep)"),
        "no-match");
  }
}

}  // namespace

void add_collector_warnings(Profile& profile) {
  Found warnings;
  uint64_t lost_measures = 0;
  for (const Process& process : profile.processes) {
    warn_of_heap(process, warnings);
    for (const std::string& fault : process.counter_faults) warnings[fault] = "counter-fault";
    lost_measures += process.lost_measures;
  }
  if (lost_measures != 0) {
    warnings.emplace(
        fmt::format("{} lost: a process keeps 65,535 names, while memory lasts; use fewer",
                    counted(lost_measures, "named value")),
        "lost-measures");
  }
  const Collected& collected = profile.collected;
  warn_of_patterns(collected, warnings);
  if (profile.has_option(kCallParams) && !collected.has_signatures) {
    warnings.emplace(
        "callparams found no values; rebuild with `callcap cc --callcap-params`, and with -g for "
        "their names",
        "no-parameters");
  }
  if (collected.lost_trace_events != 0) {
    profile.notes.push_back(
        {"lost-trace",
         fmt::format(
             "the trace lost its {}; --trace-events keeps more, as far as half of --budget goes",
             counted(collected.lost_trace_events, "oldest event"))});
  }
  if (profile.has_option(kSample)) {
    const double rate =
        std::ranges::max(profile.processes, {}, &Process::sampling_rate).sampling_rate;
    if (rate == 0)
      warnings.emplace("no samples were taken; the option sample needs `callcap record`",
                       "no-samples");
    if (rate != 0)
      profile.notes.push_back({"sampling-rate", fmt::format("sampled {} times a second",
                                                            format_amount(rate, Unit::kCount))});
  }
  for (const auto& [text, id] : warnings) profile.warnings.push_back({id, text});
}

}  // namespace callcap::analysis
