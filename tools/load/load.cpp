#include "tools/load/load.h"

#include <numeric>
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
  Loader(const std::filesystem::path& directory, Vocabulary& names, Selection& selection)
      : reader_(directory, names.functions), names_(names), selection_(selection) {}

  // Throws Failure if none can be read.
  void for_each_process(const std::vector<std::optional<Ranges>>& parts,
                        const std::function<void(size_t, ProcessProfile)>& visit) {
    bool any = false;
    Progress progress("reading processes", reader_.files().size());
    for (const ProcessFile& file : reader_.files()) {
      progress.step();
      const std::optional<RawProcess> raw = read(file);
      if (!raw) continue;
      any = true;
      last_state_.reset();
      read_state_before_window(file);
      for (size_t part = 0; part < parts.size(); ++part) {
        const bool is_last = part + 1 == parts.size();
        ProcessProfile process = selection_.previous != nullptr ? read_since_last_time(*raw)
                                 : parts[part]    ? read_range(file, *raw, *parts[part], is_last)
                                 : before_window_ ? read_since(*before_window_, *raw)
                                                  : interpret(*raw);
        selection_.apply(process);
        visit(part, std::move(process));
      }
    }
    if (any) return;
    if (reader_.faults().empty())
      throw Failure("the program is only just starting; try again in a moment");
    throw Failure("{}; nothing else in the recording can be read", reader_.faults().back());
  }

  void add_outside_marks(Facts& facts) {
    for (Mark& mark : reader_.outside_marks()) {
      const Range* range =
          selection_.ranges ? range_of(mark.recording_id, *selection_.ranges) : nullptr;
      const bool in_range =
          !selection_.ranges || (range != nullptr && mark.time_ns >= range->from.time_ns &&
                                 mark.time_ns <= range->to.time_ns);
      if (in_range && !facts.threads.empty()) facts.marks.push_back(std::move(mark));
    }
  }

  void describe_in(Profile& profile) const {
    profile.run = reader_.facts();
    profile.has_counts = has_counts_;
    if (range_end_ns_ > run_end_ns_) {
      profile.warnings.push_back(
          {"range-past-end",
           fmt::format(
               "the range goes on past the end of the run, which lasted {}",
               format_time(static_cast<double>(profile.end_ns() - profile.run_start_ns())))});
    }
    const std::vector<std::string>& faults = reader_.faults();
    profile.lacks_calls = !faults.empty();
    for (size_t index = 0; index < std::min(faults.size(), kMostFaultsListed); ++index)
      profile.warnings.push_back({"damaged", faults[index] + "; the readable part follows"});
    if (faults.size() > kMostFaultsListed) {
      profile.warnings.push_back(
          {"damaged", counted(faults.size() - kMostFaultsListed, "more file") +
                          " cannot be read in full; copy the whole directory, or record again"});
    }
    if (has_uncut_processes_) {
      profile.warnings.push_back(
          {"uncut-processes",
           "other processes were running at these marks, and count from their start or to their "
           "end; `callcap ctl DIR mark` cuts all of them"});
    }
    if (has_parts_without_range_) {
      profile.warnings.push_back(
          {"parts-without-range",
           "some of the merged recordings have no such range, and are left out of it"});
    }
  }

 private:
  ProcessProfile interpret(const RawProcess& raw) {
    return analysis::interpret(raw, names_, selection_.details);
  }

  // A process that is left out still counts for when the run began and how it ended.
  std::optional<RawProcess> read(const ProcessFile& file) {
    if (file.archive != nullptr && !selection_.is_of_all_processes()) {
      std::optional<RawProcess> bare = reader_.read(file, 0, false);
      if (!bare || !selection_.admits(bare->about)) return bare;
    }
    return reader_.read(file);
  }

  void read_state_before_window(const ProcessFile& file) {
    before_window_.reset();
    if (std::filesystem::exists(file.before_window().path))
      before_window_ = reader_.read(file.before_window());
  }

  static int64_t end_ns_of(const RawProcess& state) {
    const analysis::Lifetime lifetime = analysis::find_lifetime(state);
    return lifetime.ns_at(lifetime.end_ticks);
  }

  static const Range* range_of(uint64_t part, const Ranges& ranges) {
    const auto found = ranges.find(part);
    return found != ranges.end() ? &found->second : nullptr;
  }

  static bool has_state_at(const Moment& moment, const ProcessFile& file) {
    return !moment.snapshot.empty() || moment.serial == file.name.serial;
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
    if (before_window_) from_ns = std::max(from_ns, end_ns_of(*before_window_));
    analysis::keep_long_calls_within(from_ns, to_ns, part);
    ProcessProfile process = interpret(part);
    process.events.stalls.clear();
    if (selection_.wants_stalls && !whole.stalls.empty()) {
      Events of_whole = analysis::interpret(whole, names_, {}).events;
      of_whole.marks.clear();
      of_whole.slow_samples.clear();
      std::vector<std::optional<uint32_t>> threads(whole.threads.size());
      std::iota(threads.begin(), threads.begin() + std::min(threads.size(), process.threads.size()),
                0U);
      process.events.add_events(std::move(of_whole), threads);
    }
    keep_events_within(from_ns, to_ns, process);
    const analysis::Lifetime lifetime = analysis::find_lifetime(whole);
    Process& about = process.process;
    about.fate = lifetime.fate;
    about.status = lifetime.status;
    about.run_start_ns =
        before_window_ ? end_ns_of(*before_window_) : lifetime.ns_at(whole.start.ticks);
    about.end_ns =
        std::min(lifetime.ns_at(lifetime.end_ticks), std::max(to_ns, about.run_start_ns));
    about.start_ns = std::min(std::max(about.run_start_ns, from_ns), about.end_ns);
    // One that ran outside the range must not stretch it.
    if (to_ns > from_ns && about.start_ns == about.end_ns)
      about.start_ns = about.end_ns = std::clamp(about.end_ns, from_ns, to_ns);
    run_end_ns_ = std::max(run_end_ns_, lifetime.ns_at(lifetime.end_ticks));
    return process;
  }

  ProcessProfile read_range(const ProcessFile& file, const RawProcess& whole, const Ranges& ranges,
                            bool is_last_part) {
    const Range* range = range_of(file.name.recording_id, ranges);
    has_parts_without_range_ |= range == nullptr;
    const auto [from, to] = range != nullptr ? *range : Range{Moment::start(), Moment::start()};
    RawProcess part;
    if (range != nullptr && !range->has_counts()) {
      has_counts_ = false;
      if (to.is_time) range_end_ns_ = std::max(range_end_ns_, to.time_ns);
      analysis::cut_by_timeline(from.time_ns, to.time_ns, part = whole);
    } else if (std::optional<RawProcess> later = state_at(to, true, file, whole)) {
      const bool goes_on = last_state_ && last_state_->first == from && has_state_at(from, file);
      const std::optional<RawProcess> earlier =
          goes_on ? std::move(last_state_->second) : state_at(from, false, file, whole);
      if (!is_last_part) last_state_.emplace(to, *later);
      part = std::move(*later);
      if (earlier || before_window_) analysis::subtract(earlier ? *earlier : *before_window_, part);
    } else {
      analysis::subtract(whole, part = whole);
    }
    return interpret_part(std::move(part), whole, from.time_ns, to.time_ns);
  }

  ProcessProfile read_since(const RawProcess& earlier, const RawProcess& whole) {
    RawProcess part = whole;
    analysis::subtract(earlier, part);
    return interpret_part(std::move(part), whole, end_ns_of(earlier), INT64_MAX);
  }

  ProcessProfile read_since_last_time(const RawProcess& whole) {
    const auto [entry, is_new] =
        selection_.previous->processes.try_emplace(whole.about.serial, whole);
    if (!is_new) return read_since(std::exchange(entry->second, whole), whole);
    return before_window_ ? read_since(*before_window_, whole) : interpret(whole);
  }

  reader::RecordingReader reader_;
  Vocabulary& names_;
  Selection& selection_;
  std::map<std::filesystem::path, std::map<std::filesystem::path, ProcessFile>> snapshots_;
  std::optional<std::pair<Moment, RawProcess>> last_state_;  // The next part often begins there.
  std::optional<RawProcess> before_window_;
  int64_t run_end_ns_ = 0;
  int64_t range_end_ns_ = 0;  // Of a range that ends at a time.
  bool has_counts_ = true;
  bool has_uncut_processes_ = false;
  bool has_parts_without_range_ = false;
};

}  // namespace

