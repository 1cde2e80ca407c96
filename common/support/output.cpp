#include "common/support/output.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <iostream>

#include "common/support/failure.h"

namespace callcap {

void write_output(const std::string& path, const std::function<void(std::ostream&)>& write,
                  int exit_status) {
  // A reader such as `head` has seen all that it wants.
  static int status_on_closed_pipe = 0;
  status_on_closed_pipe = exit_status;
  std::signal(SIGPIPE, [](int /*signal*/) { _exit(status_on_closed_pipe); });
  const bool to_stdout = path.empty() || path == "-";
  std::ofstream file;
  if (!to_stdout) file.open(path, std::ios::binary);
  std::ostream& out = to_stdout ? std::cout : file;
  if (out) write(out);
  if (!out.flush()) {
    throw Failure("cannot write to {}: {}; choose another place",
                  to_stdout ? "standard output" : path, std::strerror(errno));
  }
}

}  // namespace callcap
