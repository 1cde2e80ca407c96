// The words for each way of running out, shared by the runtime's warning and the report's.
#pragma once

#include "format/recording.h"

namespace callcap {

constexpr const char* limit_cause(format::Limit limit) {
  switch (limit) {
    case format::Limit::kDisk:
      return "the disk is full";
    case format::Limit::kFileSize:
      return "the file size limit was reached";
    case format::Limit::kAddressSpace:
      return "address space ran low";
    case format::Limit::kMaxSize:
      return "the recording reached its maximum size";
    default:
      return "memory ran low";
  }
}

constexpr const char* limit_remedy(format::Limit limit) {
  switch (limit) {
    case format::Limit::kDisk:
      return "free some space, or record elsewhere with -o DIR (CALLCAP_OUTPUT)";
    case format::Limit::kFileSize:
      return "raise `ulimit -f` and record again";
    case format::Limit::kAddressSpace:
      return "raise `ulimit -v` and record again";
    case format::Limit::kMaxSize:
      return "record again with a larger --max-size (CALLCAP_MAX_SIZE)";
    default:
      return "record again with a larger --budget (CALLCAP_BUDGET)";
  }
}

}  // namespace callcap
