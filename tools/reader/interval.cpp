#include "reader/interval.h"

#include <algorithm>

#include "reader/recording.h"
#include "reader/records.h"
#include "support/strings.h"

namespace callcap::reader {
namespace {

namespace fs = std::filesystem;

std::optional<Moment> moment_of_snapshot(const fs::path& path) {
  if (!is_recording(path)) return std::nullopt;
  const MappedFile control(path / format::kControlName);
  return Moment{.time_ns = copy_of<format::Control>(control.bytes()).snapshot_ns, .snapshot = path};
}

Moment find_moment(const std::string& name, int64_t after_ns, const Profile& profile,
                   const fs::path& directory) {
  for (const Mark& mark : profile.marks) {
    if (mark.time_ns <= after_ns || (name != mark.comment && name != std::to_string(mark.marker)))
      continue;
    if (const auto moment = moment_of(mark, profile, directory)) return *moment;
    throw Failure(
        "--between: nothing was saved at mark '{}'; only a process's first {} marks can bound a "
        "range",
        name, format::kMaxPhases);
  }
  for (const fs::path& path : {directory / kSnapshotsDirectory / name, fs::path(name)}) {
    if (const auto moment = moment_of_snapshot(path);
        moment && moment->time_ns > std::max<int64_t>(after_ns, 0))
      return *moment;
  }
  if (lowercase(name) == "start" && after_ns == INT64_MIN) return {.time_ns = INT64_MIN + 1};
  if (lowercase(name) == "end") return {.time_ns = INT64_MAX};
  throw Failure(
      "--between: there is no mark or snapshot '{}'{}; `callcap report --view marks` lists the "
      "marks",
      name, after_ns == INT64_MIN ? "" : " after the first");
}

uint64_t less(uint64_t later, uint64_t earlier) { return later - std::min(later, earlier); }

CallTree difference(const CallTree& earlier, CallTree later) {
  std::vector<PathIndex> same(earlier.size(), CallTree::kRoot);
  for (PathIndex index = 1; index < earlier.size(); ++index) {
    same[index] = later.child(same[earlier[index].parent], earlier[index].function);
    Values& values = later.values(same[index]);
    const Values& before = earlier[index].values;
    values.calls = less(values.calls, before.calls);
    values.self_ns = less(values.self_ns, before.self_ns);
    values.hook_ns = less(values.hook_ns, before.hook_ns);
    if (values.longest_ns <= before.longest_ns) values.longest_ns = 0;
    values.extras -= before.extras;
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

std::optional<Moment> moment_of(const Mark& mark, const Profile& profile,
                                const fs::path& directory) {
  if (mark.is_from_outside)
    return moment_of_snapshot(directory / kSnapshotsDirectory /
                              fmt::format("mark-{}", mark.time_ns));
  if (mark.phase == 0) return std::nullopt;
  return Moment{.time_ns = mark.time_ns,
                .serial = profile.processes[profile.threads[mark.thread].process].serial,
                .phase = mark.phase};
}

Range find_range(const std::string& text, const Profile& profile, const fs::path& directory) {
  const size_t comma = text.find(',');
  if (comma == std::string::npos)
    throw Failure("--between '{}' needs two marks or snapshots, such as 1,2 or warm-up,end", text);
  const Moment from =
      find_moment(std::string(trimmed(text.substr(0, comma))), INT64_MIN, profile, directory);
  return {from, find_moment(std::string(trimmed(text.substr(comma + 1))), from.time_ns, profile,
                            directory)};
}

void subtract(const ProcessProfile& earlier, ProcessProfile& later) {
  for (size_t index = 0; index < std::min(earlier.threads.size(), later.threads.size()); ++index) {
    later.trees[index] = difference(earlier.trees[index], std::move(later.trees[index]));
    for (const auto field :
         {&Thread::calls, &Thread::total_ns, &Thread::hook_ns, &Thread::removed_ns,
          &Thread::sampled_ns, &Thread::samples, &Thread::queued_ns}) {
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

}  // namespace callcap::reader
