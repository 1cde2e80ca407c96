#include "reader/load.h"

#include "reader/recording.h"
#include "reader/records.h"
#include "reader/warnings.h"
#include "support/units.h"

namespace callcap {
namespace {

constexpr size_t kMostFaultsListed = 5;

}  // namespace

Profile load_profile(const std::filesystem::path& directory, reader::Grouping grouping,
                     reader::Selection selection) {
  reader::Recording recording(directory);
  reader::ProfileBuilder builder(grouping);
  recording.read_processes(builder.names(), [&](reader::ProcessProfile process) {
    selection.apply(process);
    if (!selection.wants_trace) process.collected.trace.clear();
    builder.add(std::move(process));
  });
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
  reader::Recording(directory).read_processes(names, [&](reader::ProcessProfile process) {
    selection.apply(process);
    CallTree sum;
    for (size_t index = 0; index < process.threads.size(); ++index) {
      if (process.threads[index].selected) sum.add(process.trees[index]);
    }
    if (!sum.empty()) visit(process.process, sum);
  });
}

}  // namespace callcap
