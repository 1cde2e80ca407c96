// The numbers of one path.
#pragma once

#include <bit>
#include <vector>

#include "common/support/boxed.h"
#include "tools/model/durations.h"
#include "tools/model/line_counts.h"

namespace callcap {

// The values of metrics that few recordings have, by Metric::Id. Those beyond the end are zero.
class Extras {
 public:
  int64_t operator[](size_t index) const { return index < size() ? (*values_)[index] : 0; }
  [[nodiscard]] size_t size() const { return values_ ? values_->size() : 0; }
  void add(size_t index, int64_t amount);
  Extras& operator+=(const Extras& other) {
    for (size_t index = other.size(); index-- > 0;) add(index, other[index]);
    return *this;
  }
  [[nodiscard]] bool is_zero() const { return !values_; }
  void serialize(auto& archive) { archive(values_); }

 private:
  Boxed<std::vector<int64_t>> values_;
};

struct Doubt {
  // How far sampled times may be off, as variances in square nanoseconds, since those add up.
  float time = 0;
  float state = 0;  // Of how a time divides into running and waiting.
  // About how much a row lacks because a fold shows it: in nanoseconds, or in calls where there are
  // no times. The fold has the opposite, so that it cancels above them both.
  float folded = 0;

  Doubt& operator+=(const Doubt& other) {
    time += other.time;
    state += other.state;
    folded += other.folded;
    return *this;
  }
};

// All that adds up, from a path to its callers or over the paths of a function.
struct Cost {
  uint64_t calls = 0;
  uint64_t ns = 0;
  uint64_t cpu_ns =
      0;  // These two are parts of `ns`. The rest is queued for a processor, or unknown.
  uint64_t wait_ns = 0;
  Doubt doubt{};
  float hook_ns = 0;  // Estimated.
  Extras extras{};

  Cost& operator+=(const Cost& other) {
    calls += other.calls;
    ns += other.ns;
    cpu_ns += other.cpu_ns;
    wait_ns += other.wait_ns;
    doubt += other.doubt;
    hook_ns += other.hook_ns;
    extras += other.extras;
    return *this;
  }
  [[nodiscard]] Cost times(double share) const;

  [[nodiscard]] bool is_zero() const { return calls == 0 && ns == 0 && extras.is_zero(); }

  // Whether more than this share of it is missing, because a fold shows it.
  [[nodiscard]] bool lacks_folded(float share) const {
    return doubt.folded > share * static_cast<float>(ns != 0 ? ns : calls);
  }

  void serialize(auto& archive) { archive(calls, ns, cpu_ns, wait_ns, doubt, hook_ns, extras); }
};

// What only a function's row in a fold has.
struct Folded {
  uint64_t calls = 0;  // Rows under its callers count these, and this row has their time.
  Cost elsewhere{};    // While it was on the stack, but the cost went to other rows of the fold.

  Folded& operator+=(const Folded& other) {
    calls += other.calls;
    elsewhere += other.elsewhere;
    return *this;
  }
};

// A sum has a flag if any of its parts has.
struct Flags {
  bool recursive : 1 = false;  // Its calls include deeper rounds of a recursion.
  bool self_sampled : 1 = false;
  bool total_sampled : 1 = false;
  bool is_library : 1 = false;  // Code without hooks.
  bool is_inlined : 1 = false;  // Its calls are estimated.
  bool has_work : 1 = false;
  bool has_folded_time : 1 = false;  // Samples of the stack have made up for `doubt.folded`.
  bool is_above_focus : 1 = false;   // It is there only to show who called what is in focus.

  Flags& operator|=(Flags other) {
    return *this = std::bit_cast<Flags>(
               static_cast<uint8_t>(std::bit_cast<uint8_t>(*this) | std::bit_cast<uint8_t>(other)));
  }
};

// What was measured on exactly one path, without its callees.
struct Values : Cost, Flags {
  uint64_t longest_ns = 0;
  Boxed<LineCounts> lines;
  Boxed<Durations> durations;
  Boxed<Folded> folded;

  Cost& cost() { return *this; }
  Flags& flags() { return *this; }

  Values& operator+=(const Values& other);

  // For a callee that is left out: what it cost stays here, and its calls go.
  void absorb(const Values& callee);

  // Only a caller with line counts counts its calls into a library, and those that were inlined.
  [[nodiscard]] bool has_unknown_calls() const { return (is_library || is_inlined) && calls == 0; }

  // For people. Sums need `calls`.
  [[nodiscard]] uint64_t shown_calls() const { return calls != 0 ? calls : folded->calls; }

  // It has nothing but calls, whose cost is in a fold.
  [[nodiscard]] bool is_folded_call() const { return doubt.folded > 0 && ns == 0 && !folded; }

  // Those that a histogram should have, and lacks: a path's first, or those of a path without one.
  [[nodiscard]] uint64_t calls_without_duration() const {
    return calls - std::min(calls, durations->calls() + durations->inner_calls);
  }
  [[nodiscard]] bool has_percentiles() const {
    return durations->calls() != 0 && calls_without_duration() <= durations->calls() / 9;
  }

  void serialize(auto& archive) { archive(cost(), flags(), longest_ns, lines, durations, folded); }
};

}  // namespace callcap
