#include <fmt/format.h>

#include <set>

#include "model/summary.h"
#include "views/views.h"

namespace callcap::views {
namespace {

constexpr size_t kMostProcessNames = 8;

void list_named_processes(const Profile& profile, Page& page) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const Process& process : profile.processes) {
    if (!process.name.empty() && seen.insert(process.name).second) names.push_back(process.name);
  }
  if (profile.processes.size() == 1 || names.empty()) return;
  if (names.size() > kMostProcessNames) {
    const size_t more = names.size() - kMostProcessNames;
    names.resize(kMostProcessNames);
    names.push_back(fmt::format("and {} more", format_count(more)));
  }
  page.say(fmt::format("processes: {}", fmt::join(names, ", ")));
}

}  // namespace

void print_header(const Profile& profile, Page& page) {
  page.say(summary_of(profile), Tone::kStrong);
  for (const std::string& warning : profile.warnings) page.warn(warning);
  for (const std::string& note : profile.notes) page.say("note: " + note);
  list_named_processes(profile, page);
  if (!profile.filters.empty())
    page.say(fmt::format("filters: {}", fmt::join(profile.filters, " ")));
}

}  // namespace callcap::views
