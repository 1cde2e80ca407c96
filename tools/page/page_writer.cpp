// page/model.js describes the data.
#include "tools/page/page_writer.h"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>
#include "support/strings.h"
#include "tools/exports/json_writer.h"
#include "tools/model/summary.h"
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

constexpr size_t kMostPaths = 100'000;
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
  json.attributeArray("flags", [&] {
    column([](const Path& path) {
      return (path.values.self_sampled ? 1 : 0) + (path.values.total_sampled ? 2 : 0) +
             (path.values.recursive ? 4 : 0) + (path.values.is_library ? 8 : 0);
    });
  });
  json.attributeArray("self", [&] {
    for (const Metric& metric : metrics) {
      json.array([&] { column([&](const Path& path) { return metric.self(path.values); }); });
    }
  });
}

// The views that are plain lists go into the page as the text report has them.
void write_lists(JsonWriter& json, const Profile& profile) {
  views::Options options;
  options.pruning.limit = kMostListRows;
  json.objects("lists", views::list_views_for(profile), [&](const views::ListView& view) {
    views::CapturedText captured;
    views::Page page(captured);
    view.print({profile, options, page});
    json.text("name", view.name);
    json.texts("prose", captured.prose);
    json.objects("tables", captured.tables, [&](const views::CapturedText::Table& table) {
      json.texts("titles", table.titles);
      json.attribute("numeric", llvm::json::Array(table.numeric));
      json.attributeArray("rows", [&] {
        for (const auto& row : table.rows) json.value(llvm::json::Array(row));
      });
    });
  });
}

void write_data(JsonWriter& json, const Profile& profile, const Profile* old_profile) {
  std::vector<Metric> metrics = profile.metrics();
  std::vector<Metric> old_metrics;
  std::string summary = summary_of(profile);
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
  json.objects("metrics", metrics, [&](const Metric& metric) {
    json.text("name", metric.name);
    json.text("unit", unit_name(metric.unit));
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
  write_lists(json, profile);
}

}  // namespace

void prune_for_page(const PruningOptions& pruning, Profile& profile) {
  prune(pruning, "", profile);
  size_t paths = 0;
  for (const ThreadGroup& group : profile.groups) paths += group.tree.size() - 1;
  if (paths <= kMostPaths) return;
  keep_largest_paths(SortKey::named(pruning.sort, profile, SortKey::Scope::kTotal),
                     {.paths = kMostPaths}, profile);
  profile.warnings.push_back(
      fmt::format("the page is pruned to the {} largest of {}; the others' time is in their "
                  "callers', and their calls are left out; narrow it with --focus or --thread",
                  format_count(kMostPaths), counted(paths, "path")));
}

void write_page(const Profile& profile, const Profile* old_profile, std::ostream& out) {
  std::ostringstream data;
  {
    JsonWriter json(data);
    json.object([&] { write_data(json, profile, old_profile); });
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
