#include "tools/analysis/interval.h"

#include <algorithm>

namespace callcap::analysis {
namespace {

uint64_t less(uint64_t later, uint64_t earlier) { return later - std::min(later, earlier); }

CallTree difference(const CallTree& earlier, const CallTree& later_paths) {
  CallTree later;
  later.add(later_paths);
  std::vector<PathIndex> same(earlier.size(), CallTree::kRoot);
  for (PathIndex index = 1; index < earlier.size(); ++index) {
    same[index] = later.child(same[earlier[index].parent], earlier[index].function);
    Values& values = later.values(same[index]);
    const Values& before = earlier[index].values;
    values.calls = less(values.calls, before.calls);
    values.self_ns = less(values.self_ns, before.self_ns);
    if (values.longest_ns <= before.longest_ns) values.longest_ns = 0;
    values.extras -= before.extras;
    values.lines -= before.lines;
  }
  std::vector<bool> active(later.size());
  for (PathIndex index = later.size() - 1; index > 0; --index) {
    if (active[index] || !later[index].values.is_zero())
      active[index] = active[later[index].parent] = true;
  }
  CallTree result;
  std::vector<PathIndex> kept(later.size(), CallTree::kRoot);
  for (PathIndex index = 1; index < later.size(); ++index) {
    if (!active[index]) continue;
    kept[index] = result.child(kept[later[index].parent], later[index].function);
    result.values(kept[index]) = later[index].values;
  }
  return result;
}

}  // namespace

void subtract(const ProcessProfile& earlier, ProcessProfile& later) {
  for (size_t index = 0; index < std::min(earlier.threads.size(), later.threads.size()); ++index) {
    later.trees[index] = difference(earlier.trees[index], later.trees[index]);
    for (const auto field :
         {&Thread::calls, &Thread::total_ns, &Thread::hook_ns, &Thread::removed_ns,
          &Thread::sampled_ns, &Thread::samples, &Thread::queued_ns, &Thread::running_ns, &Thread::ns_without_work, &Thread::calls_without_work}) {
      later.threads[index].*field =
          less(later.threads[index].*field, earlier.threads[index].*field);
    }
  }
  later.process.start_ns = std::min(earlier.process.end_ns, later.process.end_ns);
}

void keep_events_within(int64_t from_ns, int64_t to_ns, ProcessProfile& process) {
  const auto is_outside = [&](int64_t time_ns) { return time_ns < from_ns || time_ns > to_ns; };
  std::erase_if(process.marks, [&](const Mark& mark) { return is_outside(mark.time_ns); });
  std::erase_if(process.stalls, [&](const Stall& stall) { return is_outside(stall.start_ns); });
  std::erase_if(process.collected.log,
                [&](const LoggedValue& entry) { return is_outside(entry.time_ns); });
  std::erase_if(process.collected.trace, [&](const TracedCall& call) {
    return call.end_ns < from_ns || call.start_ns > to_ns;
  });
}

}  // namespace callcap::analysis
