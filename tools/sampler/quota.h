// How much processor time the control groups of a process allow it.
#pragma once

#include <filesystem>

namespace callcap::sampler {

// In processors; infinite if there is no limit. `groups` lists them as /proc/PID/cgroup does, and
// `mount` is where their directories are.
double processor_quota(const std::filesystem::path& groups, const std::filesystem::path& mount);

}  // namespace callcap::sampler
