#include "common/recording/store/recording.h"

#include <sys/wait.h>

#include "common/recording/shared/live_directory.h"
#include "common/recording/shared/liveness.h"
#include "common/recording/shared/settings.h"
#include "common/recording/store/find.h"
#include "common/recording/store/records.h"
#include "common/support/process.h"
#include "common/support/units.h"

namespace callcap::recording {
namespace {

namespace fs = std::filesystem;

constexpr const char* kHowToRecord = "make one with `callcap record -- PROGRAM`";

}  // namespace

Recording::Recording(fs::path directory) : directory_(std::move(directory)) {
  const std::string shown = directory_.string();
  std::error_code error;
  const fs::directory_iterator entries(directory_, error);
  if (error) {
    throw Failure("cannot open {}: {}; name a recording's directory, or {}", shown, error.message(),
                  kHowToRecord);
  }
  if (entries == fs::directory_iterator()) {
    throw Failure("{} is empty, so it holds no recording; {}", shown, kHowToRecord);
  }
  // A crash leaves that to whoever comes next.
  if (const fs::path live = live_directory_of(directory_); live != directory_)
    retire_live_directory(directory_.c_str(), live.c_str());
  // The control file first: a process is counted there before it makes its file.
  read_control();
  files_ = list_processes(directory_, &faults_);
  if (control_.live_directories != 0) {
    note_fault(directory_,
               "lacks the processes that are still in /dev/shm of another machine or container, or "
               "were at a restart");
  }
  if (control_.damaged_parts != 0)
    note_fault(directory_, fmt::format("was merged from {}",
                                       counted(control_.damaged_parts, "damaged recording")));
  const uint64_t unrecorded =
      uint64_t{control_.processes_without_file} + control_.processes_past_max_size;
  const uint64_t accounted_for = files_.size() + control_.processes_without_file;
  if (files_.empty() && control_.file.magic == 0) {
    throw Failure(
        "{} is not a callcap recording; name the directory that a run wrote, such as one "
        "under ./{}",
        shown, kDefaultParentDirectory);
  }
  if (control_.processes > accounted_for && !is_live()) {
    note_fault(directory_, fmt::format("lacks the {} file of {}", format::kProcessSuffix,
                                       counted(control_.processes - accounted_for, "process")));
  }
  if (!files_.empty()) return;
  if (!faults_.empty())
    throw Failure("{}; copy the whole directory, or record again", faults_.front());
  if (unrecorded != 0) {
    throw Failure(
        "no process could write its file in {}; free some space, raise `ulimit -f` or "
        "record elsewhere",
        shown);
  }
  if (is_live())
    throw Failure("no process has begun to record in {} yet; try again in a moment", shown);
  throw Failure("{} holds no calls, because {}", shown, why_nothing_was_recorded(control_.command));
}

void Recording::read_control() {
  const fs::path live = live_directory_of(directory_);
  const fs::path path = (is_recording(live) ? live : directory_) / format::kControlName;
  try {
    const MappedFile file(path);
    const auto control = read_header<format::Control>(file.bytes(), format::kControlMagic);
    if (!control) throw Failure("is empty");
    control_ = *control;
  } catch (const Failure& failure) {
    note_fault(path, failure.what());
  }
}

bool Recording::is_live() const {
  return control_.snapshot_ns == 0 && has_live_member(live_directory_of(directory_).c_str());
}

bool Recording::has_live_sampler(uint32_t sampler_pid) const {
  return is_sampler_running(live_directory_of(directory_).c_str(), sampler_pid);
}

std::vector<format::OutsideMark> Recording::outside_marks() const {
  std::vector<format::OutsideMark> marks;
  const fs::path path = directory_ / format::kOutsideMarksName;
  if (!fs::is_regular_file(path)) return marks;
  for_each_record(MappedFile(path).bytes(), 0, [&](const RecordView& record, uint64_t /*offset*/) {
    auto& mark = marks.emplace_back(copy_of<format::OutsideMark>(record.bytes));
    if (mark.recording_id == 0) mark.recording_id = files_.front().name.recording_id;
  });
  return marks;
}

std::optional<ProcessFile> Recording::find_again(const ProcessFile& file) {
  const auto find = [&]() -> std::optional<ProcessFile> {
    const auto found = std::ranges::find_if(listed_again_, [&](const ProcessFile& other) {
      return other.name.serial == file.name.serial &&
             other.path.filename() == file.path.filename() &&
             (other.archive != nullptr || (other.path != file.path && fs::exists(other.path)));
    });
    return found != listed_again_.end() ? std::optional(*found) : std::nullopt;
  };
  if (!find()) listed_again_ = list_processes(directory_);
  return find();
}

void Recording::note_fault(const fs::path& file, std::string_view cause) {
  faults_.push_back(fmt::format("{} {}", file.string(), cause));
}

std::string why_nothing_was_recorded(const format::Command& command) {
  const auto status = static_cast<int>(command.wait_status);
  if (command.hooks == format::Command::Hooks::kNotCalledInWindow)
    return "the program called no function with hooks in that time; record again while it is busy";
  if (WIFSIGNALED(status) || command.hooks == format::Command::Hooks::kSome) {
    return fmt::format(
        "the program ended ({}) before it reached a callcap hook; check that it starts without "
        "`callcap record`",
        describe_wait_status(status));
  }
  return fmt::format(
      "the program has no callcap hooks; rebuild it with `callcap cc` or `callcap c++`, or if it "
      "only starts the real one, have it pass on {} in the environment",
      kOutputVariable);
}

}  // namespace callcap::recording
