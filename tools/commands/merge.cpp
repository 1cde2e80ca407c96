#include "commands/commands.h"
#include "reader/copy.h"
#include "support/failure.h"
#include "support/progress.h"
#include "support/strings.h"

namespace callcap::commands {

int merge(const MergeOptions& options) {
  format::Control sum{};
  std::vector<reader::ProcessFile> files;
  for (const std::string& directory : options.directories) {
    const reader::Recording recording(directory);
    if (!recording.faults().empty()) tell_user("warning: " + recording.faults().front());
    if (recording.control().snapshot_ns == 0 && has_live_member(directory.c_str()))
      throw Failure("{} is still being recorded; wait for its end", directory);
    const format::Control& control = recording.control();
    if (sum.level.name_state != format::Level::NameState::kNamed) sum.level = control.level;
    if (sum.first_switch == format::FirstSwitch::kNone) sum.first_switch = control.first_switch;
    sum.reserved_bytes += control.reserved_bytes;
    sum.processes += control.processes;
    sum.processes_out_of_reach += control.processes_out_of_reach;
    sum.processes_past_max_size += control.processes_past_max_size;
    sum.processes_without_file += control.processes_without_file;
    std::ranges::copy(reader::list_process_files(directory), std::back_inserter(files));
  }
  reader::NewRecording merged(options.output);
  for (Progress progress("copying processes", files.size());
       const reader::ProcessFile& file : files) {
    merged.add_process(file);
    progress.step();
  }
  merged.finish(sum);
  tell_user(fmt::format("merged {}; read them with: callcap report {}",
                        counted(files.size(), "process"), shell_quoted(options.output)));
  return 0;
}

}  // namespace callcap::commands
