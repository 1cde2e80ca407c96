#include <fmt/ranges.h>

#include <algorithm>

#include "common/support/failure.h"
#include "common/support/output.h"
#include "common/support/strings.h"
#include "tools/commands/commands.h"
#include "tools/toolchain/flags.h"

namespace callcap::commands {

int flags(const FlagsOptions& options) {
  for (const std::string& word : options.arguments) {
    if (toolchain::architecture_chosen_by(word) == nullptr && word != "-static" &&
        !word.starts_with("--callcap-")) {
      throw Failure("unknown option {}; see `callcap flags --help`", word);
    }
  }
  if (!options.compile && !options.link) throw Failure("flags needs --compile, --link or both");

  const toolchain::Invocation invocation = toolchain::read_invocation(options.arguments);
  toolchain::Link link{.is_program = options.program};
  for (const std::string& word : options.arguments) {
    if (const auto* chosen = toolchain::architecture_chosen_by(word)) link.architecture = chosen;
    link.is_static |= word == "-static";
  }
  Words words = invocation.clang_arguments;
  if (!options.link) std::erase(words, "-static");
  const auto append = [&](const Words& more) {
    std::ranges::transform(more, std::back_inserter(words), shell_quoted);
  };
  if (options.compile) append(toolchain::compile_flags(invocation, false));
  if (options.link) append(toolchain::link_flags(link));
  write_output("", [&](std::ostream& out) { out << fmt::format("{}\n", fmt::join(words, " ")); });
  return 0;
}

}  // namespace callcap::commands
