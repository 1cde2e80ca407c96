// The frames of the timeline's spans. They are numbered as the profile's functions are, and two
// more say that a thread was off the processor.
#pragma once

#include "tools/queries/query.h"

namespace callcap::exports {

class SpanFrames {
 public:
  explicit SpanFrames(const Query& query) : query_(query) {}

  // From the top down.
  std::vector<uint32_t> operator()(const Span& span) const {
    std::vector<uint32_t> frames = functions_on(query_.event_paths, span.path);
    if (span.state != Span::State::kRunning)
      frames.push_back(count() - (span.state == Span::State::kWaiting ? 2 : 1));
    return frames;
  }

  [[nodiscard]] uint32_t count() const { return query_.names.size() + 2; }
  [[nodiscard]] std::string name_of(uint32_t frame) const {
    if (frame < query_.names.size()) return query_.names[frame].brief;
    return frame == query_.names.size() ? "[waiting]" : "[queued]";
  }

 private:
  const Query& query_;
};

}  // namespace callcap::exports
