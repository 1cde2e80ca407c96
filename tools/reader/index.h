// What the decoders of all format versions share: records other than the tree's are laid out alike.
#pragma once

#include <unordered_map>

#include "common/recording/format/collected.h"
#include "common/recording/store/records.h"
#include "tools/reader/raw_process.h"

namespace callcap::reader {

// A process's threads and nodes by their addresses, for the records that refer to them.
struct Index {
  const format::Process& header;
  std::vector<format::Thread> threads{};
  std::vector<uint64_t> thread_offsets{};  // These two rise.
  std::vector<uint64_t> node_offsets{};
  std::vector<const Bytes*> function_records{};    // By node; null if it has none.
  std::vector<recording::PlacedRecord> records{};  // Marks and optional ones, by offset.

  [[nodiscard]] uint64_t offset_of(uint64_t address) const {
    return address - header.base.address();
  }
  [[nodiscard]] std::optional<uint32_t> thread_at(uint64_t address) const;
  [[nodiscard]] std::optional<NodeIndex> node_at(uint64_t address) const;
  [[nodiscard]] std::optional<NodeIndex> node_at_place(format::Place place) const {
    return node_at(header.base.address() + uint64_t{place} * format::kRecordAlignment);
  }
  [[nodiscard]] recording::RecordView record_at(uint64_t address) const;
  [[nodiscard]] std::string external_symbol(NodeIndex node, uint32_t number) const;
  // By abi::key_of. Only those that have a node.
  [[nodiscard]] std::unordered_map<uint32_t, FunctionIndex> functions_by_key(
      const RawProcess& process) const;
  // The machine's ticks at a reading of a running stopwatch.
  [[nodiscard]] uint64_t ticks_at(uint64_t stopwatch, uint64_t reading) const;

  void add_thread(const format::Thread& record, uint64_t offset, RawProcess& process);
};

// Unless `phase` is 0, these two give the state at the mark that began it.
void decode_collected(const Index& index, uint32_t phase, RawProcess& process);
// Throws Failure.
void decode_samples(const Index& index, Bytes file, uint32_t phase, RawProcess& process);
// `records` is what follows the header of the file of samples.
void decode_kernel_samples(const Index& index, Bytes records, uint32_t end_phase,
                           RawProcess& process);

}  // namespace callcap::reader
