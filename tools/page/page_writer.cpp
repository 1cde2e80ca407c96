// web/data.js describes the data.
#include "tools/page/page_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>

#include "common/support/strings.h"
#include "tools/exports/json_writer.h"
#include "tools/model/headline.h"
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
      const Boxed<Folded>& folded = tree[index].values.folded;
      if (!folded || tree[index].function < FunctionTable::kFirstReal) continue;
      json.object([&] {
        json.number("path", index);
        json.number("calls", folded->calls);
        json.number("timeError", static_cast<uint64_t>(std::sqrt(folded->elsewhere.doubt.time)));
        json.attributeArray("total", [&] {
          for (const Metric& metric : metrics) json.value(metric.of(folded->elsewhere));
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
      json.array([&] { column([&](const Path& path) { return metric.of(path.values); }); });
    }
  });
}

// A view's text, as the text report has it.
template <class Print>
void write_captured(JsonWriter& json, const Query& query, const views::Options& options,
                    Print print) {
  views::CapturedText captured;
  views::Page page(captured);
  print(views::Context{query, options, page});
  json.texts("prose", captured.prose);
  json.objects("tables", captured.tables, [&](const views::CapturedText::Table& table) {
    json.texts("titles", table.titles);
    json.attribute("numeric", llvm::json::Array(table.numeric));
    json.attribute("items", llvm::json::Array(table.items));
    json.attributeArray("rows", [&] {
      for (const auto& row : table.rows) json.value(llvm::json::Array(row));
    });
  });
}

void write_lists(JsonWriter& json, const Query& query, views::Options options) {
  options.pruning.limit = kMostListRows;
  json.attributeArray("lists", [&] {
    for (const views::View& view : views::all_views()) {
      if (view.has_rows == nullptr || !view.has_rows(query) ||
          (view.lacks != nullptr && !view.lacks(query).empty()))
        continue;
      json.object([&] {
        json.text("name", view.name);
        write_captured(json, query, options, view.print);
      });
    }
  });
}

// Those of all threads, and those of each group. Where only one group has the function, that will
// do for both.
void write_histograms(JsonWriter& json, const Query& query, const views::Options& options,
                      const std::vector<std::string>& labels) {
  const auto write = [&](const FunctionTotal& total, const Query::Group* group) {
    if (!total.values.has_percentiles()) return;
    json.object([&] {
      json.number("fn", total.function);
      json.text("thread", group != nullptr ? labels[group - query.groups.data()] : "");
      json.number("calls", total.values.calls);
      write_captured(json, query, options, [&](const views::Context& context) {
        views::print_distribution(context, total, group);
      });
    });
  };
  for (const FunctionTotal& total : query.tree().functions()) write(total, nullptr);
  for (const Query::Group& group : query.groups) {
    for (const FunctionTotal& total : group.tree->functions()) {
      if (total.values.calls != query.tree().function(total.function).values.calls)
        write(total, &group);
    }
  }
}

void write_timeline(JsonWriter& json, const Query& query, const std::vector<std::string>& groups) {
  const CallTree& paths = query.event_paths;
  const int64_t origin = query.run_start_ns();
  json.attribute("start", query.start_ns() - origin);
  json.attribute("end", query.end_ns() - origin);
  json.attributeArray("parent", [&] {
    for (PathIndex index = 1; index < paths.size(); ++index) json.value(paths[index].parent);
  });
  json.attributeArray("fn", [&] {
    for (PathIndex index = 1; index < paths.size(); ++index) json.value(paths[index].function);
  });
  json.objects("lanes", query.spans_by_thread(), [&](std::span<const Span> spans) {
    const Thread& thread = query.threads[spans.front().thread];
    const std::string process =
        query.processes.size() > 1 ? query.processes[thread.process].label() + ": " : "";
    json.text("label", printable(fmt::format("{}{} ({})", process, thread.name, thread.tid)));
    json.number("id", spans.front().thread);
    json.text("thread", groups[spans.front().thread]);
    json.attributeArray("spans", [&] {
      for (const Span& span : spans)
        json.value(llvm::json::Array{span.start_ns - origin, span.end_ns - origin, span.path,
                                     std::lround(1000 * span.cpu_share),
                                     std::lround(1000 * span.wait_share),
                                     std::max<long>(std::lround(1000 * span.scale), 1)});
    });
  });
  json.objects("marks", std::span(query.marks).first(std::min(query.marks.size(), kMostListRows)),
               [&](const Mark& mark) {
                 json.real("at", static_cast<double>(mark.time_ns) - static_cast<double>(origin));
                 json.text("text", printable(fmt::format("mark {} {}", mark.marker, mark.comment)));
               });
}

