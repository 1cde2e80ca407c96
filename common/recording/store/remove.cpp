#include "common/recording/store/remove.h"

#include "common/recording/format/files.h"
#include "common/recording/store/archive.h"
#include "common/recording/store/find.h"
#include "common/recording/store/process_file.h"
#include "common/recording/store/snapshots.h"

namespace callcap::recording {

namespace fs = std::filesystem;

void remove_recording(const fs::path& directory) {
  if (const fs::path live = live_directory_of(directory); live != directory) fs::remove_all(live);
  for (const ProcessFile& file : list_process_files(directory)) {
    fs::remove(file.samples_path());
    fs::remove(file.before_window().samples_path());
    fs::remove(file.before_window().path);
    for (const fs::path& phase : file.existing_phase_paths()) fs::remove(phase);
    fs::remove(file.path);
  }
  for (const fs::path& archive : list_archives(directory)) {
    fs::remove(unfinished_path_of(archive));
    fs::remove(archive);
  }
  std::error_code missing;
  for (const fs::path& file : fs::directory_iterator(directory, missing)) {
    if (is_summary(file)) fs::remove(file);
  }
  fs::remove_all(snapshots_in(directory));
  fs::remove(directory / format::kOutsideMarksName);
  fs::remove(directory / format::kControlName);
  std::error_code not_empty;
  fs::remove(directory, not_empty);
}

}  // namespace callcap::recording
