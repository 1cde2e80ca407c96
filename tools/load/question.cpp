#include "tools/load/question.h"

#include "common/support/strings.h"
#include "tools/load/load.h"
#include "tools/load/phases.h"
#include "tools/load/stored_types.h"
#include "tools/load/summary.h"
#include "tools/queries/callers.h"
#include "tools/queries/inlined.h"
#include "tools/queries/openmp.h"

namespace callcap {
namespace {

namespace fs = std::filesystem;

// With more than this, what stands below small paths is left out unless it is needed.
constexpr size_t kManyPaths = 200'000;
constexpr size_t kFunctionsWithoutFocus = 5;

// The answers to these are put in the summary at once, while the whole tree is in memory.
constexpr Needs kAnsweredInAdvance[] = {{},
                                        {.grouping = Grouping::kByFirstFunction},
                                        {.grouping = Grouping::kByThreadName},
                                        {.callers = true}};

class Question {
 public:
  Question(fs::path directory, const Filters& filters, const Needs& needs)
      : directory_(std::move(directory)), filters_(filters), needs_(needs) {
    needs_.lines |= filters.frames.inlined || needs.call_sites;
    needs_.joins_openmp |= !filters.frames.focus.empty();
    needs_.thread_totals &= filters.frames.any();  // Without a filter, every reading has them.
    if (needs_.grouping < Grouping::kFirstThreadsApart && !needs.timeline &&
        (needs.paths != Needs::Paths::kAll || keeps_paths()))
      summary_.emplace(directory_);
  }

  Query answer() {
    if (const auto features = recall<Features>("features")) forget_needs_beyond(*features);
    if (auto known = recall<Query>(key_for(needs_)); known && suffices(*known))
      return std::move(*known);

    std::optional<PackedProfile> packed =
        keeps_paths() ? recall<PackedProfile>(key_of_paths()) : std::nullopt;
    Profile profile = packed ? std::move(packed->rest) : read();
    if (packed) spread_ = std::move(packed->spread);
    if (packed && (filters_.frames.inlined || needs_.joins_openmp))
      unpack(*std::exchange(packed, {}), {}, profile);
    add_frames(profile);
    const FrameFilter filter(filters_.frames, profile, needs_.callers);
    if (packed) unpack(*std::exchange(packed, {}), filter.focused_in_recording(), profile);
    filter.apply(profile);

    Query whole(std::move(profile));
    whole.focus = filter.focused();
    add_phases_and_spread(filter, whole);
    if (needs_.paths != Needs::Paths::kAll) {
      Query abridged = arrange(whole, needs_, true);
      keep_answers(abridged, whole);
      if (suffices(abridged)) return abridged;
    }
    return arrange(std::move(whole), needs_, false);
  }

  Profile read() {
    const bool measures_spread = has_summary() || (needs_.spread && !filters_.frames.any());
    const auto apart = needs_.grouping == Grouping::kEachThread || needs_.thread_totals
                           ? Apart::kEachThread
                       : needs_.grouping == Grouping::kFirstThreadsApart ? Apart::kFirstThreads
                                                                         : Apart::kKinds;
    Profile profile = load_profile(directory_, apart, select(), [&](ProcessProfile& process) {
      if (!measures_spread || !process.has_paths()) return;
      if (spread_.labels.empty() && process.process.mode == Mode::kCounts)
        spread_.key.metric =
            Metric(process.compiler_flags.empty() ? Metric::kCalls : Metric::kWork);
      spread_.add_process(process.process, std::move(process.trees));
    });
    if (!filters_.between.empty())
      profile.filters.push_back("--between " + shell_quoted(filters_.between));
    // What is wrong with a file is told with its path, which may be spelt otherwise next time.
    if (std::ranges::count(profile.warnings, "damaged", &Warning::id) != 0) summary_.reset();
    if (has_summary() && is_unselected()) {
      const Features features{profile.has(Metric::kWork), profile.has_option(kCallTrace),
                              !profile.marks.empty(), has_openmp(profile.functions)};
      keep("features", features);
      forget_needs_beyond(features);
      if (keeps_paths()) keep(key_of_paths(), pack(profile, spread_));
    }
    return profile;
  }

  // Those of inlined functions, and those above the work of OpenMP's threads.
  void add_frames(Profile& profile) const {
    if (filters_.frames.inlined) show_inlined_calls(profile);
    if (needs_.joins_openmp) put_openmp_work_under_its_region(profile);
  }

 private:
  [[nodiscard]] bool has_summary() const { return summary_ && summary_->is_in_use(); }

  [[nodiscard]] bool is_unselected() const {
    return filters_.threads.empty() && filters_.processes.empty() && filters_.between.empty();
  }

  // Only such a reading has all its paths kept, since they take about as much room as the
  // recording.
  [[nodiscard]] bool keeps_paths() const {
    return is_unselected() && filters_.library_rows && !needs_.trace && !needs_.thread_totals;
  }

  void forget_needs_beyond(const Features& features) {
    needs_.lines &= features.lines;
    needs_.trace &= features.trace;
    needs_.phases &= features.marks;
    needs_.joins_openmp &= features.openmp;
  }

  [[nodiscard]] std::string key_of_paths() const { return needs_.lines ? "lines" : "paths"; }

  // All that an answer depends on, besides the recording and the program that gives it.
  [[nodiscard]] std::string key_for(const Needs& needs) const {
    const auto& [threads, processes, between, library_rows, frames, pruning] = filters_;
    return to_bytes(threads, processes, between, library_rows, frames, needs.grouping, needs.lines,
                    needs.trace, needs.joins_openmp, needs.callers, needs.call_sites, needs.phases,
                    needs.thread_totals, needs.callers && pruning.all, needs.spread && frames.any(),
                    needs.callers || needs.spread ? pruning.sort : "");
  }

