#include <fmt/format.h>

#include <set>

#include "tools/model/summary.h"
#include "tools/views/views.h"

namespace callcap::views {
namespace {

constexpr size_t kMostProcessNames = 8;

void list_named_processes(const Profile& profile, Page& page) {
  std::set<std::pair<std::optional<uint32_t>, std::string>> named;
  for (const Process& process : profile.processes) {
    if (process.rank || !process.name.empty()) named.emplace(process.rank, process.label());
  }
  std::vector<std::string> names;
  names.reserve(named.size());
  for (const auto& [rank, label] : named) names.push_back(label);
  if (profile.processes.size() == 1 || names.empty()) return;
  if (names.size() > kMostProcessNames) {
    const size_t more = names.size() - kMostProcessNames;
    names.resize(kMostProcessNames);
    names.push_back(fmt::format("and {} more", format_count(more)));
  }
  page.say(fmt::format("processes: {}; compare them with --view ranks", fmt::join(names, ", ")));
}

}  // namespace

void print_header(const Profile& profile, Page& page) {
  page.say(summary_of(profile), Tone::kStrong);
  for (const std::string& warning : profile.warnings) page.warn(warning);
  for (const std::string& note : profile.notes) page.say("note: " + note);
  list_named_processes(profile, page);
  print_filters(profile, page);
}

void print_filters(const Profile& profile, Page& page) {
  if (!profile.filters.empty())
    page.say(fmt::format("filters: {}", fmt::join(profile.filters, " ")));
}

}  // namespace callcap::views
