// The records of one process's samples, and their file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <vector>

#include "common/recording/format/samples.h"

namespace callcap::sampler {

class SampleFile {
 public:
  // Keeps the records that an earlier sampler has left there.
  SampleFile(std::filesystem::path path, format::Control& control);

  format::Samples& header() { return header_; }
  [[nodiscard]] const format::Samples& earlier_header() const { return earlier_header_; }

  // A zeroed record. Returns its index.
  template <class T>
  size_t add() {
    records_.emplace_back();
    change<T>(records_.size() - 1).record = {sizeof(T), T::kKind};
    return records_.size() - 1;
  }

  template <class T>
  T& change(size_t index) {
    changed_chunks_.insert(index / kRecordsPerChunk);
    return *reinterpret_cast<T*>(&records_[index]);
  }

  template <class T>
  void put(size_t index, const T& record) {
    (change<T>(index) = record).record = {sizeof(T), T::kKind};
  }

  template <class T>
  [[nodiscard]] const T& get(size_t index) const {
    return *reinterpret_cast<const T*>(&records_[index]);
  }
  [[nodiscard]] size_t size() const { return records_.size(); }

  [[nodiscard]] bool has_changed_records() const { return !changed_chunks_.empty(); }

  // Writes what has changed. The file is open only meanwhile, since there may be thousands.
  bool flush();

 private:
  static constexpr size_t kRecordsPerChunk = 64;
  struct alignas(8) Slot {
    unsigned char bytes[format::kSampleRecordSize] = {};
  };

  std::filesystem::path path_;
  format::Control& control_;
  size_t paid_for_;  // Bytes that the recording's account of space knows of.
  format::Samples header_{};
  format::Samples earlier_header_{};
  std::vector<Slot> records_;
  std::set<size_t> changed_chunks_;
};

}  // namespace callcap::sampler
