// A cell's count can start below 0, so that it overflows after some thousand calls. That is how the
// runtime gets control in a hot loop, with no thread and no signal. Such a count is one of these:
//
//   negative        the calls that are left until the next overflow
//   below kWinding  the calls since it, which only a signal handler can cause
//   kWinding on     the same, while the number of overflows is being raised; kOdd has its old
//   parity
//
// So one store leads from each state to the next, and a kill at any moment leaves the calls exact.
#pragma once

#include <cstdint>

namespace callcap::format::early_overflow {

inline constexpr uint32_t kWinding = 1U << 30U;
inline constexpr uint32_t kOdd = 1U << 29U;

// The calls at that overflow of a cell. The steps vary, or they could keep time with the program.
constexpr uint64_t calls_at(uint32_t overflow, uint32_t cell_index) {
  constexpr uint64_t kMeanStep = 1U << 16U;
  constexpr uint32_t kLastSmallStep = 1U << 30U;  // Later steps are large, so that none runs out.
  if (overflow > kLastSmallStep)
    return kLastSmallStep * kMeanStep + (uint64_t{overflow - kLastSmallStep} << 30U);
  const uint32_t mixed = (overflow * 0x9e3779b1U ^ cell_index) * 0x85ebca6bU;
  return overflow != 0 ? overflow * kMeanStep - (mixed >> 16U) * 255 / 256 : 0;
}

// The overflow that a count is relative to.
constexpr uint32_t overflow_of(uint32_t count, uint32_t overflows) {
  const bool is_winding = static_cast<int32_t>(count) >= static_cast<int32_t>(kWinding);
  return is_winding && ((count & kOdd) != 0) != (overflows % 2 != 0) ? overflows - 1 : overflows;
}

constexpr uint64_t calls(uint32_t count, uint32_t overflows, uint32_t cell_index) {
  const auto signed_count = static_cast<int32_t>(count);
  return calls_at(overflow_of(count, overflows), cell_index) +
         static_cast<uint64_t>(signed_count < 0 ? int64_t{signed_count} : int64_t{count % kOdd});
}

}  // namespace callcap::format::early_overflow
