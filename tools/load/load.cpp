#include "tools/load/load.h"

#include <utility>

#include "support/failure.h"
#include "support/pipeline.h"
#include "support/progress.h"
#include "support/units.h"
#include "tools/analysis/interval.h"
#include "tools/analysis/warnings.h"
#include "tools/reader/recording_reader.h"

namespace callcap {
namespace {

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
      std::optional<ProcessProfile> process = read(file);
      if (!process) continue;
      any = true;
      if (selection_.ranges) narrow_to_range(file, *process);
      selection_.apply(*process);
      visit(std::move(*process));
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
  std::optional<ProcessProfile> read(const ProcessFile& file, uint32_t phase = 0) {
    const std::optional<reader::RawProcess> raw = reader_.read(file, phase);
    if (!raw) return std::nullopt;
    return analysis::interpret(*raw, names_, selection_.details);
  }

  [[nodiscard]] const Range* range_of(uint64_t part) const {
    if (!selection_.ranges) return nullptr;
    const auto found = selection_.ranges->find(part);
    return found != selection_.ranges->end() ? &found->second : nullptr;
  }

  // None if the process had not begun; its end if nothing better is known and `is_end`.
  std::optional<ProcessProfile> state_at(const Moment& moment, bool is_end, const ProcessFile& file,
                                         const ProcessProfile& whole) {
    if (!moment.snapshot.empty()) {
      const auto [entry, is_new] = snapshots_.try_emplace(moment.snapshot);
      if (is_new) {
        for (ProcessFile& copy : recording::list_processes(moment.snapshot))
          entry->second[copy.path.filename()] = copy;
      }
      const auto copy = entry->second.find(file.path.filename());
      return copy != entry->second.end() ? read(copy->second) : std::nullopt;
    }
    if (moment.serial == file.name.serial) return read(file, moment.phase);
    if (moment.time_ns <= whole.process.start_ns) return std::nullopt;
    has_uncut_processes_ |= moment.time_ns < whole.process.end_ns;
    return is_end || moment.time_ns >= whole.process.end_ns ? std::optional(whole) : std::nullopt;
  }

  void narrow_to_range(const ProcessFile& file, ProcessProfile& process) {
    const Range* range = range_of(file.name.recording_id);
    has_parts_without_range_ |= range == nullptr;
    const auto [from, to] = range != nullptr ? *range : Range{Moment::start(), Moment::start()};
    const ProcessProfile whole = process;
    if (std::optional<ProcessProfile> later = state_at(to, true, file, whole)) {
      process = std::move(*later);
      if (const auto earlier = state_at(from, false, file, whole)) subtract(*earlier, process);
    } else {
      subtract(whole, process);
    }
    process.process.fate = whole.process.fate;
    process.process.status = whole.process.status;
    keep_events_within(from.time_ns, to.time_ns, process);
  }

  reader::RecordingReader reader_;
  Profile& names_;
  Selection& selection_;
  std::map<std::filesystem::path, std::map<std::filesystem::path, ProcessFile>> snapshots_;
  bool has_uncut_processes_ = false;
  bool has_parts_without_range_ = false;
};

void keep_only_news(ProcessProfile& process, PreviousState& previous) {
  const auto [entry, is_new] = previous.processes.try_emplace(process.process.serial, process);
  if (!is_new) subtract(std::exchange(entry->second, process), process);
  keep_events_within(process.process.start_ns, INT64_MAX, process);
}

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
          if (selection.previous != nullptr) keep_only_news(process, *selection.previous);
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
