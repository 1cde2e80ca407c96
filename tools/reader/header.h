#pragma once

#include "common/recording/format/process.h"
#include "tools/reader/raw_process.h"

namespace callcap::reader {

// With all that the header of its file says, which every version lays out alike.
RawProcess process_from(const format::Process& header);

}  // namespace callcap::reader
