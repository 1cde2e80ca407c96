#include "tools/analysis/open_calls.h"

#include <algorithm>
#include <numeric>

namespace callcap::analysis {
namespace {

bool ends_process(const std::string& symbol) {
  return symbol == "exit" || symbol == "_exit" || symbol == "_Exit" || symbol == "quick_exit" ||
         symbol == "fexecve" || symbol.starts_with("execl") || symbol.starts_with("execv");
}

bool counts_every_line(const Code& code) {
  return !code.is_optimised() &&
         std::all_of(code.segments.begin() + 1, code.segments.end(),
                     [](const Code::Segment& segment) { return segment.counter != 0; });
}

}  // namespace

OpenCalls::OpenCalls(const RawProcess& process, const FunctionTable& functions)
    : has_ended_itself_(process.ending != RawProcess::Ending::kUnknown),
      has_one_thread_left_(std::ranges::count(process.threads, false, &RawThread::is_finished) ==
                           1) {
  // The thread that sets a mark is in that call, and nothing tells it from the others.
  if (process.phase != 0) return;
  for (const RawThread& thread : process.threads) {
    if (!thread.current || thread.is_finished || !thread.is_recording) continue;
    OpenCall call{.callee = thread.current_call, .is_innermost = true};
    for (NodeIndex index = *thread.current; process.nodes[index].parent != index;
         index = process.nodes[index].parent) {
      const RawNode& node = process.nodes[index];
      if (node.is_scope || node.function == RawNode::kNoFunction) continue;
      calls_[index] = call;
      call = {.callee = functions[node.function].symbol};
    }
  }
}

std::vector<uint32_t> OpenCalls::places_in(NodeIndex node, const Code& code,
                                           const Flow& flow) const {
  const auto found = calls_.find(node);
  if (found == calls_.end() || counts_every_line(code)) return {};
  const OpenCall& open = found->second;
  const auto has_made = [&](auto is_wanted) {
    return std::ranges::any_of(code.calls, [&](const Code::CallSite& call) {
      return flow[call.segment] != 0 && is_wanted(call);
    });
  };
  const auto ends_segment = [&](const Code::CallSite& call) {
    const bool is_last = &call == &code.calls.back() || (&call + 1)->segment != call.segment;
    return is_last && (code.segments[call.segment].flags & Code::Segment::kEndsOpen) != 0;
  };
  if (open.is_innermost && has_ended_itself_ &&
      (has_one_thread_left_ ||
       has_made([](const auto& call) { return ends_process(call.symbol); })))
    return {};

  std::vector<uint32_t> places;
  bool is_allowed_for = !open.is_innermost;
  const size_t callee = key_of_symbol(open.callee);
  for (const Code::CallSite& call : code.calls) {
    if (open.callee.empty() || call.key != callee) continue;
    places.push_back(call.segment);
    is_allowed_for &= ends_segment(call);
  }
  if (!places.empty()) return is_allowed_for ? std::vector<uint32_t>() : places;
  // It was called through a pointer or by a library, unless it is a signal's handler.
  if (!open.is_innermost && has_made(ends_segment)) return {};
  places.resize(code.segments.size());
  std::iota(places.begin(), places.end(), 0);
  return places;
}

}  // namespace callcap::analysis
