#include "tools/reader/decode.h"

#include "tools/reader/index.h"

namespace callcap::reader {

std::optional<Decoded> decode(const ProcessBytes& bytes, FunctionTable& functions) {
  const auto header = recording::read_process_header(bytes.process);
  if (!header) return std::nullopt;
  KnownFunctions known(functions);
  static_assert(format::kVersion == 3, "Version 3 has only added to version 2.");
  if (header->file.version == 1) return decode_format_1(*header, bytes, known);
  return decode_format_2(recording::read_contents(*header, bytes.process, bytes.samples),
                         bytes.phase, known);
}

void finish_decoding(const Index& index, Bytes samples, uint32_t phase, ClockPair moment,
                     const KnownFunctions& functions, Decoded& decoded) {
  RawProcess& process = decoded.process;
  // In format 1 each phase has a file of its own.
  decode_collected(index, index.header.file.version == 1 ? 0 : phase, process);
  try {
    decode_samples(index, samples, phase, process);
  } catch (const Failure& failure) {
    decoded.samples_fault = failure.what();
  }
  functions.drop_calls_of_hooked_functions(process.samples);
  if (phase == 0) return;
  process.phase = phase;
  for (RawThread& thread : process.threads) thread.final_account = {};
  process.sampler = {.state = RawSampler::State::kCopied, .last_look = moment};
  process.ending = RawProcess::Ending::kUnknown;
  if (process.latest.ticks > moment.ticks) process.latest = moment;
}

}  // namespace callcap::reader
