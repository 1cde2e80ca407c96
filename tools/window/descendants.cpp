#include "tools/window/descendants.h"

#include <cstdlib>
#include <set>

#include "common/recording/shared/file_names.h"
#include "common/recording/shared/tasks.h"

namespace callcap::window {

bool Descendants::includes(uint32_t pid) {
  if (pid == 0 || pid == sys::pid()) return false;
  const auto [entry, is_new] = known_.try_emplace(pid, false);
  if (is_new) entry->second = includes(parent_of(pid));
  return entry->second;
}

std::vector<uint32_t> Descendants::list() {
  std::set<uint32_t> present;
  std::vector<uint32_t> members;
  DirectoryReader processes("/proc");
  while (const char* name = processes.next()) {
    const auto pid = static_cast<uint32_t>(std::atoi(name));
    present.insert(pid);
    if (includes(pid) && live_thread_of(pid) != 0) members.push_back(pid);
  }
  // Pids come back.
  std::erase_if(known_, [&](const auto& entry) { return !present.contains(entry.first); });
  return members;
}

}  // namespace callcap::window
