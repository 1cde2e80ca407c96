#include "tools/model/events.h"

#include <algorithm>

namespace callcap {

void Events::add_events(Events other, const std::vector<std::optional<uint32_t>>& threads) {
  Rewritten joined(other.event_paths);
  joined.places = event_paths.add(other.event_paths);
  other.move_events(std::move(joined));
  const auto take = [&](auto list) {
    for (auto& event : other.*list) {
      if (const std::optional<uint32_t> thread = threads[event.thread])
        (this->*list).emplace_back(std::move(event)).thread = *thread;
    }
  };
  take(&Events::marks);
  take(&Events::stalls);
  take(&Events::slow_samples);
  take(&Events::spans);
  take(&Events::trace);
}

void Events::move_events(Rewritten moved) {
  const auto move = [&](auto& list) {
    for (auto& event : list) {
      event.path = moved.places[event.path];
      if constexpr (requires { event.call; }) event.call = moved.places[event.call];
    }
    std::erase_if(list, [](const auto& event) { return event.path == CallTree::kRoot; });
  };
  move(stalls);
  move(slow_samples);
  move(spans);
  move(trace);
  event_paths = std::move(moved.tree);
}

std::vector<std::span<const Span>> Events::spans_by_thread() const {
  std::vector<std::span<const Span>> threads;
  for (auto first = spans.begin(); first != spans.end();) {
    const auto end = std::find_if(first, spans.end(),
                                  [&](const Span& span) { return span.thread != first->thread; });
    threads.emplace_back(first, end);
    first = end;
  }
  return threads;
}

void Events::thin_out_spans(size_t most) {
  constexpr int64_t kFirstStepNs = 200'000;
  std::vector<Span> kept;
  for (int64_t step = kFirstStepNs; spans.size() > most; step *= 2) {
    kept.clear();
    for (Span span : spans) {
      span.start_ns = (span.start_ns + step / 2) / step * step;
      span.end_ns = (span.end_ns + step / 2) / step * step;
      if (span.start_ns != span.end_ns) kept.push_back(span);
    }
    if (kept.size() <= most) spans = kept;
  }
}

void walk_frames(std::span<const Span> spans,
                 const std::function<std::vector<uint32_t>(const Span&)>& frames_of,
                 const FrameVisitor& visit) {
  std::vector<uint32_t> open;
  const Span* last = nullptr;
  const auto close_down_to = [&](size_t depth) {
    for (; open.size() > depth; open.pop_back()) visit(open.back(), false, last->end_ns, *last);
  };
  for (const Span& span : spans) {
    if (last != nullptr && span.start_ns < last->end_ns) continue;
    const std::vector<uint32_t> frames = frames_of(span);
    const bool continues =
        last != nullptr && last->end_ns == span.start_ns && last->tid == span.tid;
    close_down_to(continues ? std::ranges::mismatch(open, frames).in1 - open.begin() : 0);
    while (open.size() < frames.size())
      visit(open.emplace_back(frames[open.size()]), true, span.start_ns, span);
    last = &span;
  }
  close_down_to(0);
}

}  // namespace callcap
