#include "tools/toolchain/programs.h"

#include <fcntl.h>
#include <llvm/Support/Program.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "common/support/failure.h"

namespace callcap::toolchain {
namespace {

std::string take_text_of(const std::string& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  close(std::stoi(path.substr(path.rfind('/') + 1)));
  return text;
}

}  // namespace

std::string file_in_memory(const std::string& text) {
  // Out of the way of descriptors that a build passes on, such as make's for its jobs.
  constexpr int kLowestDescriptor = 200;
  const int made = memfd_create("callcap", MFD_CLOEXEC);
  const int file =
      std::max(fcntl(made, F_DUPFD, kLowestDescriptor), fcntl(made, F_SETFD, 0) == 0 ? made : -1);
  if (file < 0 || write(file, text.data(), text.size()) != std::ssize(text))
    throw Failure("cannot make a file in memory: {}; raise `ulimit -n` and `ulimit -f`",
                  std::strerror(errno));
  if (file != made) close(made);
  return "/proc/self/fd/" + std::to_string(file);
}

Answer ask_program(const Arguments& command) {
  const auto program = llvm::sys::findProgramByName(command.front());
  if (!program) return {};
  const std::string output = file_in_memory("");
  const std::string errors = file_in_memory("");
  const int status = llvm::sys::ExecuteAndWait(
      *program, std::vector<llvm::StringRef>(command.begin(), command.end()), {},
      {llvm::StringRef(), llvm::StringRef(output), llvm::StringRef(errors)});
  return {status == 0, take_text_of(output), take_text_of(errors)};
}

}  // namespace callcap::toolchain
