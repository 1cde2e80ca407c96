// docs/exports.md describes the fields. They may be added to, but not changed.
#include "tools/exports/exports.h"
#include "tools/exports/json_writer.h"
#include "tools/model/headline.h"

namespace callcap::exports {
namespace {

void write_process(JsonWriter& json, const Process& process) {
  json.number("pid", process.pid);
  json.text("name", process.label());
  json.text("command", process.command);
  if (process.rank) json.number("rank", *process.rank);
  json.text("mode", mode_name(process.mode));
  json.text("outcome", describe_fate(process));
  json.attribute("start_ns", process.start_ns);
  json.attribute("end_ns", process.end_ns);
  json.number("lost_calls", process.lost_calls);
  json.number("lost_marks", process.lost_marks);
  json.attribute("kernel_samples", process.kernel_sight != KernelSight::kNone);
  json.number("lost_kernel_samples", process.lost_kernel_samples);
  json.number("prof_flags", process.prof);
}

void write_thread(JsonWriter& json, const Query& query, const Thread& thread) {
  json.number("process", thread.process);
  json.number("tid", thread.tid);
  json.text("name", thread.name);
  json.number("threads", thread.threads);
  if (query.has_counts) json.number("calls", thread.calls);
  if (!query.has_times()) return;
  json.number("total_ns", thread.total_ns);
  json.number("hook_ns", thread.hook_ns);
  if (!query.has_cpu()) return;
  json.number("cpu_ns", thread.cpu_ns);
  json.number("queued_ns", thread.queued_ns);
  json.number("unknown_ns", thread.unknown_ns);
  json.number("user_ns", thread.user_ns);
  json.number("system_ns", thread.system_ns);
}

void write_path(JsonWriter& json, const Query& query, const Path& path, const Cost& subtree) {
  json.attribute("parent",
                 path.parent == CallTree::kRoot ? llvm::json::Value(nullptr) : path.parent - 1);
  json.number("function", path.function);
  if (query.has_counts) json.number("calls", path.values.calls);
  json.attribute("recursive", bool{path.values.recursive});
  if (query.has_times()) {
    json.number("self_ns", path.values.ns);
    json.number("total_ns", subtree.ns);
    json.attribute("sampled", bool{path.values.self_sampled});
  }
  if (path.values.folded->elsewhere.ns != 0)
    json.number("elsewhere_ns", path.values.folded->elsewhere.ns);
  if (query.has_longest()) json.number("longest_ns", path.values.longest_ns);
  if (Metric(Metric::kTime).is_self_unsure(path.values)) json.attribute("unsure", true);
  if (path.values.has_percentiles()) {
    for (const unsigned percent : {50, 90, 99})
      json.number("p" + std::to_string(percent) + "_ns",
                  path.values.durations->percentile(percent));
  }
  if (query.optional_metrics.empty()) return;
  json.attributeObject("self", [&] {
    for (const Metric& metric : query.optional_metrics)
      json.attribute(
          llvm::json::isUTF8(metric.name) ? metric.name : llvm::json::fixUTF8(metric.name),
          metric.of(path.values));
    if (query.has_cpu()) json.number("cpu", path.values.cpu_ns);
  });
}

void write_tree(JsonWriter& json, const Query& query, const Query::Group& group) {
  json.attribute("threads", llvm::json::Array(group.threads));
  json.attributeArray("paths", [&] {
    for (const PathIndex index : group.tree->indexes()) {
      json.object([&] { write_path(json, query, (*group.tree)[index], group.tree->total(index)); });
    }
  });
}

void write_measure(JsonWriter& json, const Measure& measure) {
  json.text("name", measure.name);
  json.text("unit", measure.unit);
  json.text("description", measure.description);
  json.text("source", measure.source_name());
  json.attribute("higher_is_better", measure.higher_is_better);
  const Statistics& statistics = measure.statistics;
  json.number("count", statistics.count);
  if (statistics.samples == 0) return;
  json.real("sum", statistics.sum);
  json.real("mean", mean_of(statistics));
  json.real("smallest", statistics.smallest);
  json.real("largest", statistics.largest);
  if (statistics.samples > 1) json.real("deviation", standard_deviation_of(statistics));
}

void write_collected(JsonWriter& json, const Query& query) {
  const Collected& collected = query.collected;
  json.objects("measures", collected.measures,
               [&](const Measure& one) { write_measure(json, one); });
  json.objects("measure_log", collected.log, [&](const LoggedValue& entry) {
    json.attribute("time_ns", entry.time_ns);
    json.number("tid", entry.tid);
    json.text("type", entry.type_name());
    if (entry.measure) json.number("measure", *entry.measure);
    if (!entry.value || !std::isfinite(*entry.value)) return;
    json.attributeBegin("value");
    json.rawValue(entry.exact_value);
    json.attributeEnd();
  });
  json.objects("types", collected.types, [&](const auto& type) {
    json.text("name", type.first);
    json.number("allocs", type.second.blocks);
    json.number("bytes", type.second.bytes);
  });
  json.objects("trace", query.trace, [&](const TracedCall& call) {
    json.number("function", query.function_at(call.path));
    json.number("tid", call.tid);
    if (call.fiber != 0) json.number("fiber", call.fiber);
    json.number("depth", call.depth);
    json.attribute("start_ns", call.start_ns);
    json.attribute("end_ns", call.end_ns);
    json.attribute("returned", call.end == TracedCall::End::kReturned);
    if (!call.arguments.empty()) json.text("arguments", call.arguments);
    if (!call.result.empty()) json.text("result", call.result);
  });
}

}  // namespace

void write_json(const Query& query, const Metric& /*metric*/, std::ostream& out) {
  JsonWriter json(out);
  json.object([&] {
    json.attribute("format", "callcap");
    json.attribute("version", 1);
    json.text("name", title_of(query));
    json.texts("warnings", query.warnings, &Warning::text);
    json.texts("warning_ids", query.warnings, &Warning::id);
    json.texts("note_ids", query.notes, &Warning::id);
    json.texts("filters", query.filters);
    json.objects("metrics", query.metrics(), [&](const Metric& metric) {
      json.text("name", metric.name);
      json.text("unit", unit_name(metric.unit));
    });
    json.objects("processes", query.processes,
                 [&](const Process& one) { write_process(json, one); });
    json.objects("threads", query.threads,
                 [&](const Thread& one) { write_thread(json, query, one); });
    json.objects("functions", query.names, [&](const FunctionNames& names) {
      const Function& function = query.functions[&names - query.names.data()];
      json.text("name", names.qualified);
      json.text("short_name", names.brief);
      json.text("full_name", names.full);
      json.text("symbol", function.symbol);
      json.text("file", function.file);
      json.number("line", function.line);
    });
    json.objects("trees", query.groups,
                 [&](const Query::Group& one) { write_tree(json, query, one); });
    write_collected(json, query);
    json.objects("stalls", query.stalls, [&](const Stall& stall) {
      json.number("thread", stall.thread);
      json.attribute("start_ns", stall.start_ns);
      json.number("duration_ns", stall.duration_ns);
      json.number("blocked_ns", stall.blocked_ns);
      json.attribute("path", llvm::json::Array(functions_on(query.event_paths, stall.path)));
    });
    json.objects("marks", query.marks, [&](const Mark& mark) {
      json.attribute("time_ns", mark.time_ns);
      json.attribute("marker", mark.marker);
      json.text("comment", mark.comment);
      json.number("thread", mark.thread);
      json.number("tid", mark.tid);
    });
  });
}

}  // namespace callcap::exports
