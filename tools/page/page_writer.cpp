// web/data.js describes the data.
#include "tools/page/page_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>

#include "common/support/strings.h"
#include "tools/exports/json_writer.h"
#include "tools/model/summary.h"
#include "tools/page/source_data.h"
#include "tools/views/diff.h"

// CMake joins the files of page/ into this one.
asm(".pushsection .rodata\n"
    "callcap_page: .incbin \"" CALLCAP_PAGE
    "\"\n"
    ".byte 0\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char callcap_page[];

namespace callcap::html {
namespace {

using exports::JsonWriter;

constexpr size_t kMostListRows = 5000;

void write_tree(JsonWriter& json, const CallTree& tree, const std::vector<Metric>& metrics) {
  const auto column = [&](auto value_of) {
    for (PathIndex index = 1; index < tree.size(); ++index)
      json.value(static_cast<int64_t>(value_of(tree[index])));
  };
  json.attributeArray("parent", [&] { column([](const Path& path) { return path.parent; }); });
  json.attributeArray("fn", [&] { column([](const Path& path) { return path.function; }); });
  json.attributeArray("longest",
                      [&] { column([](const Path& path) { return path.values.longest_ns; }); });
  json.attributeArray("timeError", [&] {
    column([](const Path& path) { return std::sqrt(path.values.doubt.time); });
  });
  json.attributeArray("stateError", [&] {
    column([](const Path& path) { return std::sqrt(path.values.doubt.state); });
  });
  json.attributeArray("folded",
                      [&] { column([](const Path& path) { return path.values.doubt.folded; }); });
  json.attributeArray("elsewhere", [&] {
    for (PathIndex index = 1; index < tree.size(); ++index) {
      const Folded& folded = tree[index].values.folded;
      if (!folded || tree[index].function < FunctionTable::kFirstReal) continue;
      json.object([&] {
        json.number("path", index);
        json.number("calls", folded->calls);
        json.number("timeError", static_cast<uint64_t>(std::sqrt(folded->elsewhere.doubt.time)));
        json.attributeArray("total", [&] {
          for (const Metric& metric : metrics) json.value(metric.total(folded->elsewhere));
        });
      });
    }
  });
  json.attributeArray("flags", [&] {
    column([](const Path& path) {
      return (path.values.total_sampled ? 2 : 0) + (path.values.recursive ? 4 : 0) +
             (path.values.is_library ? 8 : 0);
    });
  });
  json.attributeArray("self", [&] {
    for (const Metric& metric : metrics) {
      json.array([&] { column([&](const Path& path) { return metric.self(path.values); }); });
    }
  });
}

// A view's text, as the text report has it.
template <class Print>
void write_captured(JsonWriter& json, const Profile& profile, const views::Options& options,
                    Print print) {
  views::CapturedText captured;
  views::Page page(captured);
  print(views::Context{profile, options, page});
  json.texts("prose", captured.prose);
  json.objects("tables", captured.tables, [&](const views::CapturedText::Table& table) {
    json.texts("titles", table.titles);
    json.attribute("numeric", llvm::json::Array(table.numeric));
    json.attributeArray("rows", [&] {
      for (const auto& row : table.rows) json.value(llvm::json::Array(row));
    });
  });
}

void write_lists(JsonWriter& json, const Profile& profile, const std::vector<FunctionTotal>& totals,
                 views::Options options) {
  options.pruning.limit = kMostListRows;
  json.objects("lists", views::list_views_for(profile), [&](const views::ListView& view) {
    json.text("name", view.name);
    write_captured(json, profile, options, view.print);
  });
  json.attributeArray("histograms", [&] {
    for (const FunctionTotal& total : totals) {
      if (!total.values.has_percentiles()) continue;
      json.object([&] {
        json.number("fn", total.function);
        write_captured(json, profile, options, [&](const views::Context& context) {
          views::print_distribution(context, total);
        });
      });
    }
  });
}

void write_timeline(JsonWriter& json, const Profile& profile) {
  const CallTree& paths = profile.timeline.paths;
  const int64_t origin = profile.run_start_ns();
  std::vector<std::string> groups(profile.threads.size());
  for (const ThreadGroup& group : profile.groups) {
    const std::string label = printable(identify_group(profile, group));
    for (const uint32_t thread : group.threads) groups[thread] = label;
  }
  json.attribute("start", profile.start_ns() - origin);
  json.attribute("end", profile.end_ns() - origin);
  json.attributeArray("parent", [&] {
    for (PathIndex index = 1; index < paths.size(); ++index) json.value(paths[index].parent);
  });
  json.attributeArray("fn", [&] {
    for (PathIndex index = 1; index < paths.size(); ++index) json.value(paths[index].function);
  });
  json.objects("lanes", profile.timeline.by_thread(), [&](std::span<const Span> spans) {
    const Thread& thread = profile.threads[spans.front().thread];
    const std::string process =
        profile.processes.size() > 1 ? profile.processes[thread.process].label() + ": " : "";
    json.text("label", printable(fmt::format("{}{} ({})", process, thread.name, thread.tid)));
    json.text("thread", groups[spans.front().thread]);
    json.attributeArray("spans", [&] {
      for (const Span& span : spans)
        json.value(llvm::json::Array{
            span.start_ns - origin, span.end_ns - origin, span.path, static_cast<int>(span.state),
            std::lround(1000 * span.cpu_share), std::lround(1000 * span.wait_share)});
    });
  });
  json.objects("marks",
               std::span(profile.marks).first(std::min(profile.marks.size(), kMostListRows)),
               [&](const Mark& mark) {
                 json.real("at", static_cast<double>(mark.time_ns) - static_cast<double>(origin));
                 json.text("text", printable(fmt::format("mark {} {}", mark.marker, mark.comment)));
               });
}

void write_data(JsonWriter& json, const Profile& profile, const Profile* old_profile,
                const PageOptions& options) {
  std::vector<Metric> metrics = profile.metrics();
  std::vector<Metric> old_metrics;
  std::string summary = summary_of(profile);
  if (const std::string costs = describe_costs(profile); !costs.empty()) summary += " | " + costs;
  std::vector<std::string> warnings = profile.warnings;
  if (old_profile != nullptr) {
    const compare::Comparison comparison(*old_profile, profile);
    metrics.clear();
    for (const auto& [before, after] : comparison.metrics()) {
      old_metrics.push_back(before);
      metrics.push_back(after);
    }
    summary = views::summary_of(comparison);
    warnings = comparison.warnings();
  }
  std::ranges::transform(warnings, warnings.begin(), printable);
  json.text("title", printable(title_of(profile)));
  json.text("summary", printable(summary));
  json.texts("warnings", warnings);
  json.texts("notes", profile.notes);
  json.texts("filters", profile.filters);
  json.attribute("hasLongest", profile.has_longest() && old_profile == nullptr);
  json.attribute("isDiff", old_profile != nullptr);
  json.text("mainMetric", profile.main_metric().name);
  json.objects("metrics", metrics, [&](const Metric& metric) {
    json.text("name", metric.name);
    json.text("unit", unit_name(metric.unit));
    json.attribute("isSampled", metric.unit == Unit::kTime && !metric.is_counter);
  });
  json.objects("functions", profile.names, [&](const FunctionNames& names) {
    const Function& function = profile.functions[&names - profile.names.data()];
    json.text("name", names.brief);
    json.text("full", names.full);
    json.text("place", printable(function.file) +
                           (function.line != 0 ? ":" + std::to_string(function.line) : ""));
  });
  json.attributeArray("trees", [&] {
    for (const Profile* side : {&profile, old_profile}) {
      if (side == nullptr) continue;
      for (const ThreadGroup& group : side->groups) {
        json.object([&] {
          json.text("thread", printable(old_profile != nullptr ? group.label
                                                               : identify_group(profile, group)));
          json.attribute("isOld", side == old_profile);
          write_tree(json, group.tree, side == old_profile ? old_metrics : metrics);
        });
      }
    }
  });
  const std::vector<FunctionTotal> totals = total_by_function(profile);
  write_lists(json, profile, totals, options.views);
  write_sources(json, profile, totals, options);
  json.attributeObject("timeline", [&] { write_timeline(json, profile); });
  std::set<std::vector<FunctionIndex>> stall_paths;
  for (const Stall& stall : profile.stalls) stall_paths.insert(stall.path);
  json.attributeArray("stallPaths", [&] {
    for (const auto& path : stall_paths) json.value(llvm::json::Array(path));
  });
}

}  // namespace

void write_page(const Profile& profile, const Profile* old_profile, const PageOptions& options,
                std::ostream& out) {
  std::ostringstream data;
  {
    JsonWriter json(data);
    json.object([&] { write_data(json, profile, old_profile, options); });
  }
  constexpr std::string_view kPlaceholder = "PROFILE_DATA";
  const std::string_view page = callcap_page;
  const size_t place = page.find(kPlaceholder);
  out << page.substr(0, place);
  // No text of the profile can then end the script element or open a comment in it.
  for (const char c : data.view()) c == '<' ? out << "\\u003c" : out.put(c);
  out << page.substr(place + kPlaceholder.size());
}

}  // namespace callcap::html
