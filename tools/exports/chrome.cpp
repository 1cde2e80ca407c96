// The Trace Event format, which Chrome's DevTools and Perfetto read. Times are in microseconds.
#include <algorithm>
#include <cmath>
#include <set>

#include "common/support/failure.h"
#include "tools/exports/exports.h"
#include "tools/exports/json_writer.h"
#include "tools/exports/span_frames.h"

namespace callcap::exports {
namespace {

constexpr uint32_t kPidLimit = 1U << 22U;

class TimelineWriter {
 public:
  TimelineWriter(const Query& query, JsonWriter& json)
      : query_(query), json_(json), start_ns_(query.run_start_ns()) {
    // Viewers know a process by its pid alone, which an exec keeps and a container may repeat.
    std::map<uint32_t, uint64_t> users;
    for (const Process& process : query.processes)
      pids_.push_back(process.pid + kPidLimit * users[process.pid]++);
  }

  void write_events() {
    for (const TracedCall& call : query_.trace) {
      span("call", query_.names[query_.function_at(call.path)].brief, lane_of(call), call.start_ns,
           call.end_ns, [&] {
             if (!call.arguments.empty()) json_.text("arguments", call.arguments);
             if (!call.result.empty()) json_.text("result", call.result);
             if (call.end != TracedCall::End::kReturned) json_.attribute("returned", false);
           });
    }
    if (query_.trace.empty()) write_samples();
    for (const Stall& stall : query_.stalls) {
      write_interval((stall.is_in_hidden_call ? "stall under " : "stall in ") +
                         query_.names[query_.function_at(stall.path)].brief,
                     {stall.thread, stall.tid}, static_cast<double>(stall.start_ns),
                     static_cast<double>(stall.start_ns) + static_cast<double>(stall.duration_ns));
    }
    for (const Mark& mark : query_.marks) {
      event(
          "I", "blink.user_timing",
          mark.comment.empty() ? fmt::format("mark {}", mark.marker) : mark.comment,
          {mark.thread, mark.tid}, mark.time_ns, [&] { json_.attribute("marker", mark.marker); },
          [&] { json_.attribute("s", "t"); });
    }
    for (const LoggedValue& entry : query_.collected.log) {
      if (entry.measure && entry.value && std::isfinite(*entry.value))
        write_measure(entry, query_.collected.measures[*entry.measure]);
    }
    for (const Lane& lane : std::set(lanes_)) {
      const Thread& thread = query_.threads[lane.first];
      event(
          "M", "__metadata", "process_name", lane, start_ns_,
          [&] { json_.text("name", query_.processes[thread.process].label()); }, [] {});
      event(
          "M", "__metadata", "thread_name", lane, start_ns_,
          [&] {
            json_.text("name", lane.second > kPidLimit
                                   ? fmt::format("fiber {}", lane.second - kPidLimit)
                                   : thread.name);
          },
          [] {});
    }
  }

 private:
  using Lane = std::pair<uint32_t, uint32_t>;  // A thread's index, and its tid at the time.

  // Calls on one lane must nest, so each fiber has its own.
  static Lane lane_of(const TracedCall& call) {
    return {call.thread, call.fiber != 0 ? kPidLimit + call.fiber : call.tid};
  }

  // A frame's end is known only once its callees are written, and viewers want callers first.
  void write_samples() {
    struct Frame {
      uint32_t frame;
      Lane lane;
      int64_t start_ns;
      int64_t end_ns;
    };
    const SpanFrames frames(query_);
    for (const std::span<const Span> spans : query_.spans_by_thread()) {
      std::vector<Frame> all;
      std::vector<size_t> open;
      walk_frames(spans, frames,
                  [&](uint32_t frame, bool opens, int64_t time_ns, const Span& span) {
                    if (opens) {
                      open.push_back(all.size());
                      all.push_back({frame, {span.thread, span.tid}, time_ns, time_ns});
                    } else {
                      all[open.back()].end_ns = time_ns;
                      open.pop_back();
                    }
                  });
      // With fractions, start plus duration may pass the caller's end by a rounding error, and
      // DevTools then drops the frame.
      const auto in_whole_us = [&](int64_t ns) { return ns - (ns - start_ns_) % 1000; };
      for (const Frame& one : all)
        span("sample", frames.name_of(one.frame), one.lane, in_whole_us(one.start_ns),
             in_whole_us(one.end_ns), [] {});
    }
  }

  void write_measure(const LoggedValue& entry, const Measure& measure) {
    const Lane lane{entry.thread, entry.tid};
    if (entry.type != LogType::kStop) {
      event(
          "C", "measure", measure.name, lane, entry.time_ns,
          [&] { json_.attribute("value", *entry.value); }, [] {});
      return;
    }
    write_interval(measure.name, lane, static_cast<double>(entry.time_ns) - *entry.value,
                   static_cast<double>(entry.time_ns));
  }

  // An interval need not nest with calls, so it is a pair of asynchronous events.
  void write_interval(const std::string& name, Lane lane, double start_ns, double end_ns) {
    const auto identify = [&, id = fmt::format("{:#x}", ++intervals_)] {
      json_.attribute("id", id);
    };
    event("b", "blink.user_timing", name, lane, start_ns, [] {}, identify);
    event("e", "blink.user_timing", name, lane, end_ns, [] {}, identify);
  }

  template <class Arguments>
  void span(const char* category, const std::string& name, Lane lane, int64_t start_ns,
            int64_t end_ns, Arguments arguments) {
    event("X", category, name, lane, start_ns, arguments,
          [&] { microseconds("dur", static_cast<double>(end_ns - start_ns)); });
  }

  template <class Arguments, class Fields>
  void event(const char* phase, const char* category, const std::string& name, Lane lane,
             double time_ns, Arguments arguments, Fields fields) {
    lanes_.insert(lane);
    json_.object([&] {
      json_.attribute("ph", phase);
      json_.attribute("cat", category);
      json_.text("name", name);
      json_.number("pid", pids_[query_.threads[lane.first].process]);
      json_.number("tid", lane.second);
      microseconds("ts", time_ns - static_cast<double>(start_ns_));
      fields();
      json_.attributeObject("args", arguments);
    });
  }

  void microseconds(const char* key, double ns) {
    json_.attributeBegin(key);
    json_.rawValue(fmt::format("{:.3f}", ns / 1000));
    json_.attributeEnd();
  }

  const Query& query_;
  JsonWriter& json_;
  int64_t start_ns_;
  std::vector<uint64_t> pids_;  // By process.
  std::set<Lane> lanes_;
  uint64_t intervals_ = 0;
};

}  // namespace

void write_chrome(const Query& query, const Metric& /*metric*/, std::ostream& out) {
  JsonWriter json(out);
  json.object([&] {
    json.attribute("displayTimeUnit", "ns");
    json.attributeArray("traceEvents", [&] { TimelineWriter(query, json).write_events(); });
  });
}

}  // namespace callcap::exports
