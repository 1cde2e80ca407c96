#include "tools/model/timeline.h"

#include <algorithm>

namespace callcap {

std::vector<std::span<const Span>> Timeline::by_thread() const {
  std::vector<std::span<const Span>> threads;
  for (auto first = spans.begin(); first != spans.end();) {
    const auto end = std::find_if(first, spans.end(),
                                  [&](const Span& span) { return span.thread != first->thread; });
    threads.emplace_back(first, end);
    first = end;
  }
  return threads;
}

void Timeline::thin_out(size_t most_spans) {
  constexpr int64_t kFirstStepNs = 200'000;
  std::vector<Span> kept;
  for (int64_t step = kFirstStepNs; spans.size() > most_spans; step *= 2) {
    kept.clear();
    for (Span span : spans) {
      span.start_ns = (span.start_ns + step / 2) / step * step;
      span.end_ns = (span.end_ns + step / 2) / step * step;
      if (span.start_ns != span.end_ns) kept.push_back(span);
    }
    if (kept.size() <= most_spans) spans = kept;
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
