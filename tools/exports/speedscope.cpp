#include <algorithm>

#include "tools/exports/exports.h"
#include "tools/exports/json_writer.h"
#include "tools/model/summary.h"

namespace callcap::exports {
namespace {

// Each path is one sample, weighted by its own value.
void write_samples(JsonWriter& json, const CallTree& tree, const Metric& metric) {
  std::vector<int64_t> weights;
  std::vector<FunctionIndex> stack;
  json.attributeArray("samples", [&] {
    Children(tree).walk(
        [&](PathIndex index) {
          stack.push_back(tree[index].function);
          if (metric.self(tree[index].values) <= 0) return;
          weights.push_back(metric.self(tree[index].values));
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
bool is_too_deep_for_samples(const CallTree& tree) {
  constexpr uint32_t kDeepest = 1000;
  std::vector<uint32_t> depths(tree.size());
  for (PathIndex index = 1; index < tree.size(); ++index)
    depths[index] = depths[tree[index].parent] + 1;
  return std::ranges::max(depths) > kDeepest;
}

// Each path opens and closes once, with the paths laid end to end.
void write_events(JsonWriter& json, const CallTree& tree, const Metric& metric) {
  int64_t position = 0;
  const auto write_event = [&](const char* type, PathIndex index) {
    json.object([&] {
      json.attribute("type", type);
      json.attribute("frame", tree[index].function);
      json.attribute("at", position);
    });
  };
  json.attributeArray("events", [&] {
    Children(tree).walk(
        [&](PathIndex index) {
          write_event("O", index);
          position += std::max<int64_t>(metric.self(tree[index].values), 0);
        },
        [&](PathIndex index) { write_event("C", index); });
  });
  json.attribute("startValue", 0);
  json.attribute("endValue", position);
}

}  // namespace

void write_speedscope(const Profile& profile, const Metric& metric, std::ostream& out) {
  JsonWriter json(out);
  json.object([&] {
    json.attribute("$schema", "https://www.speedscope.app/file-format-schema.json");
    json.attribute("exporter", "callcap " CALLCAP_VERSION);
    json.text("name", title_of(profile));
    json.attributeObject("shared", [&] {
      json.objects("frames", profile.names, [&](const FunctionNames& names) {
        const Function& function = profile.functions[&names - profile.names.data()];
        json.text("name", names.brief);
        if (!function.file.empty()) json.text("file", function.file);
        if (function.line != 0) json.number("line", function.line);
      });
    });
    json.objects("profiles", profile.groups, [&](const ThreadGroup& group) {
      const bool is_deep = is_too_deep_for_samples(group.tree);
      json.attribute("type", is_deep ? "evented" : "sampled");
      json.text("name", identify_group(profile, group));
      json.attribute("unit", metric.unit == Unit::kCount ? "none" : unit_name(metric.unit));
      (is_deep ? write_events : write_samples)(json, group.tree, metric);
    });
  });
}

}  // namespace callcap::exports
