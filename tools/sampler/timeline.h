// Keeps what each thread of a process did when, in bounded room. When that is full, the resolution
// is halved: slices shorter than it are joined, and each keeps one of its parts, drawn by weight.
#pragma once

#include <random>
#include <unordered_map>
#include <vector>

#include "common/recording/format/samples.h"
#include "tools/sampler/sample_file.h"

namespace callcap::sampler {

class Timeline {
 public:
  static constexpr size_t kMostSlices = (size_t{12} << 20U) / format::kSampleRecordSize;

  // Takes over the slices that an earlier sampler has left in the file.
  explicit Timeline(SampleFile& file, size_t most_slices = kMostSlices);

  void add(const format::Slice& slice);
  // Of the thread's newest slice.
  void add_queued(uint32_t thread_number, uint64_t ns);

 private:
  void append(const format::Slice& slice);
  bool join(format::Slice& last, const format::Slice& next);
  void coarsen();

  SampleFile& file_;
  size_t most_slices_;
  std::vector<size_t> records_;  // In the order of their start, within each thread.
  size_t used_ = 0;
  std::unordered_map<uint32_t, size_t> newest_;  // A record, by the thread's number.
  int64_t resolution_ns_ = 0;
  std::mt19937_64 random_;
};

}  // namespace callcap::sampler
