#include "tools/load/load.h"

#include <utility>

#include "common/support/failure.h"
#include "common/support/pipeline.h"
#include "common/support/progress.h"
#include "common/support/units.h"
#include "tools/analysis/interval.h"
#include "tools/analysis/warnings.h"
#include "tools/reader/recording_reader.h"

namespace callcap {
namespace {

using reader::RawProcess;
using recording::ProcessFile;

constexpr size_t kMostFaultsListed = 5;

class Loader {
 public:
  // Adds new functions and metrics to `names`.
  Loader(const std::filesystem::path& directory, Profile& names, Selection& selection)
      : reader_(directory, names.functions), names_(names), selection_(selection) {}

  // Throws Failure if none can be read.
  void for_each_process(const std::function<void(ProcessProfile)>& visit) {
    bool any = false;
    Progress progress("reading processes", reader_.files().size());
    for (const ProcessFile& file : reader_.files()) {
      progress.step();
      const std::optional<RawProcess> raw = reader_.read(file);
      if (!raw) continue;
      any = true;
      ProcessProfile process = selection_.previous != nullptr ? read_news(*raw)
                               : selection_.ranges            ? read_range(file, *raw)
                                                              : interpret(*raw);
      selection_.apply(process);
      visit(std::move(process));
    }
    if (any) return;
    if (reader_.faults().empty())
      throw Failure("the program is only just starting; try again in a moment");
    throw Failure("{}; nothing else in the recording can be read", reader_.faults().back());
  }

  void add_outside_marks() {
    for (Mark& mark : reader_.outside_marks()) {
      const Range* range = range_of(mark.recording_id);
      const bool in_range =
          !selection_.ranges || (range != nullptr && mark.time_ns >= range->from.time_ns &&
                                 mark.time_ns <= range->to.time_ns);
      if (in_range && !names_.threads.empty()) names_.marks.push_back(std::move(mark));
    }
  }

  void describe_in(Profile& profile) const {
    profile.run = reader_.facts();
    profile.has_counts = has_counts_;
    if (range_end_ns_ > run_end_ns_) {
      profile.warnings.push_back(
          fmt::format("the range goes on past the end of the run, which lasted {}",
                      format_time(static_cast<double>(profile.end_ns() - profile.run_start_ns()))));
    }
    const std::vector<std::string>& faults = reader_.faults();
    profile.lacks_calls = !faults.empty();
    for (size_t index = 0; index < std::min(faults.size(), kMostFaultsListed); ++index)
      profile.warnings.push_back(faults[index] + "; the readable part follows");
    if (faults.size() > kMostFaultsListed) {
      profile.warnings.push_back(
          counted(faults.size() - kMostFaultsListed, "more file") +
          " cannot be read in full; copy the whole directory, or record again");
    }
    if (has_uncut_processes_) {
      profile.warnings.emplace_back(
          "other processes were running at these marks, and count from their start or to their "
          "end; `callcap ctl DIR mark` cuts all of them");
    }
    if (has_parts_without_range_) {
      profile.warnings.emplace_back(
          "some of the merged recordings have no such range, and are left out of it");
    }
  }

 private:
  ProcessProfile interpret(const RawProcess& raw) {
    return analysis::interpret(raw, names_, selection_.details);
  }

  [[nodiscard]] const Range* range_of(uint64_t part) const {
    if (!selection_.ranges) return nullptr;
    const auto found = selection_.ranges->find(part);
    return found != selection_.ranges->end() ? &found->second : nullptr;
  }

  // None if the process had not begun; its end if nothing better is known and `is_end`.
  std::optional<RawProcess> state_at(const Moment& moment, bool is_end, const ProcessFile& file,
                                     const RawProcess& whole) {
    if (!moment.snapshot.empty()) {
      const auto [entry, is_new] = snapshots_.try_emplace(moment.snapshot);
      if (is_new) {
        for (ProcessFile& copy : recording::list_processes(moment.snapshot))
          entry->second[copy.path.filename()] = copy;
      }
      const auto copy = entry->second.find(file.path.filename());
      return copy != entry->second.end() ? reader_.read(copy->second) : std::nullopt;
    }
    if (moment.serial == file.name.serial) return reader_.read(file, moment.phase);
    const analysis::Lifetime lifetime = analysis::find_lifetime(whole);
    if (moment.time_ns <= lifetime.ns_at(whole.start.ticks)) return std::nullopt;
    const bool has_ended = moment.time_ns >= lifetime.ns_at(lifetime.end_ticks);
    has_uncut_processes_ |= !has_ended;
    return is_end || has_ended ? std::optional(whole) : std::nullopt;
  }

