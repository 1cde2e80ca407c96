#include "tools/launch/helper_process.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstring>
#include <fstream>

namespace callcap::launch {

void become_helper_process(const char* name, int socket) {
  prctl(PR_SET_NAME, name);
  const auto length = std::ifstream("/proc/self/cmdline").ignore(INT_MAX).gcount();
  std::memset(program_invocation_name, 0, static_cast<size_t>(length));
  prctl(PR_SET_DUMPABLE, 0);
  dup2(socket, STDIN_FILENO);
  closefrom(STDOUT_FILENO);
}

}  // namespace callcap::launch
