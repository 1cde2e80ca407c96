#include <span>

#include "common/recording/shared/liveness.h"
#include "common/recording/shared/settings.h"
#include "common/recording/store/find.h"
#include "common/recording/store/remove.h"
#include "common/support/failure.h"
#include "common/support/output.h"
#include "common/support/strings.h"
#include "tools/commands/commands.h"

namespace callcap::commands {

namespace fs = std::filesystem;

int clean(const CleanOptions& options) {
  const fs::path parent = options.directory.empty() ? kDefaultParentDirectory : options.directory;
  if (!options.directory.empty() && !fs::is_directory(parent)) {
    throw Failure("{} is not a directory; name the one that holds the recordings", parent.string());
  }
  if (recording::is_recording(parent)) {
    throw Failure("{} is itself a recording; name the directory that holds it, or use rm -r",
                  parent.string());
  }
  const std::vector<fs::path> recordings = recording::recordings_in(parent);
  const size_t kept = std::min(options.all ? 0 : options.keep, recordings.size());
  write_output("", [&](std::ostream& out) {
    for (const fs::path& one : std::span(recordings).subspan(kept)) {
      const char* outcome = options.dry_run ? "would remove" : "removed";
      if (recording::is_closed_to_us(one)) {
        outcome = "kept, another user's:";
      } else if (has_live_member(recording::live_directory_of(one).c_str())) {
        outcome = "kept, still running:";
      } else if (!options.dry_run) {
        recording::remove_recording(one);
      }
      out << outcome << ' ' << printable(one.string()) << '\n';
    }
    if (kept != 0)
      out << fmt::format("kept the newest {}; --all removes them too\n",
                         counted(kept, "recording"));
    if (recordings.empty()) out << "no recordings under " << printable(parent.string()) << '\n';
  });
  return 0;
}

}  // namespace callcap::commands
