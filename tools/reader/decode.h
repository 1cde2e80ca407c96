// Turns a process's files into a RawProcess. Each format version has a decoder.
#pragma once

#include <optional>

#include "common/recording/store/contents.h"
#include "tools/reader/known_functions.h"
#include "tools/reader/raw_process.h"

namespace callcap::reader {

struct ProcessBytes {
  Bytes process;
  Bytes samples{};
  uint32_t phase = 0;  // If not 0, the process is wanted as it was at the mark that began this.
};

struct Decoded {
  RawProcess process;
  std::string samples_fault;  // What is wrong with the samples, if anything.
};

// Nothing if the process had not yet written its header. Throws Failure if that is damaged.
std::optional<Decoded> decode(const ProcessBytes& bytes, FunctionTable& functions);

// For a phase, `bytes` are those of the copy that was made at its mark.
Decoded decode_format_1(const format::Process& header, const ProcessBytes& bytes,
                        KnownFunctions& functions);
Decoded decode_format_2(const recording::Contents& contents, uint32_t phase,
                        KnownFunctions& functions);

struct Index;

// What each decoder ends with. `moment` is that of the phase's mark.
void finish_decoding(const Index& index, Bytes samples, uint32_t phase, ClockPair moment,
                     const KnownFunctions& functions, Decoded& decoded);

}  // namespace callcap::reader
