#include "tools/sampler/task_files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstring>

namespace callcap::sampler {
namespace {

constexpr int kHighestKeptDescriptor = 200;

}  // namespace

TaskFiles::TaskFiles(uint32_t pid, uint32_t tid) : pid_(pid), tid_(tid), stat_(open("stat")) {
  if (stat_->fd() > kHighestKeptDescriptor) stat_.reset();
}

std::unique_ptr<sys::File> TaskFiles::open(const char* name) const {
  return std::make_unique<sys::File>(fmt::format("/proc/{}/task/{}/{}", pid_, tid_, name).c_str(),
                                     O_RDONLY);
}

bool TaskFiles::is_blocked() const {
  char text[64] = {};
  if (pread(stat_ ? stat_->fd() : open("stat")->fd(), text, sizeof text - 1, 0) <= 0) return false;
  const char* name_end = std::strrchr(text, ')');
  return name_end != nullptr && name_end[1] == ' ' && std::strchr("SDTt", name_end[2]) != nullptr;
}

std::optional<uint64_t> TaskFiles::queued_ns() const {
  char text[80] = {};
  open("schedstat")->read(text, sizeof text - 1);
  uint64_t queued = 0;
  return std::sscanf(text, "%*u %" SCNu64, &queued) == 1 ? std::optional(queued) : std::nullopt;
}

}  // namespace callcap::sampler
