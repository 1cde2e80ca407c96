#include "tools/sampler/quota.h"

#include <cmath>
#include <fstream>

namespace callcap::sampler {
namespace {

namespace fs = std::filesystem;

// Version 2 has both numbers in one file. No limit reads "max" there, and -1 in version 1.
double quota_in(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : INFINITY;
}

}  // namespace

// A line reads "0::/a/b", or "4:cpu,cpuacct:/a/b" in version 1. Any group above may set a limit.
double processor_quota(const fs::path& groups, const fs::path& mount) {
  double least = INFINITY;
  std::ifstream list(groups);
  for (std::string number, controllers, name; std::getline(list, number, ':') &&
                                              std::getline(list, controllers, ':') &&
                                              std::getline(list, name);) {
    fs::path group = mount / controllers;
    least = std::min(least, quota_in(group));
    for (const fs::path& step : fs::path(name).relative_path())
      least = std::min(least, quota_in(group /= step));
  }
  return least;
}

}  // namespace callcap::sampler
