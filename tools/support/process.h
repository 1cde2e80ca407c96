#pragma once

#include <string>
#include <vector>

namespace callcap {

// For exec and posix_spawn. It points into `words`.
inline std::vector<char*> as_argv(std::vector<std::string>& words) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  return argv;
}

}  // namespace callcap
