#pragma once

#include "format/recording.h"
#include "model/profile.h"

namespace callcap::reader {

// Says what a reader should know before trusting the numbers, each with its remedy.
void add_warnings(const format::Control& control, Profile& profile);
void add_collector_warnings(Profile& profile);

}  // namespace callcap::reader
