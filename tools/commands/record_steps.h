// What recording a new program and recording a running one have in common.
#pragma once

#include <unistd.h>

#include "common/recording/shared/settings.h"
#include "common/recording/store/run.h"
#include "common/support/process.h"
#include "tools/commands/commands.h"

namespace callcap::commands {

// Puts the flags into the environment, and checks all that is there. Throws Failure.
void export_options(const RecordOptions& options);

template <class T>
T setting(const char* variable, bool (*parse)(const char*, T&), T value) {
  if (const char* text = find_variable(environ, variable)) parse(text, value);
  return value;
}

void say_what_next(const recording::Run& run, const format::Command& command, bool has_calls);

// `callcap record -p`, after export_options.
int record_window(const RecordOptions& options);

}  // namespace callcap::commands
