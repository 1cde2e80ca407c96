// How long the calls of a path took. Durations are counted in buckets that are at most a sixteenth
// of their own size wide, so a bucket's middle is within 3.2% of every call in it.
#pragma once

#include "common/recording/format/tree.h"

namespace callcap::format {

inline constexpr uint32_t kBucketsPerOctave = 16;
inline constexpr uint32_t kOctaves = 44;

// The first octave has a bucket for each tick. From there on, each is twice as long as the last.
constexpr uint32_t octave_of(uint64_t ticks) {
  return ticks < kBucketsPerOctave ? 0 : 60 - __builtin_clzll(ticks);
}
constexpr uint32_t bucket_of(uint64_t ticks) {
  return static_cast<uint32_t>(ticks >> (ticks < kBucketsPerOctave ? 0 : octave_of(ticks) - 1)) %
         kBucketsPerOctave;
}
constexpr uint64_t start_of_bucket(uint32_t octave, uint32_t bucket) {
  return octave == 0 ? bucket : uint64_t{kBucketsPerOctave + bucket} << (octave - 1);
}
inline constexpr uint64_t kLongestInHistogram = start_of_bucket(kOctaves, 0) - 1;

// The calls of one node and one octave that ended in one phase.
struct alignas(8) Octave {
  static constexpr Kind kKind = Kind::kOctave;

  Record record;
  Near<Node> node;
  uint8_t octave;
  uint8_t phase;
  uint64_t counts[kBucketsPerOctave];
};

// Of use to the runtime and the sampler alone.
struct alignas(8) Histogram {
  static constexpr Kind kKind = Kind::kHistogram;

  Record record;
  Near<NodeValues> values;
  uint64_t calls;
  uint64_t ticks;
  Near<Octave> newest[kOctaves];
  uint32_t last_calls[kOctaves];  // The node's count when a call last ended in each.
};

static_assert(sizeof(Octave) == 144 && sizeof(Histogram) == 384);

}  // namespace callcap::format
