#include "tools/sampler/task_files.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstring>

namespace callcap::sampler {
namespace {

constexpr rlim_t kMostDescriptors = 16384;
int highest_kept_descriptor = 0;

}  // namespace

void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::min(limit.rlim_max, kMostDescriptors);
  if (setrlimit(RLIMIT_NOFILE, &limit) == 0)
    highest_kept_descriptor = static_cast<int>(limit.rlim_cur / 2);
}

bool may_keep_descriptor(int fd) { return fd <= highest_kept_descriptor; }

TaskFiles::TaskFiles(uint32_t pid, uint32_t tid)
    : pid_(pid), tid_(tid), stat_(open("stat")), schedstat_(open("schedstat")) {
  for (File* file : {&stat_, &schedstat_}) {
    if (!may_keep_descriptor((*file)->fd())) file->reset();
  }
}

TaskFiles::File TaskFiles::open(const char* name) const {
  return std::make_unique<sys::File>(fmt::format("/proc/{}/task/{}/{}", pid_, tid_, name).c_str(),
                                     O_RDONLY);
}

bool TaskFiles::read(const File& kept, const char* name, std::span<char> text) const {
  return pread(kept ? kept->fd() : open(name)->fd(), text.data(), text.size() - 1, 0) > 0;
}

std::optional<TaskFiles::Status> TaskFiles::status() const {
  static const uint64_t kNsPerTick = 1'000'000'000 / sysconf(_SC_CLK_TCK);
  char text[320] = {};
  const char* name_end = read(stat_, "stat", text) ? std::strrchr(text, ')') : nullptr;
  char state = 0;
  uint64_t user_ticks = 0;
  uint64_t system_ticks = 0;
  if (name_end == nullptr ||
      std::sscanf(name_end, ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64 " %" SCNu64,
                  &state, &user_ticks, &system_ticks) != 3)
    return std::nullopt;
  return Status{state != 'R', (user_ticks + system_ticks) * kNsPerTick, system_ticks * kNsPerTick};
}

std::optional<TaskFiles::Times> TaskFiles::times() const {
  char text[80] = {};
  Times times;
  const bool is_read =
      read(schedstat_, "schedstat", text) &&
      std::sscanf(text, "%" SCNu64 " %" SCNu64, &times.cpu_ns, &times.queued_ns) == 2;
  return is_read ? std::optional(times) : std::nullopt;
}

}  // namespace callcap::sampler
