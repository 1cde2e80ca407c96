#include "reader/copy.h"

#include <unistd.h>

#include "common/clock.h"
#include "common/directory.h"
#include "reader/records.h"

namespace callcap::reader {

namespace fs = std::filesystem;

NewRecording::NewRecording(fs::path directory) : directory_(std::move(directory)) {
  text::Path ignored;
  if (const int error = make_recording_directory(directory_.c_str(), "", ignored); error != 0) {
    throw Failure("cannot create {}: {}; choose another place", directory_.string(),
                  std::strerror(error));
  }
  if (!fs::is_directory(directory_) || !fs::is_empty(directory_)) {
    throw Failure("{} is in use; name a new or empty directory", directory_.string());
  }
  written_.push_back(directory_);
}

NewRecording::~NewRecording() {
  std::error_code ignored;
  for (; !written_.empty(); written_.pop_back()) fs::remove(written_.back(), ignored);
}

void NewRecording::add_process(const ProcessFile& file) {
  if (fs::exists(directory_ / file.path.filename())) {
    throw Failure("{} is given twice; name each recording once", file.path.string());
  }
  const auto mapped = [](const fs::path& path) {
    try {
      return std::make_unique<MappedFile>(path);
    } catch (const Failure& failure) {
      throw Failure("{} {}", path.string(), failure.what());
    }
  };
  // A killed process's file is sparse, and as long as its whole budget.
  const auto process = mapped(file.path);
  const Bytes bytes = process->bytes();
  write_file(file.path.filename(),
             bytes.first(std::min<uint64_t>(bytes.size(), copy_of<format::Process>(bytes).used)));
  for (uint32_t phase = 1;
       phase <= std::min(copy_of<format::Process>(bytes).phases, format::kMaxPhases); ++phase) {
    if (fs::exists(file.phase_path(phase)))
      write_file(file.phase_path(phase).filename(), mapped(file.phase_path(phase))->bytes());
  }
  std::string samples;
  if (fs::exists(file.samples_path())) {
    const auto original = mapped(file.samples_path());
    samples.assign(original->bytes().begin(), original->bytes().end());
  }
  if (is_running(file.name)) {
    auto header = copy_of<format::Samples>(samples);
    header.file = {
        .magic = format::kSamplesMagic, .version = format::kVersion, .size = sizeof header};
    header.state = format::Samples::State::kCopied;
    header.last_look = read_clock_pair(copy_of<format::Process>(bytes).clock);
    samples.replace(0, sizeof header, reinterpret_cast<const char*>(&header), sizeof header);
  }
  if (!samples.empty()) write_file(file.samples_path().filename(), samples);
}

void NewRecording::finish(format::Control control) {
  control.file = {
      .magic = format::kControlMagic, .version = format::kVersion, .size = sizeof control};
  control.id = control.job = random_id();
  control.mailboxes_used = 0;
  write_file(format::kControlName, {reinterpret_cast<const char*>(&control), sizeof control});
  fs::resize_file(directory_ / format::kControlName, format::kControlFileSize);
  written_.clear();
}

void NewRecording::write_file(const fs::path& name, Bytes bytes) {
  const sys::File file(written_.emplace_back(directory_ / name).c_str(),
                       O_WRONLY | O_CREAT | O_EXCL);
  while (file.error() != 0 || !bytes.empty()) {
    const ssize_t count = write(file.fd(), bytes.data(), bytes.size());
    if (count < 0) {
      throw Failure("cannot write {}: {}; choose another place", written_.back().string(),
                    std::strerror(file.error() != 0 ? file.error() : errno));
    }
    bytes = bytes.subspan(static_cast<size_t>(count));
  }
}

}  // namespace callcap::reader
