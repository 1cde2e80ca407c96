#include <unistd.h>

#include <cstring>

#include "support/failure.h"
#include "support/process.h"
#include "tools/commands/commands.h"
#include "tools/toolchain/flags.h"

namespace callcap::commands {

int compile(const char* clang, const Words& arguments) {
  const toolchain::Invocation invocation = toolchain::read_invocation(arguments);
  Words command{clang};
  const auto append = [&](const Words& words) {
    command.insert(command.end(), words.begin(), words.end());
  };
  const Words compile_flags = toolchain::compile_flags(invocation, true);
  if (invocation.has_inputs) append(compile_flags);
  append(invocation.clang_arguments);
  if (invocation.links) append(toolchain::allowed_to_go_unused(toolchain::link_flags(invocation)));
  execv(clang, as_argv(command).data());
  throw Failure("cannot run {}: {}; install Clang {}, for which this callcap was built", clang,
                std::strerror(errno), CALLCAP_LLVM_VERSION);
}

}  // namespace callcap::commands
