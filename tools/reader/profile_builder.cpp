#include "reader/profile_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace callcap::reader {
namespace {

constexpr size_t kMostNamesInLabel = 6;

// Names that differ only in a number at their end become "worker-*".
std::string label_of(const ThreadGroup& group, const Profile& profile) {
  std::map<std::string, std::set<std::string>> by_stem;
  for (const uint32_t thread : group.threads) {
    const std::string& name = profile.threads[thread].name;
    by_stem[name.substr(0, name.find_last_not_of("0123456789") + 1)].insert(name);
  }
  std::vector<std::string> names;
  names.reserve(by_stem.size());
  for (const auto& [stem, alike] : by_stem) {
    names.push_back(alike.size() == 1 ? *alike.begin() : stem + "*");
  }
  if (names.size() > kMostNamesInLabel) {
    names.resize(kMostNamesInLabel);
    names.back() = "...";
  }
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace

void ProfileBuilder::add(ProcessProfile process) {
  const auto first_thread = static_cast<uint32_t>(profile_.threads.size());
  for (size_t index = 0; index < process.threads.size(); ++index) {
    Thread& thread = process.threads[index];
    thread.process = static_cast<uint32_t>(profile_.processes.size());
    if (thread.first_function) {
      const uint64_t key = grouping_ == Grouping::kAllInOne ? 0 : *thread.first_function;
      const auto [entry, is_new] = group_indexes_.try_emplace(key, profile_.groups.size());
      if (is_new) {
        profile_.groups.push_back(
            {.label = "", .threads = {}, .tree = std::move(process.trees[index])});
      } else {
        profile_.groups[entry->second].tree.add(process.trees[index]);
      }
      profile_.groups[entry->second].threads.push_back(
          static_cast<uint32_t>(profile_.threads.size()));
    }
    profile_.threads.push_back(std::move(thread));
  }
  for (Mark& mark : process.marks) {
    mark.thread += first_thread;
    profile_.marks.push_back(std::move(mark));
  }
  profile_.processes.push_back(std::move(process.process));
}

Profile ProfileBuilder::finish() && {
  profile_.names = name_functions(profile_.functions);
  for (ThreadGroup& group : profile_.groups) group.label = label_of(group, profile_);
  std::ranges::sort(profile_.groups, {}, [&](const ThreadGroup& group) {
    std::pair<uint64_t, uint64_t> work;
    for (const uint32_t thread : group.threads) {
      work.first += profile_.threads[thread].total_ns;
      work.second += profile_.threads[thread].calls;
    }
    return std::tuple(~work.first, ~work.second, group.label);
  });
  std::ranges::stable_sort(profile_.marks, {}, &Mark::time_ns);
  return std::move(profile_);
}

}  // namespace callcap::reader
