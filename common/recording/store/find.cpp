#include "common/recording/store/find.h"

#include <algorithm>
#include <fstream>

#include "common/recording/shared/file_names.h"
#include "common/recording/shared/live_directory.h"
#include "common/recording/shared/settings.h"
#include "common/recording/shared/tasks.h"
#include "common/support/failure.h"

namespace callcap::recording {

namespace fs = std::filesystem;

namespace {

// The directory itself, unless it is the live directory of a recording that can be seen from here.
fs::path home_of(const fs::path& directory) {
  std::string home;
  std::getline(std::ifstream(directory / kHomeName), home, '\0');
  return !home.empty() && live_directory_of(home) == directory ? fs::path(home) : directory;
}

}  // namespace

fs::path live_directory_of(const fs::path& recording) {
  text::Path live;
  return find_live_directory(recording.c_str(), live) ? live.c_str() : recording;
}

bool is_recording(const fs::path& directory) {
  uint64_t magic = 0;
  sys::File((directory / format::kControlName).c_str(), O_RDONLY | O_NONBLOCK)
      .read(&magic, sizeof magic);
  return magic == format::kControlMagic;
}

bool is_summary(const fs::path& file) {
  const std::string stem = file.stem();
  return file.extension() == format::kSummarySuffix && stem.size() == 33 && stem.find('-') == 16 &&
         stem.find_first_not_of("0123456789abcdef-") == std::string::npos;
}

bool is_closed_to_us(const fs::path& directory) {
  return sys::File((directory / format::kControlName).c_str(), O_RDONLY | O_NONBLOCK).error() ==
         EACCES;
}

std::vector<fs::path> recordings_in(const fs::path& parent) {
  std::vector<std::pair<fs::file_time_type, fs::path>> dated;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent, error)) {
    if (entry.is_symlink(error) || (!is_recording(entry) && !is_closed_to_us(entry))) continue;
    dated.emplace_back(entry.last_write_time(error), entry.path());
  }
  std::ranges::sort(dated, std::greater());
  std::vector<fs::path> paths;
  paths.reserve(dated.size());
  for (auto& [time, path] : dated) paths.push_back(std::move(path));
  return paths;
}

fs::path find_recording(const std::string& requested) {
  if (!requested.empty()) return requested;
  const std::vector<fs::path> recordings = recordings_in(kDefaultParentDirectory);
  if (recordings.empty()) {
    throw Failure(
        "there is no recording under ./{}; name a recording's directory, or make one with `callcap "
        "record -- PROGRAM`",
        kDefaultParentDirectory);
  }
  if (is_closed_to_us(recordings.front())) {
    throw Failure(
        "the newest recording, {}, belongs to another user; run callcap as that user, or name an "
        "older one",
        recordings.front().string());
  }
  return recordings.front();
}

std::optional<ProcessFile> file_of_process(uint32_t pid) {
  const uint32_t thread = live_thread_of(pid);
  std::ifstream maps(fmt::format("/proc/{}/maps", thread));
  std::optional<ProcessFile> newest;
  for (std::string line; std::getline(maps, line);) {
    ProcessFileName name;
    if (line.find(" rw-") == std::string::npos || !name.parse(line.c_str() + line.rfind('/') + 1) ||
        (newest && newest->name.serial >= name.serial))
      continue;
    // In a container the path is the container's own.
    const fs::path file = line.substr(line.find('/'));
    const fs::path through_its_root = fmt::format("/proc/{}/root{}", thread, file.string());
    std::error_code error;
    newest = {
        fs::exists(file, error) || !fs::exists(through_its_root, error) ? file : through_its_root,
        name};
  }
  return newest;
}

fs::path recording_of_process(uint32_t pid) {
  const uint32_t thread = live_thread_of(pid);
  if (thread == 0) {
    throw Failure(
        "process {} has exited, or never was; name its recording's directory to read that", pid);
  }
  if (std::ifstream(fmt::format("/proc/{}/maps", thread)).peek() == EOF) {
    throw Failure(
        "process {0} belongs to another user, or hides its memory; as its owner, name its "
        "recording's directory and give --process {0}",
        pid);
  }
  if (const auto file = file_of_process(pid)) return home_of(file->path.parent_path());
  throw Failure(
      "process {0} records nothing: it has no callcap hooks, runs in mode never, or is in standby; "
      "rebuild it with `callcap cc`, or use `callcap record -p {0}`",
      pid);
}

std::optional<uint32_t> as_pid(const std::string& target) {
  const bool is_pid = !target.empty() && target.size() < 10 &&
                      target.find_first_not_of("0123456789") == std::string::npos &&
                      !is_recording(target);
  return is_pid ? std::optional<uint32_t>(std::stoul(target)) : std::nullopt;
}

}  // namespace callcap::recording
