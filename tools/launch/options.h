// The options of `callcap record` that reach the runtime, each as an environment variable.
#pragma once

#include <cstdint>
#include <span>

namespace callcap::launch {

struct RuntimeOption {
  enum class InWindow : uint8_t { kRefused, kForProgram, kForRecord };

  const char* flag;
  const char* variable;
  const char* value_name;
  const char* help;
  const char* choices;
  bool (*is_valid)(const char* text);
  InWindow in_window = InWindow::kRefused;  // With -p.
};

std::span<const RuntimeOption> runtime_options();

}  // namespace callcap::launch
