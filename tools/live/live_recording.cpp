#include "live/live_recording.h"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "common/clock.h"
#include "common/directory.h"
#include "reader/copy.h"
#include "reader/interval.h"
#include "reader/records.h"

namespace callcap::live {
namespace {

namespace fs = std::filesystem;

fs::path directory_of(uint32_t pid) {
  if (!is_live_task(pid))
    throw Failure(
        "process {} has exited, or never was; name its recording's directory to read that", pid);
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  if (maps.peek() == EOF)
    throw Failure("process {} belongs to another user; run callcap as that user", pid);
  for (std::string line; std::getline(maps, line);) {
    ProcessFileName name;
    if (line.find(" rw-s ") != std::string::npos && name.parse(line.c_str() + line.rfind('/') + 1))
      return fs::path(line.substr(line.find('/'))).parent_path();
  }
  throw Failure(
      "process {} records nothing: it has no callcap hooks, or runs in mode never; rebuild it with "
      "`callcap cc`",
      pid);
}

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
  const bool is_pid = !target.empty() && target.size() < 10 &&
                      target.find_first_not_of("0123456789") == std::string::npos &&
                      !reader::is_recording(target);
  pid_ = is_pid ? std::stoul(target) : 0;
  directory_ = is_pid ? directory_of(pid_) : reader::find_recording(target);
  const reader::Recording checked(directory_);
  if (checked.control().snapshot_ns != 0 || !has_live_member(directory_.c_str()))
    throw Failure("{} has no running process; read it with `callcap report`", directory_.string());
  const OpenedControl opened = open_control(directory_.c_str(), 0, 0);
  if (opened.error != 0) {
    throw Failure("cannot control {}: {}; if it belongs to another user, run callcap as that user",
                  directory_.string(), std::strerror(opened.error));
  }
  control_ = opened.control;
}

LiveRecording::~LiveRecording() { close_control(control_); }

void LiveRecording::flip(Action action, uint32_t pid, uint32_t tid) const {
  const Uninterrupted uninterrupted;
  const RecordingHandle handle{*control_, directory_.c_str(), {}};
  const Change change{.action = action};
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

void LiveRecording::mark(int64_t marker, const std::string& comment) const {
  const Uninterrupted uninterrupted;
  struct {
    format::Mark mark;
    char comment[format::kMaxCommentBytes + 1];
  } entry{};
  if (comment.size() > format::kMaxCommentBytes)
    throw Failure("the comment is over {} bytes; shorten it", format::kMaxCommentBytes);
  entry.mark.record = {sizeof entry, format::Kind::kMark};
  entry.mark.time_ns = static_cast<int64_t>(monotonic_ns());
  entry.mark.marker = marker;
  entry.mark.comment_offset = sizeof entry.mark;
  comment.copy(entry.comment, comment.size());
  const sys::File file((directory_ / reader::kOutsideMarksFile).c_str(),
                       O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW);
  if (static_cast<size_t>(file.size()) < format::kMaxPhases * sizeof entry) {
    copy_to(directory_ / reader::kSnapshotsDirectory / fmt::format("mark-{}", entry.mark.time_ns),
            entry.mark.time_ns);
  }
  if (write(file.fd(), &entry, sizeof entry) != sizeof entry)
    throw Failure("cannot write the mark: {}; free some space", std::strerror(errno));
}

fs::path LiveRecording::snapshot(fs::path destination) const {
  const Uninterrupted uninterrupted;
  const fs::path inside = directory_ / reader::kSnapshotsDirectory;
  if (destination.empty())
    destination = inside / fmt::format("snapshot-{}", entries_in(inside) + 1);
  copy_to(destination, static_cast<int64_t>(monotonic_ns()));
  // So that --between finds it by its name, from any directory.
  std::error_code exists_already;
  fs::create_directory_symlink(fs::absolute(destination),
                               inside / fs::canonical(destination).filename(), exists_already);
  return destination;
}

void LiveRecording::copy_to(const fs::path& destination, int64_t time_ns) const {
  mkdir((directory_ / reader::kSnapshotsDirectory).c_str(), S_IRWXU);
  reader::NewRecording copy(destination);
  format::Control control = *control_;
  control.snapshot_ns = time_ns;
  control.processes = control.processes_without_file;
  for (const reader::ProcessFile& file : reader::list_process_files(directory_)) {
    if (MappedProcess(file.path.c_str(), MappedProcess::Access::kRead).header() == nullptr)
      continue;
    copy.add_process(file);
    ++control.processes;
  }
  copy.finish(control);
}

}  // namespace callcap::live
