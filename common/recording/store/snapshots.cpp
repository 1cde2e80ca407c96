#include "common/recording/store/snapshots.h"

#include "common/recording/store/find.h"
#include "common/recording/store/process_file.h"
#include "common/recording/store/records.h"

namespace callcap::recording {

namespace fs = std::filesystem;

fs::path snapshots_in(const fs::path& recording) { return recording / format::kSnapshotsName; }

std::string snapshot_name_for_mark(int64_t time_ns) { return fmt::format("mark-{}", time_ns); }

std::string snapshot_name_in_part(const std::string& name, uint64_t recording_id) {
  return fmt::format("{}@{:x}", name, recording_id);
}

std::optional<Snapshot> find_snapshot(const fs::path& recording, const std::string& name,
                                      uint64_t recording_id) {
  for (const fs::path& path : {snapshots_in(recording) / snapshot_name_in_part(name, recording_id),
                               snapshots_in(recording) / name, fs::path(name)}) {
    if (!is_recording(path) || std::ranges::none_of(list_processes(path), [&](const auto& file) {
          return file.name.recording_id == recording_id;
        }))
      continue;
    const MappedFile control(path / format::kControlName);
    if (const int64_t time_ns = copy_of<format::Control>(control.bytes()).snapshot_ns; time_ns > 0)
      return Snapshot{path, time_ns};
  }
  return std::nullopt;
}

}  // namespace callcap::recording
