// Bounds-checked access to a recording's files, which may be damaged or still growing.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <optional>
#include <string>

#include "recording/format/control.h"
#include "support/bytes.h"
#include "support/failure.h"
#include "support/mapped_file.h"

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
  return {.kind = record.kind, .bytes = file.subspan(offset, record.size)};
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

}  // namespace callcap::recording