void write_data(JsonWriter& json, const Query& query, const Query* old_query,
                const PageOptions& options) {
  std::vector<Metric> metrics = query.metrics();
  std::string summary = headline_of(query);
  if (const std::string costs = describe_costs(query); !costs.empty()) summary += " | " + costs;
  std::vector<std::string> warnings;
  std::ranges::transform(query.warnings, std::back_inserter(warnings), &Warning::text);
  if (old_query != nullptr) {
    const compare::Comparison comparison(*old_query, query);
    metrics = comparison.metrics();
    summary = views::headline_of(comparison);
    warnings = comparison.warnings();
  }
  const auto label_of = [&](const Query::Group& group) {
    return printable(old_query != nullptr ? group.label : identify_group(query, group));
  };
  std::vector<std::string> labels;
  std::ranges::transform(query.groups, std::back_inserter(labels), label_of);
  std::ranges::transform(warnings, warnings.begin(), printable);
  json.text("title", printable(title_of(query)));
  json.text("summary", printable(summary));
  json.texts("warnings", warnings);
  json.texts("notes", query.notes, &Warning::text);
  json.texts("filters", query.filters);
  json.attribute("hasLongest", query.has_longest() && old_query == nullptr);
  json.attribute("isDiff", old_query != nullptr);
  json.text("mainMetric", query.main_metric().name);
  json.objects("metrics", metrics, [&](const Metric& metric) {
    json.text("name", metric.name);
    json.text("unit", unit_name(metric.unit));
    json.attribute("isSampled", metric.is_sampled());
  });
  json.objects("functions", query.names, [&](const FunctionNames& names) {
    const Function& function = query.functions[&names - query.names.data()];
    json.text("name", names.brief);
    json.text("full", names.full);
    json.text("pattern", name_without_template_arguments(function));
    json.text("place", printable(function.file) +
                           (function.line != 0 ? ":" + std::to_string(function.line) : ""));
  });
  json.attributeArray("trees", [&] {
    for (const Query* side : {&query, old_query}) {
      if (side == nullptr) continue;
      for (const Query::Group& group : side->groups) {
        json.object([&] {
          json.text("thread", label_of(group));
          json.attribute("isOld", side == old_query);
          write_tree(json, group.tree->paths(), metrics);
        });
      }
    }
  });
  write_lists(json, query, options.views);
  json.attributeArray("histograms", [&] { write_histograms(json, query, options.views, labels); });
  write_sources(json, query, options);
  std::vector<std::string> label_of_thread(query.threads.size());
  for (size_t index = 0; index < labels.size(); ++index) {
    for (const uint32_t thread : query.groups[index].threads)
      label_of_thread[thread] = labels[index];
  }
  json.attributeObject("timeline", [&] { write_timeline(json, query, label_of_thread); });
  json.objects("stalls", query.stalls, [&](const Stall& stall) {
    json.text("thread", label_of_thread[stall.thread]);
    json.number("lane", stall.thread);
    json.attribute("start", stall.start_ns - query.run_start_ns());
    json.attribute("end", stall.end_ns() - query.run_start_ns());
    json.attribute("path", llvm::json::Array(functions_on(query.event_paths, stall.path)));
  });
}

}  // namespace

void write_page(const Query& query, const Query* old_query, const PageOptions& options,
                std::ostream& out) {
  std::ostringstream data;
  {
    JsonWriter json(data);
    json.object([&] { write_data(json, query, old_query, options); });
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
