// The options of `callcap record` that reach the runtime, each as an environment variable.
#pragma once

#include <span>

namespace callcap::launch {

struct RuntimeOption {
  const char* flag;
  const char* variable;
  const char* value_name;
  const char* help;
  const char* choices;
  bool (*is_valid)(const char* text);
};

std::span<const RuntimeOption> runtime_options();

}  // namespace callcap::launch
