#include "tools/analysis/trace.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <queue>
#include <utility>

namespace callcap::analysis {
namespace {

using TraceEvent = reader::RawTraceEvent;
using Type = TraceEvent::Type;

// plugin/hooks/parameters.h describes the letters. Takes a value from `values` if the letter has
// one.
std::string format_value(char letter, std::span<const uint64_t>& values) {
  if (letter == 'a') return "{...}";
  if (letter == '?' || values.empty()) return "?";
  const uint64_t bits = values.front();
  values = values.subspan(1);
  if (letter == 'f') {
    // A float was widened, and should read as it was written.
    const auto real = std::bit_cast<double>(bits);
    return static_cast<float>(real) == real ? fmt::to_string(static_cast<float>(real))
                                            : fmt::to_string(real);
  }
  if (letter == 'b') return bits != 0 ? "true" : "false";
  if (letter == 'p') return fmt::format("{:#x}", bits);
  return letter == 'i' ? fmt::to_string(static_cast<int64_t>(bits)) : fmt::to_string(bits);
}

std::string format_arguments(std::string_view signature, std::span<const uint64_t> values) {
  std::vector<std::string> items;
  for (size_t comma = 0; (comma = signature.find(',', comma)) < signature.size() - 1; ++comma) {
    const std::string_view name =
        signature.substr(comma + 2, signature.find(',', comma + 2) - comma - 2);
    items.push_back(fmt::format("{}{}{}", name, name.empty() ? "" : "=",
                                format_value(signature[comma + 1], values)));
  }
  return fmt::format("({})", fmt::join(items, ", "));
}

// The calls on one stack: a thread's own, or a fiber's.
class Pairing {
 public:
  Pairing(const RawProcess& process, const Lifetime& lifetime, uint32_t fiber, int64_t depth)
      : process_(process), lifetime_(lifetime), fiber_(fiber), base_depth_(depth) {}

  void take(const TraceEvent& event) {
    const NodeIndex node = event.node;
    if (event.type == Type::kEnter) {
      enter(event, node);
    } else if (event.type == Type::kExit) {
      leave(event, node);
    } else if (event.type == Type::kJump) {
      if (const size_t frames = frames_up_to_own(event)) open_[frames - 1].has_jumped = true;
    } else if (event.type == Type::kResult) {
      result_ = {event.value};
    } else if (!open_.empty() && open_.back().node == node) {
      open_.back().arguments.push_back(event.value);
    }
  }

  // Whether the entry's caller is open here, or the call that the event ends.
  [[nodiscard]] bool expects(const TraceEvent& event) const {
    return (event.type == Type::kEnter ? frames_up_to_caller(event) : frames_up_to_own(event)) != 0;
  }
  [[nodiscard]] int64_t depth_of(const TraceEvent& entry) const {
    return base_depth_ + static_cast<int64_t>(frames_up_to_caller(entry));
  }
  [[nodiscard]] int64_t least_depth() const {
    return depths_.empty() ? INT64_MAX : std::ranges::min(depths_);
  }

  void finish(int64_t least_depth, std::vector<TracedCall>& all) && {
    close_down_to(0, lifetime_.ns_at(lifetime_.end_ticks), TracedCall::End::kOpen);
    for (size_t index = 0; index < calls_.size(); ++index)
      calls_[index].depth = static_cast<uint32_t>(depths_[index] - least_depth);
    std::ranges::move(calls_, std::back_inserter(all));
  }

 private:
  struct Frame {
    size_t call;
    uint32_t node;
    uint64_t clock;
    std::vector<uint64_t> arguments;
    bool has_jumped = false;  // It ends when its callee does.
  };

  TracedCall& add_call(const TraceEvent& event, uint32_t node, int64_t start_ns) {
    depths_.push_back(base_depth_ + static_cast<int64_t>(open_.size()));
    TracedCall& call = calls_.emplace_back();
    call.start_ns = start_ns;
    call.thread = process_.nodes[node].thread;
    call.fiber = fiber_;
    call.tid = event.tid;
    call.path = node;  // Until all are paired.
    return call;
  }

  [[nodiscard]] std::string_view signature_of(const TracedCall& call) const {
    const auto found = process_.signatures.find(process_.nodes[call.path].function);
    const bool wanted =
        (process_.about.prof & kCallParams) != 0 && found != process_.signatures.end();
    return wanted ? std::string_view(found->second) : "";
  }

