#include "reader/recording.h"

#include "common/settings.h"
#include "reader/records.h"
#include "reader/seal.h"
#include "support/progress.h"
#include "support/units.h"

namespace callcap::reader {
namespace {

namespace fs = std::filesystem;

constexpr const char* kHowToRecord = "make one with `callcap record -- PROGRAM`";

bool is_being_set_up(const ProcessFile& file) { return is_live_task(file.name.pid); }

}  // namespace

bool is_recording(const fs::path& directory) {
  uint64_t magic = 0;
  sys::File((directory / format::kControlName).c_str(), O_RDONLY | O_NONBLOCK)
      .read(&magic, sizeof magic);
  return magic == format::kControlMagic;
}

std::vector<fs::path> recordings_in(const fs::path& parent) {
  std::vector<std::pair<fs::file_time_type, fs::path>> dated;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent, error)) {
    if (entry.is_symlink(error) || !is_recording(entry)) continue;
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
    throw Failure("there is no recording under ./{}; name a recording's directory, or {}",
                  kDefaultParentDirectory, kHowToRecord);
  }
  return recordings.front();
}

std::vector<ProcessFile> list_process_files(const fs::path& directory) {
  std::vector<ProcessFile> files;
  DirectoryReader entries(directory.c_str());
  while (const char* entry = entries.next()) {
    if (ProcessFileName name; name.parse(entry)) files.push_back({directory / entry, name});
  }
  std::ranges::sort(files, {}, [](const ProcessFile& file) {
    return std::pair(file.name.serial, file.name.recording_id);
  });
  return files;
}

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
  // The control file first: a process is counted there before it makes its file.
  read_control();
  files_ = list_process_files(directory_);
  const uint64_t unrecorded =
      uint64_t{control_.processes_without_file} + control_.processes_past_max_size;
  const uint64_t accounted_for = files_.size() + control_.processes_without_file;
  if (files_.empty() && control_.file.magic == 0) {
    throw Failure(
        "{} is not a callcap recording; name the directory that a run wrote, such as one "
        "under ./{}",
        shown, kDefaultParentDirectory);
  }
  if (control_.processes > accounted_for && !has_live_member(directory_.c_str())) {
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
  throw Failure(
      "{} holds no calls, because the program has no callcap hooks; rebuild it with "
      "`callcap cc` or `callcap c++`",
      shown);
}

void Recording::read_control() {
  const fs::path path = directory_ / format::kControlName;
  try {
    const MappedFile file(path);
    const auto control = read_header<format::Control>(file.bytes(), format::kControlMagic);
    if (!control) throw Failure("is empty");
    control_ = *control;
  } catch (const Failure& failure) {
    note_fault(path, failure.what());
  }
}

void Recording::read_processes(Profile& names, const Selection& selection,
                               const std::function<void(ProcessProfile)>& visit) {
  bool any = false;
  Progress progress("reading processes", files_.size());
  for (const ProcessFile& file : files_) {
    progress.step();
    if (std::optional<ProcessProfile> process =
            read_process(file, names, selection.wants_library_rows)) {
      any = true;
      if (selection.range) narrow_to_range(file, names, selection, *process);
      visit(std::move(*process));
    }
  }
  if (any) return;
  if (faults_.empty()) throw Failure("the program is only just starting; try again in a moment");
  throw Failure("{}; nothing else in the recording can be read", faults_.back());
}

