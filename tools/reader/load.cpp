#include "reader/load.h"

#include "reader/recording.h"
#include "reader/records.h"
#include "reader/warnings.h"
#include "support/units.h"

namespace callcap {
namespace {

constexpr size_t kMostFaultsListed = 5;

}  // namespace

Profile load_profile(const std::filesystem::path& directory, reader::Grouping grouping) {
  reader::Recording recording(directory);
  reader::ProfileBuilder builder(grouping);
  recording.read_processes(builder.functions(), [&](reader::ProcessProfile process) {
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
  reader::add_warnings(recording.control(), profile);
  return profile;
}

}  // namespace callcap
