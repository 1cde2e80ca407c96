#include "tools/commands/record_steps.h"

#include "common/base/atomics.h"
#include "common/recording/store/recording.h"
#include "common/support/failure.h"
#include "common/support/strings.h"
#include "tools/launch/options.h"

namespace callcap::commands {

void export_options(const RecordOptions& options) {
  for (const launch::RuntimeOption& option : launch::runtime_options()) {
    const auto given = options.variables.find(option.variable);
    const bool is_flag = given != options.variables.end();
    if (is_flag) set_variable(option.variable, given->second);
    const char* value = is_flag ? given->second.c_str() : find_variable(environ, option.variable);
    if (value != nullptr && !option.is_valid(value)) {
      throw Failure("{} cannot be '{}'; it must be {}", is_flag ? option.flag : option.variable,
                    value, option.choices);
    }
  }
}

void say_what_next(const recording::Run& run, const format::Command& command, bool has_calls) {
  const bool has_warned = load(run.control().warned) != 0;
  if (!run.still_exists()) {
    if (!has_warned)
      tell_user(fmt::format("warning: {} was deleted during the run", run.directory().string()));
  } else if (has_calls) {
    std::error_code error;
    const std::filesystem::path relative = std::filesystem::proximate(run.directory(), error);
    const std::filesystem::path& shown =
        error || relative.native().starts_with("..") ? run.directory() : relative;
    // Of several ranks, the one that made the recording speaks.
    if (run.is_new()) {
      tell_user(
          fmt::format("recorded; read it with: callcap report {}", shell_quoted(shown.native())));
    }
  } else if (!has_warned) {
    tell_user("nothing was recorded, because " + recording::why_nothing_was_recorded(command));
  }
}

}  // namespace callcap::commands
