// What happened at some moment, or to some calls, and on which path.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "tools/model/call_tree.h"

namespace callcap {

// In all of these, `thread` is an index, a time is on CLOCK_MONOTONIC, and a path is one of
// Events::event_paths.

struct Mark {
  int64_t time_ns = 0;
  int64_t marker = 0;
  std::string comment;
  uint64_t recording_id = 0;
  uint32_t thread = 0;
  uint32_t tid = 0;
  uint64_t live_bytes = 0;
  uint32_t phase = 0;            // The one of its process that it began, or 0.
  bool is_from_outside = false;  // Set by `callcap ctl`, so it has no thread.
};

// A call that took far longer than is usual on its path.
struct Stall {
  uint32_t thread = 0;
  uint32_t tid = 0;
  int64_t start_ns = 0;
  uint64_t duration_ns = 0;
  uint64_t blocked_ns = 0;
  std::optional<uint64_t> mean_ns{};  // None if a filter has removed the slow call.
  PathIndex call = CallTree::kRoot;
  PathIndex path = CallTree::kRoot;  // The deepest call in it that holds most of its time.
  std::string external_call{};
  bool waits_for_lock = false;
  bool is_in_hidden_call = false;  // A filter has removed it, and `path` is its caller.

  [[nodiscard]] int64_t end_ns() const { return start_ns + static_cast<int64_t>(duration_ns); }
  [[nodiscard]] bool overlaps(const Stall& other) const {
    return start_ns < other.end_ns() && other.start_ns < end_ns();
  }
};

// A stretch of a thread's timeline, as the sampler saw it.
struct Span {
  enum class State : uint8_t { kRunning, kWaiting, kQueued };

  int64_t start_ns = 0;
  int64_t end_ns = 0;
  uint32_t thread = 0;
  uint32_t tid = 0;
  PathIndex path = CallTree::kRoot;
  State state = State::kRunning;
  float cpu_share = 0;  // These two agree with the kernel's account, which the state need not.
  float wait_share = 0;
  // Its path's time in the tables, over that of all its spans. The sampler sees some paths too
  // often, such as those that give it the processor.
  float scale = 1;
};

// Samples have seen calls that took from `least_ns` up to twice that spend `ns` in `path`.
struct SlowSamples {
  uint32_t thread = 0;
  PathIndex call = CallTree::kRoot;
  PathIndex path = CallTree::kRoot;
  uint64_t least_ns = 0;
  uint64_t ns = 0;
};

struct TracedCall {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  uint32_t thread = 0;
  uint32_t tid = 0;
  uint32_t fiber = 0;  // From 1 in each process. 0 on the thread's own stack.
  uint32_t depth = 0;
  PathIndex path = CallTree::kRoot;
  bool has_entry = true;  // If not, the entry was overwritten or came before a Start.
  enum class End : uint8_t { kReturned, kSkipped, kOpen } end = End::kOpen;
  std::string arguments;  // With their brackets.
  std::string result;
};

struct Events {
  CallTree event_paths;     // Without values.
  std::vector<Mark> marks;  // In the order of time.
  std::vector<Stall> stalls;
  std::vector<SlowSamples> slow_samples;
  std::vector<Span> spans;        // These two are by thread, and then in the order of time.
  std::vector<TracedCall> trace;  // They are empty unless they were asked for.

  [[nodiscard]] FunctionIndex function_at(PathIndex path) const {
    return event_paths[path].function;
  }

  // `threads` gives each of the other's threads its index here, or none to leave it out.
  void add_events(Events other, const std::vector<std::optional<uint32_t>>& threads);

  // Each event goes to its path's place in `moved`. Those whose place is the root are dropped.
  void move_events(Rewritten moved);

  [[nodiscard]] std::vector<std::span<const Span>> spans_by_thread() const;

  // Leaves about so many spans. Of those that fall into one step of time, the one in its middle
  // stands for all.
  void thin_out_spans(size_t most);
};

// Joins one thread's spans into nested calls. `frames_of` gives a span's frames from the top down,
// and `visit` gets each frame as it opens and as it closes.
using FrameVisitor =
    std::function<void(uint32_t frame, bool opens, int64_t time_ns, const Span& span)>;
void walk_frames(std::span<const Span> spans,
                 const std::function<std::vector<uint32_t>(const Span&)>& frames_of,
                 const FrameVisitor& visit);

}  // namespace callcap
