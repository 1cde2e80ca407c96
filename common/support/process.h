#pragma once

#include <fmt/format.h>
#include <sys/wait.h>

#include <cstring>
#include <string>
#include <vector>

namespace callcap {

inline std::string describe_signal(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("killed by SIG{}", name)
                         : fmt::format("killed by signal {}", signal);
}

inline std::string describe_wait_status(int status) {
  return WIFSIGNALED(status) ? describe_signal(WTERMSIG(status))
                             : fmt::format("exit {}", WEXITSTATUS(status));
}

inline void set_variable(const char* name, const std::string& value) {
  setenv(name, value.c_str(), 1);
}

// For exec and posix_spawn. It points into `words`.
inline std::vector<char*> as_argv(std::vector<std::string>& words) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  return argv;
}

}  // namespace callcap