Profile load_profile(const std::filesystem::path& directory, Apart apart, Selection selection,
                     const std::function<void(ProcessProfile&)>& visit) {
  analysis::ProfileBuilder builder(apart);
  if (selection.previous != nullptr)
    static_cast<Vocabulary&>(builder.facts()) = selection.previous->names;
  Loader loader(directory, builder.facts(), selection);
  run_pipeline<ProcessProfile>(
      [&](const auto& hand_over) {
        loader.for_each_process({selection.ranges}, [&](size_t /*part*/, ProcessProfile process) {
          hand_over(std::move(process));
        });
      },
      [&](ProcessProfile process) {
        builder.add(process);
        if (visit) visit(process);
      });
  if (selection.previous != nullptr) selection.previous->names = builder.facts();
  loader.add_outside_marks(builder.facts());
  Profile profile = std::move(builder).finish();
  loader.describe_in(profile);
  selection.describe_in(profile);
  analysis::add_warnings(profile);
  return profile;
}

void read_again(const std::filesystem::path& directory, Vocabulary names, Selection selection,
                const std::vector<std::optional<Ranges>>& parts,
                const std::function<void(size_t, ProcessProfile&)>& visit) {
  selection.wants_stalls = false;
  using Piece = std::pair<size_t, ProcessProfile>;
  run_pipeline<Piece>(
      [&](const auto& hand_over) {
        Loader(directory, names, selection)
            .for_each_process(parts, [&](size_t part, ProcessProfile process) {
              hand_over(Piece(part, std::move(process)));
            });
      },
      [&](Piece piece) { visit(piece.first, piece.second); });
}

}  // namespace callcap
