#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "tools/exports/exports.h"
#include "tools/exports/json_writer.h"
#include "tools/exports/span_frames.h"
#include "tools/model/headline.h"

namespace callcap::exports {
namespace {

// Each path is one sample, weighted by its own value.
void write_samples(JsonWriter& json, const Tree& tree, const Metric& metric) {
  std::vector<int64_t> weights;
  std::vector<FunctionIndex> stack;
  json.attributeArray("samples", [&] {
    tree.children().walk(
        [&](PathIndex index) {
          stack.push_back(tree[index].function);
          if (metric.of(tree[index].values) <= 0) return;
          weights.push_back(metric.of(tree[index].values));
          json.value(llvm::json::Array(stack));
        },
        [&](PathIndex /*index*/) { stack.pop_back(); });
  });
  double sum = 0;
  json.attributeArray("weights", [&] {
    for (const int64_t weight : weights) {
      json.value(weight);
      sum += static_cast<double>(weight);
    }
  });
  json.attribute("startValue", 0);
  json.attribute("endValue", sum);
}

// Whole stacks would make the file quadratic in depth.
bool is_too_deep_for_samples(const Tree& tree) {
  constexpr uint32_t kDeepest = 1000;
  std::vector<uint32_t> depths(tree.size());
  for (PathIndex index = 1; index < tree.size(); ++index)
    depths[index] = depths[tree[index].parent] + 1;
  return std::ranges::max(depths) > kDeepest;
}

void write_event(JsonWriter& json, bool opens, uint32_t frame, int64_t position) {
  json.object([&] {
    json.attribute("type", opens ? "O" : "C");
    json.attribute("frame", frame);
    json.attribute("at", position);
  });
}

// Each path opens and closes once, with the paths laid end to end.
void write_events(JsonWriter& json, const Tree& tree, const Metric& metric) {
  int64_t position = 0;
  json.attributeArray("events", [&] {
    tree.children().walk(
        [&](PathIndex index) {
          write_event(json, true, tree[index].function, position);
          position += std::max<int64_t>(metric.of(tree[index].values), 0);
        },
        [&](PathIndex index) { write_event(json, false, tree[index].function, position); });
  });
  json.attribute("startValue", 0);
  json.attribute("endValue", position);
}

// The format has no marks, so the latest one stands above a span's path, and a stall below it.
class Timelines {
 public:
  explicit Timelines(const Query& query)
      : query_(query), frames_(query), stalls_(query.threads.size()) {
    for (const Stall& stall : query.stalls) stalls_[stall.thread].push_back(&stall);
  }

  void write_frames(JsonWriter& json) const {
    const auto write = [&](const std::string& name) {
      json.object([&] { json.text("name", name); });
    };
    for (auto frame = static_cast<uint32_t>(query_.names.size()); frame < frames_.count(); ++frame)
      write(frames_.name_of(frame));
    write("[stall]");
    for (const Mark& mark : query_.marks)
      write(fmt::format("[after mark {}{}{}]", mark.marker, mark.comment.empty() ? "" : ": ",
                        mark.comment));
  }

  void write_profiles(JsonWriter& json) const {
    const int64_t start_ns = query_.run_start_ns();
    const int64_t end_ns = query_.end_ns();
    for (const std::span<const Span> spans : query_.spans_by_thread()) {
      const Thread& thread = query_.threads[spans.front().thread];
      json.object([&] {
        json.attribute("type", "evented");
        json.text("name",
                  fmt::format("timeline of {}: {} ({})", query_.processes[thread.process].label(),
                              thread.name, thread.tid));
        json.attribute("unit", "nanoseconds");
        json.attribute("startValue", 0);
        json.attribute("endValue", std::max(end_ns, spans.back().end_ns) - start_ns);
        json.attributeArray("events", [&] {
          walk_frames(
              spans, [&](const Span& span) { return frames_of(span); },
              [&](uint32_t frame, bool opens, int64_t time_ns, const Span& /*span*/) {
                write_event(json, opens, frame, std::max<int64_t>(time_ns - start_ns, 0));
              });
        });
      });
    }
  }

 private:
  [[nodiscard]] std::vector<uint32_t> frames_of(const Span& span) const {
    std::vector<uint32_t> frames = frames_(span);
    const int64_t middle_ns = std::midpoint(span.start_ns, span.end_ns);
    if (std::ranges::any_of(stalls_[span.thread], [&](const Stall* stall) {
          return stall->overlaps({.start_ns = middle_ns, .duration_ns = 1});
        }))
      frames.push_back(frames_.count());
    const auto marks = std::ranges::upper_bound(query_.marks, middle_ns, {}, &Mark::time_ns) -
                       query_.marks.begin();
    if (marks != 0) frames.insert(frames.begin(), frames_.count() + marks);
    return frames;
  }

  const Query& query_;
  SpanFrames frames_;
  std::vector<std::vector<const Stall*>> stalls_;  // By thread.
};

}  // namespace

void write_speedscope(const Query& query, const Metric& metric, std::ostream& out) {
  JsonWriter json(out);
  json.object([&] {
    json.attribute("$schema", "https://www.speedscope.app/file-format-schema.json");
    json.attribute("exporter", "callcap " CALLCAP_VERSION);
    json.text("name", title_of(query));
    const bool has_timelines = metric.id == Metric::kTime && !query.spans.empty();
    const Timelines timelines(query);
    json.attributeObject("shared", [&] {
      json.attributeArray("frames", [&] {
        for (FunctionIndex index = 0; index < query.names.size(); ++index) {
          const Function& function = query.functions[index];
          json.object([&] {
            json.text("name", query.names[index].brief);
            if (!function.file.empty()) json.text("file", function.file);
            if (function.line != 0) json.number("line", function.line);
          });
        }
        if (has_timelines) timelines.write_frames(json);
      });
    });
    json.attributeArray("profiles", [&] {
      for (const Query::Group& group : query.groups) {
        json.object([&] {
          const bool is_deep = is_too_deep_for_samples(*group.tree);
          json.attribute("type", is_deep ? "evented" : "sampled");
          json.text("name", identify_group(query, group));
          json.attribute("unit", metric.unit == Unit::kCount ? "none" : unit_name(metric.unit));
          (is_deep ? write_events : write_samples)(json, *group.tree, metric);
        });
      }
      if (has_timelines) timelines.write_profiles(json);
    });
  });
}

}  // namespace callcap::exports
