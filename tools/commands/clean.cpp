#include "commands/commands.h"
#include "common/settings.h"
#include "reader/recording.h"
#include "support/failure.h"
#include "support/output.h"
#include "support/strings.h"

namespace callcap::commands {
namespace {

namespace fs = std::filesystem;

// Leaves anything else that the user has put there, and then the directory too.
void remove_recording(const fs::path& directory) {
  for (const reader::ProcessFile& file : reader::list_process_files(directory)) {
    fs::remove(file.samples_path());
    for (uint32_t phase = 1; phase <= format::kMaxPhases; ++phase)
      fs::remove(file.phase_path(phase));
    fs::remove(file.path);
  }
  fs::remove_all(directory / reader::kSnapshotsDirectory);
  fs::remove(directory / reader::kOutsideMarksFile);
  fs::remove(directory / format::kControlName);
  std::error_code not_empty;
  fs::remove(directory, not_empty);
}

}  // namespace

int clean(const CleanOptions& options) {
  const fs::path parent = options.directory.empty() ? kDefaultParentDirectory : options.directory;
  if (!options.directory.empty() && !fs::is_directory(parent)) {
    throw Failure("{} is not a directory; name the one that holds the recordings", parent.string());
  }
  if (reader::is_recording(parent)) {
    throw Failure("{} is itself a recording; name the directory that holds it, or use rm -r",
                  parent.string());
  }
  const std::vector<fs::path> recordings = reader::recordings_in(parent);
  const size_t kept = std::min(options.all ? 0 : options.keep, recordings.size());
  write_output("", [&](std::ostream& out) {
    for (const fs::path& recording : std::span(recordings).subspan(kept)) {
      const char* outcome = options.dry_run ? "would remove" : "removed";
      if (has_live_member(recording.c_str())) {
        outcome = "kept, still running:";
      } else if (!options.dry_run) {
        remove_recording(recording);
      }
      out << outcome << ' ' << printable(recording.string()) << '\n';
    }
    if (kept != 0)
      out << fmt::format("kept the newest {}; --all removes them too\n",
                         counted(kept, "recording"));
    if (recordings.empty()) out << "no recordings under " << printable(parent.string()) << '\n';
  });
  return 0;
}

}  // namespace callcap::commands
