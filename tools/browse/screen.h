// What a terminal is to show, and the keys that it gives.
#pragma once

#include <cstdint>
#include <string>

namespace callcap::browse {

struct ScreenLine {
  enum class Style : uint8_t { kPlain, kStrong, kFaint, kSelected };

  std::string text;  // Printable.
  Style style = Style::kPlain;
};

// Other keys are their characters.
enum Key : uint16_t {
  kEscape = 27,
  kUp = 1000,
  kDown,
  kLeft,
  kRight,
  kPageUp,
  kPageDown,
  kHome,
  kEnd,
  kResize
};

}  // namespace callcap::browse
