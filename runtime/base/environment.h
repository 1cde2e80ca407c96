// Reads the runtime's options, however early it is started.
#pragma once

#include "common/recording/shared/settings.h"

namespace callcap::runtime {

// While a window is being opened, its settings stand in for the environment.
[[gnu::visibility("hidden")]] inline constinit char** window_settings = nullptr;

char** find_environment();

void warn_of_bad_option(const char* variable, const char* choices);

// Leaves `value` alone if the variable is unset or wrong.
template <class T>
void read_option(const char* variable, bool (*parse)(const char*, T&), const char* choices,
                 T& value) {
  const char* text = find_variable(find_environment(), variable);
  if (text != nullptr && !parse(text, value)) warn_of_bad_option(variable, choices);
}

}  // namespace callcap::runtime
