#include "tools/page/source_data.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/support/strings.h"
#include "tools/queries/annotation.h"

namespace callcap::html {
namespace {

constexpr size_t kMostSourceFunctions = 1000;
constexpr uint32_t kLongestGap = 10;
// Without line counts or samples, nothing tells where a function ends.
constexpr uint32_t kLinesOfBeginning = 25;

FunctionSet heaviest_functions(const Query& query) {
  auto ranked = ranked_functions(
      query.tree(), {query.has(Metric::kWork) ? Metric(Metric::kWork) : query.main_metric()});
  std::erase_if(ranked, [](const FunctionTotal* one) { return one->values.is_library; });
  FunctionSet chosen(query.functions.size());
  for (const FunctionTotal* total : ranked | std::views::take(kMostSourceFunctions))
    chosen[total->function] = true;
  return chosen;
}

void write_line(exports::JsonWriter& json, uint32_t number, const AnnotatedLine* line,
                const SourceFile& source, bool has_counts = false) {
  json.object([&] {
    json.number("number", number);
    json.text("text", printable(source.line(number)));
    if (line == nullptr) return;
    if (has_counts) {
      json.attribute("count", line->count);
      json.attribute("work", line->work);
      json.real("totalWork", std::round(line->total_work()));
    }
    if (line->total_cpu_ns() != 0) {
      json.real("cpu", std::round(line->cpu.ns));
      json.real("totalCpu", std::round(line->total_cpu_ns()));
      json.attribute("unsure", line->cpu.is_unsure());
    }
    json.attributeArray("calls", [&] {
      for (const auto& [name, call] : line->calls) {
        const std::string times = fmt::format(" {}{}", call.is_exact ? "" : "about ",
                                              counted(std::llround(call.calls), "time"));
        const std::string cpu = fmt::format(" for {}{}", call.cpu.is_unsure() ? "about " : "",
                                            format_time(call.cpu.ns));
        json.text(fmt::format("{} {}{}{}", name == "[kernel]" ? "in" : "calls", name,
                              call.calls != 0 || call.cpu.ns == 0 ? times : "",
                              call.cpu.ns != 0 ? cpu : ""));
      }
    });
  });
}

void write_lines(exports::JsonWriter& json, const AnnotatedFile& file, const SourceFile& source,
                 bool has_counts) {
  uint32_t previous = 0;
  for (const auto& [number, line] : file.lines) {
    const bool fills_gap =
        previous != 0 && number - previous <= kLongestGap && !source.lines.empty();
    while (fills_gap && ++previous < number) write_line(json, previous, nullptr, source);
    write_line(json, number, &line, source, has_counts);
    previous = number;
  }
}

}  // namespace

void write_sources(exports::JsonWriter& json, const Query& query, const PageOptions& options) {
  const FunctionSet chosen = heaviest_functions(query);
  std::map<FunctionIndex, Annotation> annotations = annotate(query, chosen, false);
  std::map<std::pair<std::string, std::optional<std::string>>, SourceFile> files;
  const auto write_file = [&](FunctionIndex function, const std::string& path,
                              const std::optional<std::string>& md5, auto write_rows) {
    const auto [entry, is_new] = files.try_emplace({path, md5});
    if (is_new && options.with_source) entry->second = options.views.sources.read(path, md5);
    const SourceFile& source = entry->second;
    json.object([&] {
      json.number("fn", function);
      json.text("path", printable(path));
      json.text("fault", printable(source.fault));
      json.attributeArray("lines", [&] { write_rows(source); });
    });
  };
  json.attribute("hasSourceText", options.with_source);
  json.attributeArray("sources", [&] {
    for (FunctionIndex index = 0; index < chosen.size(); ++index) {
      if (!chosen[index]) continue;
      for (const auto& entry : annotations[index])
        write_file(index, entry.first, entry.second.md5, [&](const SourceFile& source) {
          write_lines(json, entry.second, source, query.tree().function(index).values.has_work);
        });
      const Function& function = query.functions[index];
      if (!annotations[index].empty() || !options.with_source || function.line == 0) continue;
      write_file(index, function.file, std::nullopt, [&](const SourceFile& source) {
        for (uint32_t number = function.line;
             number < function.line + kLinesOfBeginning && number <= source.lines.size();
             ++number) {
          write_line(json, number, nullptr, source);
          if (source.line(number).starts_with('}')) break;
        }
      });
    }
  });
}

}  // namespace callcap::html
