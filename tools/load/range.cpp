#include "tools/load/range.h"

#include "common/recording/store/snapshots.h"
#include "common/support/failure.h"
#include "common/support/strings.h"
#include "common/support/units.h"

namespace callcap {
namespace {

namespace fs = std::filesystem;

int64_t recorded_time_of(const Mark& mark, const Facts& facts) {
  int64_t time_ns = 0;
  __builtin_sub_overflow(mark.time_ns, facts.clock_shifts.at(mark.recording_id), &time_ns);
  return time_ns;
}

std::optional<Moment> moment_of_snapshot(const fs::path& directory, const std::string& name,
                                         uint64_t part) {
  const auto snapshot = recording::find_snapshot(directory, name, part);
  if (!snapshot) return std::nullopt;
  return Moment{.time_ns = snapshot->time_ns, .snapshot = snapshot->directory};
}

std::optional<Moment> moment_at_time(const std::string& name, int64_t after_ns, uint64_t part,
                                     const Facts& facts) {
  std::string_view rest = name;
  const std::optional<Quantity> time = take_quantity(rest);
  if (!time || !rest.empty() || (time->unit != Unit::kTime && (time->unit || time->value != 0)))
    return std::nullopt;
  if (!facts.has_cpu())
    throw Failure(
        "--between: '{}' needs a timeline, which this recording lacks; {}, or cut between two "
        "marks",
        name, how_to_record(Metric::kCpu));
  const auto length_ns = static_cast<double>(facts.end_ns() - facts.run_start_ns());
  const bool is_first = after_ns == INT64_MIN;
  if (time->value < 0 || (is_first && time->value >= length_ns))
    throw Failure(
        "--between: {} is outside the run, which lasted {}; choose times from 0s up to that", name,
        format_time(length_ns));
  constexpr double kLatestNs = 1e18;
  const int64_t time_ns = facts.run_start_ns() - facts.clock_shifts.at(part) +
                          static_cast<int64_t>(std::min(time->value, kLatestNs));
  if (time_ns <= after_ns)
    throw Failure(
        "--between: the range would end at {}, before it begins; give the earlier moment first",
        name);
  return Moment{.time_ns = time_ns, .is_time = true};
}

Moment find_moment(const std::string& name, int64_t after_ns, uint64_t part, const Facts& facts,
                   const fs::path& directory) {
  for (const Mark& mark : facts.marks) {
    if (mark.recording_id != part || recorded_time_of(mark, facts) <= after_ns ||
        (name != mark.comment && name != std::to_string(mark.marker)))
      continue;
    if (const auto moment = moment_of(mark, facts, directory)) return *moment;
    throw Failure(
        "--between: nothing was saved at mark '{}'; only the first {} marks of a process, or from "
        "outside, can bound a "
        "range, and only while --budget and --max-size have room",
        name, kMaxPhases);
  }
  if (const auto moment = moment_of_snapshot(directory, name, part);
      moment && moment->time_ns > after_ns)
    return *moment;
  if (lowercase(name) == "start" && after_ns == INT64_MIN) return Moment::start();
  if (lowercase(name) == "end") return Moment::end();
  if (const auto moment = moment_at_time(name, after_ns, part, facts)) return *moment;
  throw Failure(
      "--between: there is no mark or snapshot '{}'{}; `callcap report --view marks` lists the "
      "marks, and a time needs its unit, as in 1.5s",
      name, after_ns == INT64_MIN ? "" : " after the first");
}

}  // namespace

std::optional<Moment> moment_of(const Mark& mark, const Facts& facts, const fs::path& directory) {
  const int64_t time_ns = recorded_time_of(mark, facts);
  if (mark.is_from_outside)
    return moment_of_snapshot(directory, recording::snapshot_name_for_mark(time_ns),
                              mark.recording_id);
  if (mark.phase == 0) return std::nullopt;
  return Moment{
      .time_ns = time_ns, .serial = facts.process_of(mark.thread).serial, .phase = mark.phase};
}

Ranges find_ranges(const std::string& text, const Facts& facts, const fs::path& directory) {
  const size_t comma = text.find(',');
  if (comma == std::string::npos)
    throw Failure(
        "--between '{}' needs two marks, snapshots or times, such as 1,2 or warm-up,end or 1.5s,2s",
        text);
  const std::string first(trimmed(text.substr(0, comma)));
  const std::string second(trimmed(text.substr(comma + 1)));
  Ranges ranges;
  std::string obstacle;
  for (const auto& [part, shift] : facts.clock_shifts) {
    try {
      const Moment from = find_moment(first, INT64_MIN, part, facts, directory);
      const Moment to = find_moment(second, from.time_ns, part, facts, directory);
      ranges[part] = {from, to};
    } catch (const Failure& failure) {
      obstacle = failure.what();
    }
  }
  if (ranges.empty()) throw Failure("{}", obstacle);
  return ranges;
}

}  // namespace callcap
