#include "common/recording/store/run.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/base/atomics.h"
#include "common/recording/shared/live_directory.h"
#include "common/recording/shared/liveness.h"
#include "common/support/failure.h"

namespace callcap::recording {
namespace {

namespace fs = std::filesystem;

void refuse_foreign_directory(const fs::path& directory) {
  // In this order, because another rank of the same job may be making the control file just now.
  std::error_code error;
  const bool is_empty = fs::is_empty(directory, error);
  if (!is_empty && !error && !fs::exists(directory / format::kControlName, error)) {
    throw Failure("{} holds other files; give -o a new or empty directory", directory.string());
  }
}

}  // namespace

Run::Run(const char* requested, const std::string& program, uint64_t max_size) {
  text::Path path;
  opened_.error = make_recording_directory(requested, program.c_str(), path);
  directory_ = path.c_str();
  if (opened_.error != 0) return;
  refuse_foreign_directory(directory_);
  text::Path live;
  opened_ = join_recording(path.c_str(), find_launch(environ), max_size, live);
  live_directory_ = live.c_str();
  if (opened_.holds_finished_run && live_directory_ != directory_)
    leave_live_directory(path.c_str(), live.c_str(), control(), 0);
  if (opened_.error == EPROTO || opened_.holds_finished_run) {
    throw Failure("{} holds an earlier recording; remove it, or give -o another directory",
                  path.c_str());
  }
  // A helper that is forked from here would count as a member.
  if (opened_.error == 0) madvise(opened_.control, format::kControlFileSize, MADV_DONTFORK);
  hold_lock(lock_.emplace((directory_ / format::kControlName).c_str(), O_RDONLY), kMemberLock);
}

bool Run::still_exists() const {
  std::error_code error;
  return fs::exists(directory_ / format::kControlName, error);
}

void Run::note_end(const format::Command& command) const {
  format::Command& known = control().command;
  replace(known.wait_status, 0, command.wait_status);
  store(known.hooks, command.hooks);
  store(known.has_ended, command.has_ended);
  if (live_directory_ == directory_) return;
  std::error_code ignored;
  if (struct stat home{}; fstat(lock_->fd(), &home) == 0 && home.st_nlink == 0)
    fs::remove_all(live_directory_, ignored);
  leave_live_directory(directory_.c_str(), live_directory_.c_str(), control(), 0);
}

}  // namespace callcap::recording
