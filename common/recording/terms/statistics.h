// The named values of measure.h, api_stats.hpp and perflog.h.
#pragma once

#include <cstdint>

namespace callcap {

enum class MeasureSource : uint8_t { kIncident, kApiCall, kPerfLog };
enum class LogType : uint8_t { kStart, kStop, kNote, kInteger, kReset, kSigned, kUnsigned, kReal };

struct alignas(8) Statistics {
  uint64_t count;
  uint64_t samples;  // One fewer than the count, for notes.
  double sum;
  double squares;  // Of the samples' distances from their mean.
  double smallest;
  double largest;
};

inline double mean_of(const Statistics& statistics) {
  return statistics.sum / static_cast<double>(static_cast<int64_t>(statistics.samples));
}

// Of a sample, so it needs two.
inline double standard_deviation_of(const Statistics& statistics) {
  return __builtin_sqrt(statistics.squares /
                        static_cast<double>(static_cast<int64_t>(statistics.samples) - 1));
}

// Keeps distances from the mean, not plain squares, which would cancel for large values.
inline void merge(const Statistics& more, Statistics& into) {
  into.count += more.count;
  if (more.samples == 0) return;
  if (into.samples != 0) {
    const auto have = static_cast<double>(static_cast<int64_t>(into.samples));
    const auto add = static_cast<double>(static_cast<int64_t>(more.samples));
    const double gap = more.sum * have - into.sum * add;
    into.squares += gap * gap / (have * add * (have + add));
  }
  if (into.samples == 0 || more.smallest < into.smallest) into.smallest = more.smallest;
  if (into.samples == 0 || more.largest > into.largest) into.largest = more.largest;
  into.squares += more.squares;
  into.sum += more.sum;
  into.samples += more.samples;
}

}  // namespace callcap
