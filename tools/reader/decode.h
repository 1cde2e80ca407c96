// Turns the bytes of a process's files into a RawProcess, whatever their format version.
#pragma once

#include <optional>

#include "support/mapped_file.h"
#include "tools/reader/raw_process.h"

namespace callcap::reader {

struct ProcessBytes {
  Bytes process;
  Bytes samples{};
  uint32_t phase = 0;  // If not 0, `process` is as it was at that mark.
};

struct Decoded {
  RawProcess process;
  std::string samples_fault;  // What is wrong with the samples, if anything.
};

// Nothing if the process had not yet written its header. Throws Failure if that is damaged.
std::optional<Decoded> decode(const ProcessBytes& bytes, FunctionTable& functions);

}  // namespace callcap::reader
