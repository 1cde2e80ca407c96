#include "reader/load.h"

#include <utility>
#include "reader/recording.h"
#include "reader/records.h"
#include "reader/warnings.h"
#include "support/units.h"

namespace callcap {
namespace {

constexpr size_t kMostFaultsListed = 5;

void keep_only_news(reader::ProcessProfile& process, reader::PreviousState& previous) {
  const auto [entry, is_new] = previous.processes.try_emplace(process.process.serial, process);
  if (!is_new) reader::subtract(std::exchange(entry->second, process), process);
  reader::keep_events_within(process.process.start_ns, INT64_MAX, process);
}

}  // namespace

Profile load_profile(const std::filesystem::path& directory, reader::Grouping grouping,
                     reader::Selection selection) {
  reader::Recording recording(directory);
  reader::ProfileBuilder builder(grouping);
  if (selection.previous != nullptr) builder.names() = selection.previous->names;
  recording.read_processes(builder.names(), selection, [&](reader::ProcessProfile process) {
    selection.apply(process);
    if (!selection.wants_trace) process.collected.trace.clear();
    if (selection.previous != nullptr) keep_only_news(process, *selection.previous);
    builder.add(std::move(process));
  });
  if (selection.previous != nullptr) {
    selection.previous->names.functions = builder.names().functions;
    selection.previous->names.extra_metrics = builder.names().extra_metrics;
  }
  for (Mark& mark : recording.outside_marks()) {
    const bool in_range = !selection.range || (mark.time_ns >= selection.range->from.time_ns &&
                                               mark.time_ns <= selection.range->to.time_ns);
    if (in_range && !builder.names().threads.empty())
      builder.names().marks.push_back(std::move(mark));
  }
  Profile profile = std::move(builder).finish();
  profile.name = reader::name_of(recording.control().level);

  const std::vector<std::string>& faults = recording.faults();
  for (size_t index = 0; index < std::min(faults.size(), kMostFaultsListed); ++index) {
    profile.warnings.push_back(faults[index] + "; the readable part follows");
  }
  if (faults.size() > kMostFaultsListed) {
    profile.warnings.push_back(
        counted(faults.size() - kMostFaultsListed, "more file") +
        " cannot be read in full; copy the whole directory, or record again");
  }
  if (recording.uncut_processes() != 0) {
    profile.warnings.emplace_back(
        "other processes were running at these marks, and count from their start or to their end; "
        "`callcap ctl DIR mark` cuts all of them");
  }
  profile.lacks_calls = !faults.empty();
  selection.describe_in(profile);
  reader::add_warnings(recording.control(), profile);
  return profile;
}

void for_each_process_tree(const std::filesystem::path& directory, const Profile& profile,
                           reader::Selection selection,
                           const std::function<void(const Process&, const CallTree&)>& visit) {
  Profile names;
  names.functions = profile.functions;
  names.extra_metrics = profile.extra_metrics;
  reader::Recording(directory).read_processes(
      names, selection, [&](reader::ProcessProfile process) {
        selection.apply(process);
        CallTree sum;
        for (size_t index = 0; index < process.threads.size(); ++index) {
          if (process.threads[index].selected) sum.add(process.trees[index]);
        }
        if (!sum.empty()) visit(process.process, sum);
      });
}

}  // namespace callcap
