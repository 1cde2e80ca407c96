#include <malloc.h>

#include <exception>
#include <ios>
#include <string_view>

#include "common/recording/shared/clock.h"
#include "common/support/failure.h"
#include "common/support/strings.h"
#include "tools/command_line.h"
#include "tools/commands/commands.h"

namespace {

int run(int argc, char** argv) {
  using callcap::commands::compile;
  const std::string_view program = argv[0];
  const std::string_view command = argc > 1 ? argv[1] : "";
  // A build that insists on `cc` or `clang++` can be given links by those names.
  if (program.ends_with("cc") || program.ends_with("clang"))
    return compile(CALLCAP_CLANG, {argv + 1, argv + argc});
  if (program.ends_with("++")) return compile(CALLCAP_CLANGXX, {argv + 1, argv + argc});
  if (program.ends_with("-fc")) return callcap::commands::compile_fortran({argv + 1, argv + argc});
  if (program.ends_with("-rustc")) return callcap::commands::compile_rust({argv + 1, argv + argc});
  for (const std::string tool : {"clang-scan-deps", "llvm-ar", "llvm-ranlib"}) {
    if (program.ends_with("callcap-" + tool))
      return callcap::commands::run_llvm_tool(tool, {argv + 1, argv + argc});
  }
  if (command == "cc") return compile(CALLCAP_CLANG, {argv + 2, argv + argc});
  if (command == "c++") return compile(CALLCAP_CLANGXX, {argv + 2, argv + argc});
  if (command == "fc") return callcap::commands::compile_fortran({argv + 2, argv + argc});
  if (command == "cargo") return callcap::commands::cargo({argv + 2, argv + argc});
  callcap::find_clock_offset();
  return callcap::run_command_line(argc, argv);
}

}  // namespace

int main(int argc, char** argv) {
  std::ios::sync_with_stdio(false);
  // A recording is read one process at a time. Memory that went back to the kernel in between would
  // have to be faulted in again.
  constexpr int kMostKeptBytes = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, kMostKeptBytes);
  mallopt(M_TRIM_THRESHOLD, 8 * kMostKeptBytes);
  try {
    return run(argc, argv);
  } catch (const std::exception& failure) {
    callcap::tell_user(failure.what());
    return callcap::kExitBadInput;
  }
}
