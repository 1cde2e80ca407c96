#include "tools/reader/v1/decoder.h"

#include "recording/format/stopwatch.h"
#include "recording/store/external_symbol.h"
#include "tools/reader/header.h"

namespace callcap::reader::v1 {
namespace {

std::optional<uint32_t> position_in(const std::vector<uint64_t>& sorted, uint64_t offset) {
  const auto found = std::ranges::lower_bound(sorted, offset);
  if (found == sorted.end() || *found != offset) return std::nullopt;
  return static_cast<uint32_t>(found - sorted.begin());
}

}  // namespace

std::optional<uint32_t> Index::thread_at(uint64_t address) const {
  return position_in(thread_offsets, offset_of(address));
}

std::optional<NodeIndex> Index::node_at(uint64_t address) const {
  return position_in(node_offsets, offset_of(address));
}

std::string Index::external_symbol(NodeIndex node, uint32_t number) const {
  return number != 0 ? recording::external_symbol(function_records[node], number) : "";
}

uint64_t Index::ticks_at(uint64_t stopwatch, uint64_t reading) const {
  return format::stopwatch::whole_ticks(format::stopwatch::ticks_at(stopwatch, reading),
                                        header.start.ticks);
}

Decoded decode(const format::Process& header, const ProcessBytes& bytes, FunctionTable& functions) {
  Decoded decoded{process_from(header), ""};
  Index index{bytes.process, header};
  decode_tree(index, functions, decoded.process);
  decode_collected(index, decoded.process);
  try {
    decode_samples(index, bytes.samples, bytes.phase, decoded.process);
  } catch (const Failure& failure) {
    decoded.samples_fault = failure.what();
  }
  // A copy that was made at a mark ends in the time.
  if (bytes.phase != 0) {
    decoded.process.sampler = {
        .state = RawSampler::State::kCopied,
        .last_look = copy_of<ClockPair>(bytes.process.last(sizeof(ClockPair)))};
  }
  return decoded;
}

}  // namespace callcap::reader::v1
