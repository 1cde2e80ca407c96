// The terminal, taken over for as long as this lives.
#pragma once

#include <optional>
#include <vector>

#include "tools/browse/screen.h"

namespace callcap::browse {

// Throws Failure, which ends in `instead`, unless input and output are a terminal.
void require_terminal(const char* command, const char* instead);

class Terminal {
 public:
  // Throws Failure.
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  static size_t width();
  static size_t height();
  static void draw(const std::vector<ScreenLine>& lines);
  static std::optional<int> read_key();
  // Until a key comes or the time has passed. False once the terminal is gone, or a signal asks to
  // end.
  static bool wait(uint64_t ns);
};

}  // namespace callcap::browse
