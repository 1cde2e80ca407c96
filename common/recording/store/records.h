// Bounds-checked access to a recording's files, which may be damaged or still growing.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <optional>
#include <string>

#include "common/recording/format/process.h"
#include "common/support/bytes.h"
#include "common/support/failure.h"
#include "common/support/mapped_file.h"

namespace callcap::recording {

inline std::string name_of(const format::Level& level) {
  return level.name_state == format::Level::NameState::kNamed ? text_in(level.name) : "";
}

// The struct that starts a file; nothing if its writer had not got that far. Throws Failure.
template <class T>
std::optional<T> read_header(Bytes file, uint64_t magic) {
  const auto header = copy_of<format::FileHeader>(file);
  std::atomic_thread_fence(std::memory_order_acquire);
  if (header.magic == 0) return std::nullopt;
  if (file.size() < sizeof header) throw Failure("is cut short");
  if (header.magic != magic) throw Failure("was not written by callcap, or is damaged");
  if (header.version > format::kVersion) {
    throw Failure("has format version {}, and this callcap reads up to {}; upgrade callcap",
                  header.version, format::kVersion);
  }
  if (header.version == 0 || header.size < sizeof header) throw Failure("has a damaged header");
  if (header.size > file.size()) throw Failure("is cut short");
  return copy_of<T>(file.first(header.size));
}

struct RecordView {
  format::Kind kind = format::Kind::kUnpublished;
  Bytes bytes;  // Empty if no whole record is there.
};

inline RecordView record_at(Bytes file, uint64_t offset) {
  if (offset % alignof(format::Record) != 0 || offset >= file.size()) return {};
  const auto record = copy_of<format::Record>(file.subspan(offset));
  std::atomic_thread_fence(std::memory_order_acquire);
  if (record.size < sizeof record || record.size > file.size() - offset) return {};
  return {.kind = format::kind_of(record), .bytes = file.subspan(offset, record.size)};
}

// Visits the records from `offset` on, and returns where they stop.
template <class Visit>
uint64_t for_each_record(Bytes file, uint64_t offset, Visit visit) {
  for (RecordView record; !(record = record_at(file, offset)).bytes.empty();) {
    visit(record, offset);
    offset += record.bytes.size();
  }
  return offset;
}

struct PlacedRecord : RecordView {
  uint64_t offset = 0;
};

// Visits the records in a process file's blocks. Returns how many places are damaged.
template <class Visit>
uint64_t for_each_record_of_process(const format::Process& header, Bytes file, Visit visit) {
  const Bytes blocks = file.first(std::min<uint64_t>(header.used, file.size()));
  std::atomic_thread_fence(std::memory_order_acquire);  // The blocks are at least as new as `used`.
  uint64_t damaged = 0;
  for (uint64_t offset = header.blocks_offset; offset < blocks.size();) {
    const auto start = copy_of<format::Record>(blocks.subspan(offset));
    if (start.kind != format::Kind::kBlock || start.size < format::kRecordAlignment)
      return damaged + 1;
    const Bytes block = blocks.first(std::min<uint64_t>(offset + start.size, blocks.size()));
    const uint64_t end = for_each_record(block, offset + format::kRecordAlignment, visit);
    // The second look is for a record that a running process has added in between.
    if (end < block.size() && copy_of<format::Record>(block.subspan(end)).size != 0 &&
        record_at(block, end).bytes.empty())
      ++damaged;
    offset += start.size;
  }
  return damaged;
}

// Nothing if the process had not yet written it. Throws Failure if it is damaged.
inline std::optional<format::Process> read_process_header(Bytes file) {
  const auto header = read_header<format::Process>(file, format::kProcessMagic);
  if (header &&
      (header->mode < Mode::kCounts || header->mode > Mode::kExact || header->latest_index > 1 ||
       header->blocks_offset < header->file.size || header->used < header->blocks_offset)) {
    throw Failure("has a damaged header");
  }
  return header;
}

}  // namespace callcap::recording
