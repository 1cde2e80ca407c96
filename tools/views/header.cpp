#include <fmt/ranges.h>

#include <set>

#include "tools/model/headline.h"
#include "tools/views/views.h"

namespace callcap::views {
namespace {

// On one line.
void list_programs(const Query& query, Page& page) {
  if (query.processes.size() == 1) return;
  const std::vector<Program> programs = programs_of(query);
  const auto ranks = std::ranges::count_if(
      query.processes, [](const Process& one) { return one.rank && !one.is_left_out; });
  if (ranks > 1)
    page.say(fmt::format("{} ranks; compare them with --view ranks", format_count(ranks)));
  if (programs.size() == 1) return;
  double whole = 0;
  for (const Program& program : programs) whole += static_cast<double>(program.weight);
  constexpr size_t kRoomForRest = 14;
  std::string text;
  for (size_t index = 0; index < programs.size(); ++index) {
    const Program& program = programs[index];
    const std::string item = fmt::format(
        "{} {}%{}", program.name, format_percent(static_cast<double>(program.weight), whole),
        program.processes > 1 ? " in " + counted(program.processes, "process") : "");
    if (index > 0 && text.size() + item.size() + kRoomForRest > page.width()) {
      text += fmt::format(", {} more", programs.size() - index);
      break;
    }
    text += (index == 0 ? "programs: " : ", ") + item;
  }
  page.say(text);
}

}  // namespace

void print_header(const Query& query, Page& page) {
  page.say(headline_of(query), Tone::kStrong);
  if (const std::string costs = describe_costs(query); !costs.empty()) page.say(costs);
  for (const Warning& warning : query.warnings) page.warn(warning.text);
  for (const Warning& note : query.notes) page.say("note: " + note.text);
  list_programs(query, page);
  print_filters(query, page);
}

void print_filters(const Query& query, Page& page) {
  if (!query.filters.empty()) page.say(fmt::format("filters: {}", fmt::join(query.filters, " ")));
}

}  // namespace callcap::views
