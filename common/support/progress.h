#pragma once

#include <chrono>
#include <cstddef>
#include <string>

namespace callcap {

// Counts steps on stderr if that is a terminal, once the work has taken over a second.
class Progress {
 public:
  Progress(std::string activity, size_t steps);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void step();

 private:
  std::string activity_;
  size_t steps_;
  size_t done_ = 0;
  bool holds_line_ = false;
  std::chrono::steady_clock::time_point next_word_;
};

}  // namespace callcap
