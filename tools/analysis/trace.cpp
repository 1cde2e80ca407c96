#include "tools/analysis/trace.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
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

class Pairing {
 public:
  Pairing(const RawProcess& process, uint32_t thread, const Lifetime& lifetime)
      : process_(process), thread_(thread), lifetime_(lifetime) {}

  void take(const TraceEvent& event) {
    const NodeIndex node = event.node;
    if (process_.nodes[node].function == RawNode::kNoFunction) return;
    if (event.type == Type::kEnter) {
      enter(event, node);
    } else if (event.type == Type::kExit) {
      leave(event, node);
    } else if (event.type == Type::kResult) {
      result_ = {event.value};
    } else if (!open_.empty() && open_.back().node == node) {
      open_.back().arguments.push_back(event.value);
    }
  }

  // Calls whose entry is lost enclose all that came before their exit, so they go first.
  void finish(std::vector<TracedCall>& all) && {
    close_down_to(0, lifetime_.ns_at(lifetime_.end_ticks), TracedCall::End::kOpen);
    const int64_t shallowest = depths_.empty() ? 0 : std::ranges::min(depths_);
    for (size_t index = 0; index < calls_.size(); ++index)
      calls_[index].depth = static_cast<uint32_t>(depths_[index] - shallowest);
    std::ranges::stable_sort(
        calls_, {}, [](const TracedCall& call) { return std::pair(call.start_ns, call.depth); });
    std::ranges::move(calls_, std::back_inserter(all));
  }

 private:
  struct Frame {
    size_t call;
    uint32_t node;
    uint64_t clock;
    std::vector<uint64_t> arguments;
  };

  TracedCall& add_call(const TraceEvent& event, uint32_t node, int64_t start_ns) {
    depths_.push_back(base_depth_ + static_cast<int64_t>(open_.size()));
    TracedCall& call = calls_.emplace_back();
    call.start_ns = start_ns;
    call.thread = thread_;
    call.tid = event.tid;
    call.function = process_.nodes[node].function;
    return call;
  }

  [[nodiscard]] std::string_view signature_of(const TracedCall& call) const {
    const auto found = process_.signatures.find(call.function);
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

  void enter(const TraceEvent& event, uint32_t node) {
    std::optional<uint32_t> caller = event.caller;
    while (caller && process_.nodes[*caller].unwanted) caller = process_.nodes[*caller].parent;
    const int64_t now = lifetime_.ns_at(event.ticks);
    close_down_to(frames_up_to([&](const Frame& frame) { return frame.node == caller; }), now,
                  TracedCall::End::kSkipped);
    add_call(event, node, now);
    open_.push_back({calls_.size() - 1, node, event.value, {}});
  }

  void leave(const TraceEvent& event, uint32_t node) {
    const int64_t now = lifetime_.ns_at(event.ticks);
    const size_t frames = frames_up_to(
        [&](const Frame& frame) { return frame.node == node && frame.clock == event.value; });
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
    close_down_to(open_.size() - 1, now, TracedCall::End::kReturned);
  }

  void close_down_to(size_t frames, int64_t now, TracedCall::End end) {
    for (; open_.size() > frames; open_.pop_back()) {
      TracedCall& call = calls_[open_.back().call];
      call.end_ns = std::max(now, call.start_ns);
      call.end = end;
      earliest_ns_ = std::min(earliest_ns_, call.start_ns);
      if (call.has_entry && !signature_of(call).empty())
        call.arguments = format_arguments(signature_of(call), open_.back().arguments);
    }
  }

  const RawProcess& process_;
  uint32_t thread_;
  const Lifetime& lifetime_;
  std::vector<TracedCall> calls_;
  std::vector<int64_t> depths_;
  std::vector<Frame> open_;
  std::vector<uint64_t> result_;
  int64_t base_depth_ = 0;
  int64_t earliest_ns_ = INT64_MAX;
};

}  // namespace

void add_traced_calls(const RawProcess& process, uint32_t thread, const Lifetime& lifetime,
                      std::vector<TracedCall>& calls) {
  Pairing pairing(process, thread, lifetime);
  for (const TraceEvent& event : process.threads[thread].trace) pairing.take(event);
  std::move(pairing).finish(calls);
}

}  // namespace callcap::analysis
