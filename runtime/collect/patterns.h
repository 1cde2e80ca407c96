// --methods, --classes, --start-at and --stop-at: judged once for each function, by its name.
#pragma once

#include <cstdint>

#include "core/functions.h"

namespace callcap::runtime {

void read_patterns(char* const* environment);

// Puts them into the recording, so that a report can tell which matched nothing.
void publish_patterns(Thread& thread);

// The format::FunctionFlags that follow from them.
uint16_t judge_function(const char* qualified_name);

}  // namespace callcap::runtime