  template <class T>
  [[nodiscard]] std::optional<T> recall(const std::string& key) const {
    std::optional<std::string> bytes = has_summary() ? summary_->read(key) : std::nullopt;
    return bytes ? std::optional(from_bytes<T>(std::move(*bytes))) : std::nullopt;
  }

  void keep(const std::string& key, const auto& value) const {
    if (has_summary()) summary_->write(key, to_bytes(value));
  }

  void keep_answers(const Query& asked, const Query& whole) const {
    if (!has_summary() || needs_.trace) return;
    keep(key_for(needs_), asked);
    if (filters_.frames.any() || !is_unselected() || whole.count_paths() <= kManyPaths) return;
    Question unpruned = *this;
    unpruned.filters_.pruning = {};
    for (Needs needs : kAnsweredInAdvance) {
      needs.lines = needs_.lines;
      needs.joins_openmp = needs_.joins_openmp;
      if (const std::string key = unpruned.key_for(needs); !summary_->has(key))
        keep(key, unpruned.arrange(whole, needs, true));
    }
  }

  Selection select() {
    Selection selection(filters_.threads, filters_.processes);
    selection.details = {filters_.library_rows, needs_.lines, needs_.timeline, needs_.trace};
    if (filters_.between.empty()) return selection;
    if (!ranges_) {
      const Filters whole_run{.processes = filters_.processes, .library_rows = true};
      ranges_ = find_ranges(filters_.between, ask(directory_, whole_run, {}), directory_);
    }
    // A snapshot may be anywhere, so the summary would not notice that it has changed.
    for (const auto& [part, range] : *ranges_) {
      if (!range.from.snapshot.empty() || !range.to.snapshot.empty()) summary_.reset();
    }
    selection.ranges = ranges_;
    return selection;
  }

  [[nodiscard]] SortKey key_for_spread(const Query& query) const {
    return SortKey::named(filters_.pruning.sort, query, SortKey::Scope::kTotal);
  }

  [[nodiscard]] bool lacks_spread(const Query& query) const {
    return needs_.spread &&
           (query.spread.labels.empty() || query.spread.key != key_for_spread(query));
  }

  // These read the recording again, because the filters need the names of all of it.
  void add_phases_and_spread(const FrameFilter& filter, Query& query) {
    if (!filters_.frames.any()) query.spread = std::move(spread_);
    if (!lacks_spread(query) && !needs_.phases) return;
    Selection selection = select();
    selection.details = {.library_rows = filters_.library_rows, .lines = filters_.frames.inlined};
    FunctionTable functions = query.functions;
    const auto filter_trees = [&](ProcessProfile& process) {
      for (CallTree& tree : process.trees)
        tree = filter.apply(filters_.frames.inlined ? with_inlined_calls(tree, query, functions)
                                                    : std::move(tree));
    };
    if (needs_.phases) query.phases = read_phases(directory_, query, selection, filter_trees);
    if (!lacks_spread(query)) return;
    Spread spread{key_for_spread(query)};
    read_again(directory_, query, selection, {selection.ranges},
               [&](size_t, ProcessProfile& process) {
                 if (!process.has_paths()) return;
                 filter_trees(process);
                 spread.add_process(process.process, std::move(process.trees));
               });
    query.spread = std::move(spread);
  }

  // Groups the threads, and turns the paths round for a view of callers.
  [[nodiscard]] Query arrange(Query whole, const Needs& needs, bool may_abridge) const {
    const std::vector<Query::Group> sources =
        needs.callers ? whole.groups : std::vector<Query::Group>();
    const bool abridges = (may_abridge || needs.callers) && whole.count_paths() > kManyPaths;
    Query query = std::move(whole).regrouped(needs.grouping, abridges);
    if (!needs.callers) return query;
    query.callers = invert(sources, key_for_callers(filters_.pruning.sort, query),
                           filters_.pruning.all ? query.functions.size() : kFunctionsWithoutFocus,
                           needs.call_sites, may_abridge, query);
    return query;
  }

  [[nodiscard]] bool suffices(const Query& query) const {
    const PruningOptions& pruning = filters_.pruning;
    if (lacks_spread(query)) return false;
    if (needs_.callers)
      return has_enough_paths(pruning, query.callers,
                              {key_for_callers(pruning.sort, query).metric});
    return std::ranges::all_of(query.groups, [&](const Query::Group& group) {
      if (needs_.paths == Needs::Paths::kUnpruned)
        return has_enough_paths(pruning, *group.tree,
                                SortKey::named(pruning.sort, query, SortKey::Scope::kTotal));
      const bool needs_all = needs_.paths == Needs::Paths::kAll ||
                             (needs_.all_paths_with && query.has(*needs_.all_paths_with));
      return !needs_all || group.tree->is_whole();
    });
  }

  fs::path directory_;
  Filters filters_;
  Needs needs_;
  std::optional<Summary> summary_;
  std::optional<Ranges> ranges_;
  Spread spread_;  // By the default of --sort, and without filters, from the first reading.
};

}  // namespace

Query ask(const fs::path& directory, const Filters& filters, Needs needs) {
  if (filters.pruning.all && needs.paths == Needs::Paths::kUnpruned)
    needs.paths = Needs::Paths::kAll;
  return Question(directory, filters, needs).answer();
}

Profile load_for_comparison(const fs::path& directory, const Filters& filters) {
  Question question(directory, filters, {.paths = Needs::Paths::kAll, .lines = true});
  Profile profile = question.read();
  question.add_frames(profile);
  return profile;
}

}  // namespace callcap