  // What makes a call a stall is how its path's others fare in the whole run.
  ProcessProfile interpret_part(RawProcess part, const RawProcess& whole, int64_t from_ns,
                                int64_t to_ns) {
    analysis::keep_long_calls_within(from_ns, to_ns, part);
    ProcessProfile process = interpret(part);
    if (!whole.stalls.empty()) process.stalls = analysis::interpret(whole, names_, {}).stalls;
    std::erase_if(process.stalls,
                  [&](const Stall& stall) { return stall.thread >= process.threads.size(); });
    keep_events_within(from_ns, to_ns, process);
    const analysis::Lifetime lifetime = analysis::find_lifetime(whole);
    Process& about = process.process;
    about.fate = lifetime.fate;
    about.status = lifetime.status;
    about.run_start_ns = lifetime.ns_at(whole.start.ticks);
    about.end_ns =
        std::min(lifetime.ns_at(lifetime.end_ticks), std::max(to_ns, about.run_start_ns));
    about.start_ns = std::min(std::max(about.run_start_ns, from_ns), about.end_ns);
    // One that ran outside the range must not stretch it.
    if (to_ns > from_ns && about.start_ns == about.end_ns)
      about.start_ns = about.end_ns = std::clamp(about.end_ns, from_ns, to_ns);
    run_end_ns_ = std::max(run_end_ns_, lifetime.ns_at(lifetime.end_ticks));
    return process;
  }

  ProcessProfile read_range(const ProcessFile& file, const RawProcess& whole) {
    const Range* range = range_of(file.name.recording_id);
    has_parts_without_range_ |= range == nullptr;
    const auto [from, to] = range != nullptr ? *range : Range{Moment::start(), Moment::start()};
    RawProcess part = whole;
    if (range != nullptr && !range->has_counts()) {
      has_counts_ = false;
      if (to.is_time) range_end_ns_ = std::max(range_end_ns_, to.time_ns);
      analysis::cut_by_timeline(from.time_ns, to.time_ns, part);
    } else if (std::optional<RawProcess> later = state_at(to, true, file, whole)) {
      part = std::move(*later);
      if (const auto earlier = state_at(from, false, file, whole))
        analysis::subtract(*earlier, part);
    } else {
      analysis::subtract(whole, part);
    }
    return interpret_part(std::move(part), whole, from.time_ns, to.time_ns);
  }

  ProcessProfile read_news(const RawProcess& whole) {
    const auto [entry, is_new] =
        selection_.previous->processes.try_emplace(whole.about.serial, whole);
    if (is_new) return interpret(whole);
    const RawProcess earlier = std::exchange(entry->second, whole);
    const analysis::Lifetime until_then = analysis::find_lifetime(earlier);
    RawProcess part = whole;
    analysis::subtract(earlier, part);
    return interpret_part(std::move(part), whole, until_then.ns_at(until_then.end_ticks),
                          INT64_MAX);
  }

  reader::RecordingReader reader_;
  Profile& names_;
  Selection& selection_;
  std::map<std::filesystem::path, std::map<std::filesystem::path, ProcessFile>> snapshots_;
  int64_t run_end_ns_ = 0;
  int64_t range_end_ns_ = 0;  // Of a range that ends at a time.
  bool has_counts_ = true;
  bool has_uncut_processes_ = false;
  bool has_parts_without_range_ = false;
};

}  // namespace

Profile load_profile(const std::filesystem::path& directory, Grouping grouping,
                     Selection selection) {
  analysis::ProfileBuilder builder(grouping);
  if (selection.previous != nullptr) builder.names() = selection.previous->names;
  Loader loader(directory, builder.names(), selection);
  // Reading adds to the builder's names, and summing leaves those alone.
  run_pipeline<ProcessProfile>(
      [&](const auto& hand_over) {
        loader.for_each_process([&](ProcessProfile process) {
          if (!selection.wants_trace) process.collected.trace.clear();

          hand_over(std::move(process));
        });
      },
      [&](ProcessProfile process) { builder.add(std::move(process)); });
  if (selection.previous != nullptr) {
    selection.previous->names.functions = builder.names().functions;
    selection.previous->names.extra_metrics = builder.names().extra_metrics;
  }
  loader.add_outside_marks();
  Profile profile = std::move(builder).finish();
  loader.describe_in(profile);
  selection.describe_in(profile);
  analysis::add_warnings(profile);
  return profile;
}

void for_each_process_tree(const std::filesystem::path& directory, const Profile& profile,
                           Selection selection,
                           const std::function<void(const Process&, const CallTree&)>& visit) {
  Profile names;
  names.functions = profile.functions;
  names.extra_metrics = profile.extra_metrics;
  Loader(directory, names, selection).for_each_process([&](ProcessProfile process) {
    CallTree sum;
    for (size_t index = 0; index < process.threads.size(); ++index) {
      if (process.threads[index].selected) sum.add(process.trees[index]);
    }
    if (!sum.empty()) visit(process.process, sum);
  });
}

}  // namespace callcap