void Recording::narrow_to_range(const ProcessFile& file, Profile& names, const Selection& selection,
                                ProcessProfile& process) {
  const ProcessProfile whole = process;
  // None if the process had not begun; its end if nothing better is known and `is_end`.
  const auto state_at = [&](const Moment& moment, bool is_end) -> std::optional<ProcessProfile> {
    const ProcessFile copy{moment.snapshot / file.path.filename(), file.name};
    if (!moment.snapshot.empty())
      return fs::exists(copy.path) ? read_process(copy, names, selection.wants_library_rows)
                                   : std::nullopt;
    if (moment.serial == file.name.serial)
      return read_process(file, names, selection.wants_library_rows, moment.phase);
    if (moment.time_ns <= whole.process.start_ns) return std::nullopt;
    if (moment.time_ns < whole.process.end_ns) ++uncut_processes_;
    return is_end || moment.time_ns >= whole.process.end_ns ? std::optional(whole) : std::nullopt;
  };
  const auto [from, to] = *selection.range;
  if (std::optional<ProcessProfile> later = state_at(to, true)) {
    process = std::move(*later);
    if (const auto earlier = state_at(from, false)) subtract(*earlier, process);
  } else {
    subtract(whole, process);
  }
  process.process.fate = whole.process.fate;
  process.process.status = whole.process.status;
  keep_events_within(from.time_ns, to.time_ns, process);
}

std::vector<Mark> Recording::outside_marks() const {
  std::vector<Mark> marks;
  if (!fs::is_regular_file(directory_ / kOutsideMarksFile)) return marks;
  for_each_record(MappedFile(directory_ / kOutsideMarksFile).bytes(), 0,
                  [&](const RecordView& record, uint64_t /*offset*/) {
                    const auto mark = copy_of<format::Mark>(record.bytes);
                    marks.push_back({.time_ns = mark.time_ns,
                                     .marker = mark.marker,
                                     .comment = text_in(record.bytes, mark.comment_offset),
                                     .is_from_outside = true});
                  });
  return marks;
}

std::optional<ProcessProfile> Recording::read_process(const ProcessFile& file, Profile& names,
                                                      bool with_library_rows, uint32_t phase) {
  try {
    // Asked first: a process that ends while it is being read has then grown no further.
    bool running = is_running(file.name);
    std::optional<MappedFile> mapped(phase != 0 ? file.phase_path(phase) : file.path);
    std::optional<RawProcess> raw = parse_process(mapped->bytes(), names.functions);
    if (!raw && is_being_set_up(file)) return std::nullopt;
    if (!raw) throw Failure("is empty, as if its process was killed while starting");
    read_samples(file, *raw, phase != 0 ? phase : UINT32_MAX);
    if (phase != 0) {
      raw->sampler = format::Samples{};
      raw->sampler->state = format::Samples::State::kCopied;
      raw->sampler->last_look =
          copy_of<format::ClockPair>(mapped->bytes().last(sizeof(format::ClockPair)));
    }
    if (raw->sampler && raw->sampler->state == format::Samples::State::kCopied) {
      running = false;  // It was copied while it grew, so loose ends are no fault.
    } else if (raw->cut_short && !running) {
      note_fault(file.path, "is cut short, so calls are missing");
    } else if (raw->bad_records != 0 && !running) {
      note_fault(file.path, "has damaged records, so calls are missing");
    } else if (raw->sampler && raw->sampler->seal != 0 &&
               raw->sampler->seal != seal_of(mapped->bytes(), raw->header.used)) {
      note_fault(file.path, "has changed since its process ended, so its numbers may be wrong");
    }
    mapped.reset();
    return interpret(*raw, names, running, with_library_rows);
  } catch (const Failure& failure) {
    note_fault(file.path, failure.what());
    return std::nullopt;
  }
}

void Recording::read_samples(const ProcessFile& file, RawProcess& process, uint32_t phase) {
  std::error_code error;
  if (process.header.sampled == 0 && !fs::exists(file.samples_path(), error)) return;
  try {
    add_samples(MappedFile(file.samples_path()).bytes(), process, phase);
  } catch (const Failure& failure) {
    note_fault(file.samples_path(),
               fmt::format("{}, so times marked ~ are unreliable", failure.what()));
  }
}

void Recording::note_fault(const fs::path& file, std::string_view cause) {
  faults_.push_back(fmt::format("{} {}", file.string(), cause));
}

}  // namespace callcap::reader