  // The number of open frames up to the innermost that fits. A search that finds none closes them
  // all, so the work stays linear.
  template <class Fits>
  [[nodiscard]] size_t frames_up_to(Fits fits) const {
    return static_cast<size_t>(open_.rend() - std::find_if(open_.rbegin(), open_.rend(), fits));
  }

  // A fiber that has changed thread has its calls in two trees.
  [[nodiscard]] bool is_same(NodeIndex a, NodeIndex b) const {
    const RawNode& one = process_.nodes[a];
    const RawNode& other = process_.nodes[b];
    return a == b || (one.thread != other.thread && one.function == other.function);
  }

  [[nodiscard]] size_t frames_up_to_caller(const TraceEvent& entry) const {
    if (!entry.caller) return 0;
    NodeIndex caller = *entry.caller;
    while (process_.nodes[caller].unwanted || process_.nodes[caller].is_scope)
      caller = process_.nodes[caller].parent;
    return frames_up_to([&](const Frame& frame) { return is_same(frame.node, caller); });
  }

  [[nodiscard]] size_t frames_up_to_own(const TraceEvent& end) const {
    return frames_up_to([&](const Frame& frame) {
      return frame.clock == end.value && is_same(frame.node, end.node);
    });
  }

  void enter(const TraceEvent& event, uint32_t node) {
    const int64_t now = lifetime_.ns_at(event.ticks);
    close_down_to(frames_up_to_caller(event), now, TracedCall::End::kSkipped);
    add_call(event, node, now);
    open_.push_back({calls_.size() - 1, node, event.value, {}});
  }

  void leave(const TraceEvent& event, uint32_t node) {
    const int64_t now = lifetime_.ns_at(event.ticks);
    const size_t frames = frames_up_to_own(event);
    close_down_to(frames, now, TracedCall::End::kSkipped);
    if (frames == 0) {
      --base_depth_;
      const int64_t first = std::min(now, calls_.empty() ? now : earliest_ns_);
      add_call(event, node,
               event.entry_ticks ? std::min(first, lifetime_.ns_at(*event.entry_ticks)) : first)
          .has_entry = false;
      open_.push_back({calls_.size() - 1, node, 0, {}});
    }
    TracedCall& call = calls_[open_.back().call];
    std::span<const uint64_t> result = result_;
    const std::string_view signature = signature_of(call);
    if (!signature.empty() && signature.front() != 'v')
      call.result = format_value(signature.front(), result);
    result_.clear();
    do {
      close_down_to(open_.size() - 1, now, TracedCall::End::kReturned);
    } while (!open_.empty() && open_.back().has_jumped);
  }

  void close_down_to(size_t frames, int64_t now, TracedCall::End end) {
    for (; open_.size() > frames; open_.pop_back()) {
      TracedCall& call = calls_[open_.back().call];
      call.end_ns = std::max(now, call.start_ns);
      const bool has_returned = open_.back().has_jumped && end == TracedCall::End::kSkipped;
      call.end = has_returned ? TracedCall::End::kReturned : end;
      earliest_ns_ = std::min(earliest_ns_, call.start_ns);
      if (call.has_entry && !signature_of(call).empty())
        call.arguments = format_arguments(signature_of(call), open_.back().arguments);
    }
  }

  const RawProcess& process_;
  const Lifetime& lifetime_;
  uint32_t fiber_;
  std::vector<TracedCall> calls_;
  std::vector<int64_t> depths_;
  std::vector<Frame> open_;
  std::vector<uint64_t> result_;
  int64_t base_depth_;
  int64_t earliest_ns_ = INT64_MAX;
};

// Gives each event to the stack that it happened on. The first stacks are the threads' own.
class Stacks {
 public:
  Stacks(const RawProcess& process, const Lifetime& lifetime)
      : process_(process), lifetime_(lifetime) {
    for (size_t thread = 0; thread < process.threads.size(); ++thread) {
      stacks_.push_back({{process, lifetime, 0, 0}, thread});
      running_.push_back(thread);
    }
  }

