#include "common/recording/store/copy.h"

#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "common/recording/format/samples.h"
#include "common/recording/shared/clock.h"
#include "common/recording/shared/directory.h"
#include "common/recording/shared/liveness.h"
#include "common/recording/shared/process_view.h"
#include "common/recording/store/archive.h"
#include "common/recording/store/find.h"
#include "common/recording/store/records.h"
#include "common/recording/store/snapshots.h"
#include "common/support/progress.h"
#include "common/support/strings.h"

namespace callcap::recording {
namespace {

namespace fs = std::filesystem;

std::unique_ptr<MappedFile> mapped(const fs::path& path) try {
  return std::make_unique<MappedFile>(path);
} catch (const Failure& failure) {
  throw Failure("{} {}", path.string(), failure.what());
}

std::unique_ptr<MappedFile> mapped_if_there(const fs::path& path) try {
  return mapped(path);
} catch (const Failure&) {
  if (fs::exists(path)) throw;
  return nullptr;
}

// No sampler will come back to a copy, so it must not say that one is still at work.
std::string copy_samples(const ProcessFile& file, ClockSource clock, Bytes original) {
  using State = format::Samples::State;
  const bool has_sampler =
      is_sampler_running(file.path.parent_path().c_str(), copy_of<format::Samples>(original).pid);
  std::string samples(original.begin(), original.end());
  auto header = copy_of<format::Samples>(samples);
  if (file.is_running()) {
    header.file = {
        .magic = format::kSamplesMagic, .version = format::kSamplesVersion, .size = sizeof header};
    header.state = State::kCopied;
    header.last_look = read_clock_pair(clock);
  } else if (has_sampler && header.file.magic != 0 && header.state == State::kSampling) {
    header.state = State::kProcessGone;
  } else {
    return samples;
  }
  return samples.replace(0, sizeof header, reinterpret_cast<const char*>(&header), sizeof header);
}

// A directory that disappears again unless it is finished.
class NewRecording {
 public:
  explicit NewRecording(fs::path directory) : directory_(std::move(directory)) {
    text::Path ignored;
    if (const int error = make_recording_directory(directory_.c_str(), "", ignored); error != 0) {
      throw Failure("cannot create {}: {}; choose another place", directory_.string(),
                    std::strerror(error));
    }
    if (!fs::is_directory(directory_) || !fs::is_empty(directory_))
      throw Failure("{} is in use; name a new or empty directory", directory_.string());
  }
  NewRecording(const NewRecording&) = delete;
  NewRecording& operator=(const NewRecording&) = delete;
  ~NewRecording() {
    std::error_code ignored;
    if (!is_finished_) fs::remove_all(directory_, ignored);
  }

  // False if its process is only just starting, or has been packed since it was listed.
  bool add_process(const ProcessFile& file) {
    if (!processes_.insert(file.path.filename()).second)
      throw Failure("{} is given twice; name each recording once", file.path.string());
    if (file.archive != nullptr) return true;
    const auto original_samples = mapped_if_there(file.samples_path());
    const auto process = mapped_if_there(file.path);
    if (process == nullptr || copy_of<format::FileHeader>(process->bytes()).magic == 0)
      return false;
    write_file(file.path.filename(), used_part_of(process->bytes()));
    if (copy_of<format::Process>(process->bytes()).phase != 0) {
      for (const fs::path& phase : file.existing_phase_paths())
        write_file(phase.filename(), mapped(phase)->bytes());
    }
    for (const fs::path& path : {file.before_window().path, file.before_window().samples_path()}) {
      if (const auto before = mapped_if_there(path)) write_file(path.filename(), before->bytes());
    }
    const std::string samples =
        copy_samples(file, copy_of<format::Process>(process->bytes()).clock,
                     original_samples != nullptr ? original_samples->bytes() : Bytes());
    if (!samples.empty()) write_file(file.samples_path().filename(), samples);
    return true;
  }

  // After the processes, so that none that is being packed is missed.
  void add_archives(const Recording& recording) {
    for (const fs::path& path : list_archives(recording.directory()))
      write_file(path.filename(), mapped(path)->bytes());
  }

  void add_marks(const Recording& recording) {
    std::ranges::copy(recording.outside_marks(), std::back_inserter(marks_));
  }

  void finish(format::Control control) {
    if (!marks_.empty()) {
      write_file(format::kOutsideMarksName,
                 {reinterpret_cast<const char*>(marks_.data()), marks_.size() * sizeof marks_[0]});
    }
    control.file = {
        .magic = format::kControlMagic, .version = format::kControlVersion, .size = sizeof control};
    control.id = control.job = random_id();
    control.mailboxes_used = 0;
    write_file(format::kControlName, {reinterpret_cast<const char*>(&control), sizeof control});
    fs::resize_file(directory_ / format::kControlName, format::kControlFileSize);
    is_finished_ = true;
  }

