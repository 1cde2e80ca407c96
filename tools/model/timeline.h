// What each thread did when, as the sampler saw it.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "tools/model/call_tree.h"

namespace callcap {

struct Span {
  enum class State : uint8_t { kRunning, kWaiting, kQueued };

  int64_t start_ns = 0;
  int64_t end_ns = 0;
  uint32_t thread = 0;  // An index.
  uint32_t tid = 0;
  PathIndex path = CallTree::kRoot;  // In the timeline's own tree.
  State state = State::kRunning;
  float cpu_share = 0;  // These two agree with the kernel's account, which the state need not.
  float wait_share = 0;
};

struct Timeline {
  CallTree paths;           // Without values.
  std::vector<Span> spans;  // By thread, and then in the order of time.

  [[nodiscard]] std::vector<std::span<const Span>> by_thread() const;
  // Leaves about so many spans. Of those that fall into one step of time, the one in its middle
  // stands for all.
  void thin_out(size_t most_spans);
};

// Joins one thread's spans into nested calls. `frames_of` gives a span's frames from the top down,
// and `visit` gets each frame as it opens and as it closes.
using FrameVisitor =
    std::function<void(uint32_t frame, bool opens, int64_t time_ns, const Span& span)>;
void walk_frames(std::span<const Span> spans,
                 const std::function<std::vector<uint32_t>(const Span&)>& frames_of,
                 const FrameVisitor& visit);

}  // namespace callcap