  // `place` is the event before it.
  void take(size_t thread, const TraceEvent& event, const TraceEvent* place) {
    if (event.type >= Type::kNewStack ||
        process_.nodes[event.node].function == RawNode::kNoFunction)
      return;
    if (place != nullptr && place->type >= Type::kNewStack) {
      const size_t index = running_[thread] = choose(thread, event, *place);
      if (const auto last = by_address_.find(stacks_[index].address);
          last != by_address_.end() && last->second == index)
        by_address_.erase(last);
      by_address_[stacks_[index].address = place->value] = index;
    }
    stacks_[running_[thread]].calls.take(event);
  }

  // Calls whose entry is lost enclose all that came before their exit, so they go first.
  std::vector<TracedCall> finish() && {
    std::vector<int64_t> least(running_.size(), INT64_MAX);
    for (const Stack& stack : stacks_)
      least[stack.thread] = std::min(least[stack.thread], stack.calls.least_depth());
    std::vector<TracedCall> calls;
    for (Stack& stack : stacks_) std::move(stack.calls).finish(least[stack.thread], calls);
    std::ranges::stable_sort(calls, {}, [](const TracedCall& call) {
      return std::tuple(call.thread, call.start_ns, call.depth);
    });
    return calls;
  }

 private:
  struct Stack {
    Pairing calls;
    size_t thread;  // The first that ran it.
    uint64_t address = 0;
  };

  size_t add_fiber(size_t thread, const TraceEvent& event) {
    const auto number = static_cast<uint32_t>(stacks_.size() - running_.size() + 1);
    stacks_.push_back(
        {{process_, lifetime_, number, stacks_[thread].calls.depth_of(event)}, thread});
    return stacks_.size() - 1;
  }

  // Stacks do not overlap, so the right one was last seen just above the address or just below.
  size_t choose(size_t thread, const TraceEvent& event, const TraceEvent& place) {
    if (place.type == Type::kNewStack) return add_fiber(thread, event);
    constexpr uint64_t kLargeFrame = 64 << 10;
    constexpr uint64_t kSmallFrame = 4 << 10;
    std::vector<std::pair<uint64_t, size_t>> neighbours;
    const auto above = by_address_.lower_bound(place.value);
    if (above != by_address_.end())
      neighbours.emplace_back(above->first - place.value, above->second);
    if (above != by_address_.begin())
      neighbours.emplace_back(place.value - std::prev(above)->first, std::prev(above)->second);
    neighbours.emplace_back(kLargeFrame, thread);
    std::ranges::sort(neighbours);
    for (const auto& [distance, index] : neighbours) {
      if (stacks_[index].calls.expects(event)) return index;
    }
    // The ring has lost the entries of the calls that are open there.
    if (neighbours.front().first <= kSmallFrame) return neighbours.front().second;
    return place.type == Type::kOwnStack ? thread : add_fiber(thread, event);
  }

  const RawProcess& process_;
  const Lifetime& lifetime_;
  std::deque<Stack> stacks_;
  std::vector<size_t> running_;  // By thread.
  std::map<uint64_t, size_t> by_address_;
};

}  // namespace

// Fibers may change thread, so the threads take turns in the order of time.
void add_traced_calls(const RawProcess& process, const Lifetime& lifetime, Events& events) {
  Stacks stacks(process, lifetime);
  using Turn = std::tuple<uint64_t, size_t, size_t>;  // Ticks, a thread and one of its events.
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  const auto queue = [&](size_t thread, size_t index) {
    const std::vector<TraceEvent>& trace = process.threads[thread].trace;
    if (index == trace.size()) return;
    const bool has_time = trace[index].type == Type::kEnter || trace[index].type == Type::kExit;
    turns.emplace(has_time ? trace[index].ticks : 0, thread, index);
  };
  for (size_t thread = 0; thread < process.threads.size(); ++thread) queue(thread, 0);
  while (!turns.empty()) {
    const auto [ticks, thread, index] = turns.top();
    turns.pop();
    const std::vector<TraceEvent>& trace = process.threads[thread].trace;
    stacks.take(thread, trace[index], index > 0 ? &trace[index - 1] : nullptr);
    queue(thread, index + 1);
  }
  events.trace = std::move(stacks).finish();
  std::unordered_map<NodeIndex, PathIndex> paths;
  for (TracedCall& call : events.trace) {
    PathIndex& path = paths[call.path];
    if (path == CallTree::kRoot) path = process.add_path_to(call.path, events.event_paths);
    call.path = path;
  }
}

}  // namespace callcap::analysis
