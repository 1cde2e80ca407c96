// Reads format 1.
#pragma once

#include <unordered_map>

#include "recording/format/v1/collected.h"
#include "recording/store/records.h"
#include "tools/reader/decode.h"

namespace callcap::reader::v1 {

Decoded decode(const format::Process& header, const ProcessBytes& bytes, FunctionTable& functions);

// A file's threads and nodes by their addresses, for the records that refer to them.
struct Index {
  Bytes file;
  const format::Process& header;
  std::vector<format::Thread> threads{};
  std::vector<uint64_t> thread_offsets{};  // These two rise.
  std::vector<uint64_t> node_offsets{};
  std::vector<Bytes> function_records{};  // By node.
  std::vector<uint64_t> optional_records{};

  [[nodiscard]] uint64_t offset_of(uint64_t address) const {
    return address - header.base.address();
  }
  [[nodiscard]] std::optional<uint32_t> thread_at(uint64_t address) const;
  [[nodiscard]] std::optional<NodeIndex> node_at(uint64_t address) const;
  [[nodiscard]] std::optional<NodeIndex> node_at_place(format::Place place) const {
    return node_at(header.base.address() + uint64_t{place} * format::kRecordAlignment);
  }
  [[nodiscard]] std::string external_symbol(NodeIndex node, uint32_t number) const;
  // The machine's ticks at a reading of a running stopwatch.
  [[nodiscard]] uint64_t ticks_at(uint64_t stopwatch, uint64_t reading) const;
};

void decode_tree(Index& index, FunctionTable& functions, RawProcess& process);
void decode_collected(const Index& index, RawProcess& process);
// Only those taken before the copy of this number was made, unless it is 0. Throws Failure.
void decode_samples(const Index& index, Bytes file, uint32_t phase, RawProcess& process);

}  // namespace callcap::reader::v1
