#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "tools/analysis/warnings.h"

namespace callcap::analysis {
namespace {

void warn_of_heap(const Process& process, std::set<std::string>& warnings) {
  using Sight = Heap::Sight;
  if ((process.prof & (kProfAlloc | kProfGc)) == 0) return;
  if (process.heap.sight == Sight::kNone) {
    warnings.insert(
        fmt::format("{}'s allocations could not be seen; run it under `callcap record`, and link "
                    "it without -static",
                    process.program));
  } else if (process.heap.sight == Sight::kOwnAllocator) {
    warnings.insert(
        fmt::format("{} has its own malloc or a sanitizer's, whose allocations cannot be seen; "
                    "link the allocator as a shared library",
                    process.program));
  } else if (process.heap.sight == Sight::kAllButOwnInterface) {
    warnings.insert(
        fmt::format("{}'s allocator has functions of its own, such as mi_free or sdallocx; what "
                    "the program allocates or frees through those is not seen",
                    process.program));
  }
  if (process.heap.lost_blocks != 0) {
    warnings.insert(
        "memory ran low, so some blocks were not followed and live bytes are too high; record "
        "again with a larger --budget");
  }
  if (process.heap.lost_dumps != 0) {
    warnings.insert(fmt::format("{} lost: a process keeps its first 1,000, while memory lasts",
                                counted(process.heap.lost_dumps, "heap dump")));
  }
}

void warn_of_patterns(const Collected& collected, std::set<std::string>& warnings) {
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
    warnings.insert(fmt::format("{} {} {} nothing {}", option, fmt::join(patterns, ", "), verb,
                                is_compile_option(option)
                                    ? "in the program or the libraries that it started with; check "
                                      "the spelling, and build with -g to match a header"
                                    : "that was called; check the name, and that the function is "
                                      "not inlined (--callcap-keep)"));
  }
}

}  // namespace

void add_collector_warnings(Profile& profile) {
  std::set<std::string> warnings;
  uint64_t lost_measures = 0;
  for (const Process& process : profile.processes) {
    warn_of_heap(process, warnings);
    warnings.insert(process.counter_faults.begin(), process.counter_faults.end());
    lost_measures += process.lost_measures;
  }
  if (lost_measures != 0) {
    warnings.insert(
        fmt::format("{} lost: a process keeps 65,535 names, while memory lasts; use fewer",
                    counted(lost_measures, "named value")));
  }
  const Collected& collected = profile.collected;
  warn_of_patterns(collected, warnings);
  if (profile.has_option(kCallParams) && !collected.has_signatures) {
    warnings.insert(
        "callparams found no values; rebuild with `callcap cc --callcap-params`, and with -g for "
        "their names");
  }
  if (collected.lost_trace_events != 0) {
    profile.notes.push_back(fmt::format(
        "the trace lost its {}; --trace-events keeps more, as far as half of --budget goes",
        counted(collected.lost_trace_events, "oldest event")));
  }
  if (profile.has_option(kSample)) {
    const double rate =
        std::ranges::max(profile.processes, {}, &Process::sampling_rate).sampling_rate;
    if (rate == 0)
      warnings.insert("no samples were taken; the option sample needs `callcap record`");
    if (rate != 0)
      profile.notes.push_back(
          fmt::format("sampled {} times a second", format_amount(rate, Unit::kCount)));
  }
  profile.warnings.insert(profile.warnings.end(), warnings.begin(), warnings.end());
}

}  // namespace callcap::analysis
