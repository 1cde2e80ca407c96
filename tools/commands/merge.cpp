#include "common/recording/store/copy.h"
#include "common/support/failure.h"
#include "common/support/strings.h"
#include "tools/commands/commands.h"

namespace callcap::commands {

int merge(const MergeOptions& options) {
  const size_t processes = recording::merge_recordings(options.directories, options.output);
  tell_user(fmt::format("merged {}; read them with: callcap report {}",
                        counted(processes, "process"), shell_quoted(options.output)));
  return 0;
}

}  // namespace callcap::commands
