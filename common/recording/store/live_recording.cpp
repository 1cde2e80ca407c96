#include "common/recording/store/live_recording.h"

#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "common/recording/shared/clock.h"
#include "common/recording/shared/directory.h"
#include "common/recording/shared/liveness.h"
#include "common/recording/shared/members.h"
#include "common/recording/shared/space.h"
#include "common/recording/store/copy.h"
#include "common/recording/store/find.h"
#include "common/recording/store/records.h"
#include "common/recording/store/snapshots.h"

namespace callcap::recording {
namespace {

namespace fs = std::filesystem;

// A change that has begun is finished, short of SIGKILL.
class Uninterrupted {
 public:
  Uninterrupted() {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &previous_);
  }
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted() { sigprocmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

size_t entries_in(const fs::path& directory) {
  std::error_code none;
  return static_cast<size_t>(std::distance(fs::directory_iterator(directory, none), {}));
}

}  // namespace

LiveRecording::LiveRecording(const std::string& target) {
  const std::optional<uint32_t> pid = as_pid(target);
  pid_ = pid.value_or(0);
  directory_ = pid ? recording_of_process(pid_) : find_recording(target);
  if (!Recording(directory_).is_live())
    throw Failure("{} has no running process; read it with `callcap report`", directory_.string());
  live_directory_ = live_directory_of(directory_);
  const OpenedControl opened = visit_recording(live_directory_.c_str());
  if (opened.error != 0) {
    throw Failure("cannot control {}: {}; if it belongs to another user, run callcap as that user",
                  directory_.string(), std::strerror(opened.error));
  }
  control_ = opened.control;
}

LiveRecording::~LiveRecording() { close_control(control_); }

bool LiveRecording::is_live() const { return has_live_member(live_directory_.c_str()); }

Membership LiveRecording::find(uint32_t task) const {
  return find_member(live_directory_.c_str(), control_->id, visible_id_of(task));
}

// Reports show a container's tasks by their own ids, so those do as well if they mean only one.
uint32_t LiveRecording::visible_id_of(uint32_t task) const {
  if (find_member(live_directory_.c_str(), control_->id, task).ids.own_pid != 0) return task;
  std::vector<uint32_t> found;
  for (const ProcessFile& file : list_process_files(live_directory_)) {
    if (!file.is_running()) continue;
    const uint32_t pid = visible_pid(file.name.pid, read_identity({file.path.c_str(), O_RDONLY}));
    if (const uint32_t tid = pid != 0 ? visible_tid(pid, task) : 0; tid != 0) found.push_back(tid);
  }
  if (found.size() > 1) {
    throw Failure(
        "{} is the id of tasks in several containers; give the one that `ps` shows here: {}", task,
        fmt::join(found, " or "));
  }
  return found.empty() ? task : found.front();
}

void LiveRecording::flip(Action action, uint32_t pid, uint32_t tid) const {
  const Uninterrupted uninterrupted;
  const RecordingHandle handle{*control_, live_directory_.c_str(), {}};
  const Change change{.action = action};
  if (tid != 0) tid = visible_id_of(tid);
  if (pid != 0) pid = visible_id_of(pid);
  Outcome outcome = Outcome::kDone;
  if (tid != 0) {
    outcome = change_thread(handle, tid, change);
  } else {
    outcome = pid != 0 ? change_process(handle, pid, change) : change_global(handle, change);
  }
  if (outcome != Outcome::kDone) {
    throw Failure(
        "{} {} is not running in this recording; `callcap ctl DIR status` lists those that are",
        tid != 0 ? "thread" : "process", tid != 0 ? tid : pid);
  }
}

bool LiveRecording::mark(int64_t marker, const std::string& comment) const {
  const Uninterrupted uninterrupted;
  if (comment.size() > kMaxCommentBytes)
    throw Failure("the comment is over {} bytes; shorten it", kMaxCommentBytes);
  format::OutsideMark mark{};
  mark.record = {sizeof mark, format::Kind::kMark};
  mark.time_ns = static_cast<int64_t>(monotonic_ns());
  mark.marker = marker;
  mark.recording_id = control_->id;
  mark.comment_offset = offsetof(format::OutsideMark, comment);
  comment.copy(mark.comment, comment.size());
  if (!take_space(*control_, sizeof mark, SpaceUse::kCounts))
    throw Failure("no mark was set: {}; {}", limit_cause(Limit::kMaxSize),
                  limit_remedy(Limit::kMaxSize));
  const sys::File file((directory_ / format::kOutsideMarksName).c_str(),
                       O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW);
  const bool has_copy = static_cast<size_t>(file.size()) < kMaxPhases * sizeof mark &&
                        copy_inside(snapshot_name_for_mark(mark.time_ns), mark.time_ns);
  if (write(file.fd(), &mark, sizeof mark) != sizeof mark)
    throw Failure("cannot write the mark: {}; free some space", std::strerror(errno));
  return has_copy;
}

fs::path LiveRecording::snapshot(const fs::path& destination) const {
  const Uninterrupted uninterrupted;
  const fs::path inside = snapshots_in(directory_);
  const auto now_ns = static_cast<int64_t>(monotonic_ns());
  if (destination.empty()) {
    const std::string name = fmt::format("snapshot-{}", entries_in(inside) + 1);
    if (copy_inside(name, now_ns)) return inside / name;
    throw Failure(
        "a snapshot would take the recording past half of its --max-size; name a directory for it");
  }
  write_snapshot(Recording(directory_), destination, now_ns);
  // So that --between finds it by its name, from any directory.
  mkdir(inside.c_str(), S_IRWXU);
  std::error_code exists_already;
  fs::create_directory_symlink(fs::absolute(destination),
                               inside / fs::canonical(destination).filename(), exists_already);
  return destination;
}

bool LiveRecording::copy_inside(const std::string& name, int64_t time_ns) const {
  const Recording recording(directory_);
  if (!take_space(*control_, size_of_snapshot(recording), SpaceUse::kExtras)) return false;
  mkdir(snapshots_in(directory_).c_str(), S_IRWXU);
  write_snapshot(recording, snapshots_in(directory_) / name, time_ns);
  return true;
}

}  // namespace callcap::recording
