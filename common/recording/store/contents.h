// What a process of format 2 has recorded, without what only the runtime needed. It is the same
// whether it comes from the process's own file or from an archive.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/recording/format/tree.h"
#include "common/recording/store/records.h"

namespace callcap::recording {

// A node or a link. Indexes are those of other rows, which come before it.
struct NodeRow {
  static constexpr uint32_t kNoFunction = UINT32_MAX;

  uint32_t place = 0;   // Its offset in the process's file, in units of kRecordAlignment.
  uint32_t parent = 0;  // A root is its own.
  uint32_t target = 0;  // Itself, unless it is a link.
  uint32_t function = kNoFunction;
  uint32_t longest = 0;
  uint8_t flags = 0;
  uint8_t phase = 0;
  uint64_t calls = 0;
  uint64_t fast_calls = 0;  // Those in its cells.
  uint64_t self_ticks = 0;

  [[nodiscard]] uint64_t offset() const { return uint64_t{place} * format::kRecordAlignment; }
};

// A node's block counters as they stood from the end of `phase` until they next changed.
struct BlockRow {
  uint32_t row = 0;
  uint8_t phase = 0;
  std::vector<uint64_t> counts{};
};

struct ThreadPosition {
  uint64_t node = 0;  // An address; 0 if unknown.
  uint64_t external_call = 0;
};

struct Contents {
  format::Process header{};
  std::vector<NodeRow> rows;  // In the order of their places.
  std::vector<BlockRow> block_rows;
  std::shared_ptr<const std::vector<Bytes>>
      functions;                          // Records. An archive's processes share them.
  std::vector<PlacedRecord> records;      // All other kinds, in the order of offsets.
  std::vector<ThreadPosition> positions;  // In the order of the threads' records.
  Bytes samples;                          // The sampler's file.
  bool cut_short = false;
  uint64_t bad_records = 0;
  std::shared_ptr<const std::string> storage;  // What the bytes above lie in, unless it is a file.
};

// Takes a process's rows as they are read.
class RowSink {
 public:
  virtual ~RowSink() = default;

  virtual void reserve(size_t rows) = 0;
  virtual void add(const NodeRow& row, std::span<const Bytes> functions) = 0;
  virtual void add_fast_calls(uint32_t row, uint64_t calls) = 0;
};

// From a process's own file, which may be damaged or still growing. With `rows`, the result has
// none: to list a million takes longer than to pack them.
Contents read_contents(const format::Process& header, Bytes file, Bytes samples,
                       RowSink* rows = nullptr);

// Moves the paths that weigh less than `least` to "[other paths]". A call weighs 1, and so does
// about a microsecond. Counts per function stay exact.
void drop_cold_paths(uint64_t least, Contents& contents);

}  // namespace callcap::recording
