#include <fmt/ranges.h>

#include <set>

#include "tools/model/summary.h"
#include "tools/views/views.h"

namespace callcap::views {
namespace {

// On one line.
void list_programs(const Profile& profile, Page& page) {
  if (profile.processes.size() == 1) return;
  const std::vector<Program> programs = programs_of(profile);
  const auto ranks = std::ranges::count_if(profile.processes,
                                           [](const Process& one) { return one.rank.has_value(); });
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

void print_header(const Profile& profile, Page& page) {
  page.say(summary_of(profile), Tone::kStrong);
  if (const std::string costs = describe_costs(profile); !costs.empty()) page.say(costs);
  for (const std::string& warning : profile.warnings) page.warn(warning);
  for (const std::string& note : profile.notes) page.say("note: " + note);
  list_programs(profile, page);
  print_filters(profile, page);
}

void print_filters(const Profile& profile, Page& page) {
  if (!profile.filters.empty())
    page.say(fmt::format("filters: {}", fmt::join(profile.filters, " ")));
}

}  // namespace callcap::views
