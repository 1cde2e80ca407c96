#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "reader/warnings.h"

namespace callcap::reader {
namespace {

void warn_of_heap(const Process& process, std::set<std::string>& warnings) {
  using Sight = format::Heap::Sight;
  if ((process.prof & (format::kProfAlloc | format::kProfGc)) == 0) return;
  if (process.heap.sight == Sight::kNone) {
    warnings.insert(
        fmt::format("{}'s allocations could not be seen; run it under `callcap record`, and link "
                    "it without -static",
                    process.program()));
  } else if (process.heap.sight == Sight::kOwnAllocator) {
    warnings.insert(
        fmt::format("{} has its own malloc or a sanitizer's, whose allocations cannot be seen; "
                    "link the allocator as a shared library",
                    process.program()));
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
  for (const auto& [pattern, matched] : collected.patterns) {
    if (!matched)
      warnings.insert(pattern +
                      " matches nothing that was called; check the name, and that the function is "
                      "not inlined (--callcap-keep)");
  }
  if (profile.has_option(format::kCallParams) && !collected.has_signatures) {
    warnings.insert(
        "callparams found no values; rebuild with `callcap cc --callcap-params`, and with -g for "
        "their names");
  }
  if (collected.lost_trace_events != 0) {
    profile.notes.push_back(fmt::format("the trace lost its {}; --trace-events keeps more",
                                        counted(collected.lost_trace_events, "oldest event")));
  }
  if (profile.has_option(format::kSample)) {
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

}  // namespace callcap::reader