 private:
  void write_file(const fs::path& name, Bytes bytes) {
    const sys::File file((directory_ / name).c_str(), O_WRONLY | O_CREAT | O_EXCL);
    while (file.error() != 0 || !bytes.empty()) {
      const ssize_t count = write(file.fd(), bytes.data(), bytes.size());
      if (count < 0) {
        throw Failure("cannot write {}: {}; choose another place", (directory_ / name).string(),
                      std::strerror(file.error() != 0 ? file.error() : errno));
      }
      bytes = bytes.subspan(static_cast<size_t>(count));
    }
  }

  fs::path directory_;
  std::set<fs::path> processes_;
  std::vector<format::OutsideMark> marks_;
  bool is_finished_ = false;
};

void add_totals(const format::Control& more, format::Control& sum) {
  if (sum.level.name_state != format::Level::NameState::kNamed) sum.level = more.level;
  if (sum.first_switch == FirstSwitch::kNone) sum.first_switch = more.first_switch;
  if (sum.command.wait_status == 0 && more.command.has_ended != 0) sum.command = more.command;
  sum.reserved_bytes += more.reserved_bytes;
  sum.processes += more.processes;
  sum.processes_out_of_reach += more.processes_out_of_reach;
  sum.processes_past_max_size += more.processes_past_max_size;
  sum.processes_without_file += more.processes_without_file;
}

void copy_snapshots(const Recording& recording, const fs::path& destination) {
  std::error_code none;
  for (const fs::path& path : fs::directory_iterator(snapshots_in(recording.directory()), none)) {
    if (!is_recording(path)) continue;  // A link to one that the user has removed since.
    const Recording snapshot(path);
    mkdir(snapshots_in(destination).c_str(), S_IRWXU);
    fs::path place = snapshots_in(destination) / path.filename();
    if (fs::exists(place)) {
      place.replace_filename(
          snapshot_name_in_part(path.filename(), snapshot.files().front().name.recording_id));
    }
    write_snapshot(snapshot, place, snapshot.control().snapshot_ns);
  }
}

}  // namespace

uint64_t size_of_snapshot(const Recording& recording) {
  const auto on_disk = [](uint64_t size) {
    return (size / sys::page_size() + 1) * sys::page_size();
  };
  uint64_t size = 3 * sys::page_size();  // The directory, the control file and the marks.
  for (const fs::path& archive : list_archives(recording.directory()))
    size += on_disk(fs::file_size(archive));
  for (const ProcessFile& file : recording.files()) {
    const auto process = file.archive == nullptr ? mapped_if_there(file.path) : nullptr;
    if (process == nullptr) continue;
    size += on_disk(used_part_of(process->bytes()).size());
    std::error_code missing;
    const uint64_t samples = fs::file_size(file.samples_path(), missing);
    size += on_disk(missing ? 0 : samples);
    for (const fs::path& phase : file.existing_phase_paths()) size += on_disk(fs::file_size(phase));
  }
  return size;
}

void write_snapshot(const Recording& recording, const fs::path& destination, int64_t time_ns) {
  NewRecording copy(destination);
  format::Control control = recording.control();
  control.snapshot_ns = time_ns;
  control.processes = control.processes_without_file;
  for (const ProcessFile& file : recording.files())
    control.processes += copy.add_process(file) ? 1 : 0;
  copy.add_archives(recording);
  copy.add_marks(recording);
  copy.finish(control);
}

size_t merge_recordings(const std::vector<std::string>& directories, const fs::path& destination) {
  std::vector<Recording> parts;
  size_t processes = 0;
  for (const std::string& directory : directories) {
    const Recording& part = parts.emplace_back(directory);
    if (!part.faults().empty()) tell_user("warning: " + part.faults().front());
    if (part.is_live()) throw Failure("{} is still being recorded; wait for its end", directory);
    processes += part.files().size();
  }
  NewRecording merged(destination);
  format::Control sum{};
  Progress progress("copying processes", processes);
  for (const Recording& part : parts) {
    add_totals(part.control(), sum);
    sum.damaged_parts += part.faults().empty() ? 0 : std::max(part.control().damaged_parts, 1U);
    for (const ProcessFile& file : part.files()) {
      merged.add_process(file);
      progress.step();
    }
    merged.add_archives(part);
    merged.add_marks(part);
    copy_snapshots(part, destination);
  }
  merged.finish(sum);
  return processes;
}

}  // namespace callcap::recording
