#include "tools/reader/decode.h"

#include "recording/store/records.h"
#include "tools/reader/v1/decoder.h"

namespace callcap::reader {
namespace {

// By version, from 1.
constexpr Decoded (*kDecoders[])(const format::Process&, const ProcessBytes&,
                                 FunctionTable&) = {v1::decode};
static_assert(std::size(kDecoders) == format::kVersion);

}  // namespace

std::optional<Decoded> decode(const ProcessBytes& bytes, FunctionTable& functions) {
  const auto header = recording::read_header<format::Process>(bytes.process, format::kProcessMagic);
  if (!header) return std::nullopt;
  if (header->mode < Mode::kCounts || header->mode > Mode::kExact || header->latest_index > 1 ||
      header->blocks_offset < header->file.size || header->used < header->blocks_offset) {
    throw Failure("has a damaged header");
  }
  return kDecoders[header->file.version - 1](*header, bytes, functions);
}

}  // namespace callcap::reader
