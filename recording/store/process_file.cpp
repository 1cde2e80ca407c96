#include "recording/store/process_file.h"

#include "recording/format/process.h"
#include "recording/shared/liveness.h"
#include "support/bytes.h"
#include "support/checksum.h"
#include "support/failure.h"

namespace callcap::recording {

namespace fs = std::filesystem;

fs::path ProcessFile::samples_path() const {
  return fs::path(path).replace_extension(format::kSamplesSuffix);
}

fs::path ProcessFile::phase_path(uint32_t phase) const {
  return fmt::format("{}.{}", path.string(), phase);
}

std::vector<fs::path> ProcessFile::existing_phase_paths() const {
  std::vector<fs::path> paths;
  std::error_code error;
  for (uint32_t phase = 1; phase <= kMaxPhases; ++phase) {
    if (fs::exists(phase_path(phase), error)) paths.push_back(phase_path(phase));
  }
  return paths;
}

bool ProcessFile::is_running() const {
  return callcap::is_running(path.parent_path().c_str(), name);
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

Bytes used_part_of(Bytes file) {
  return file.first(std::min<uint64_t>(file.size(), copy_of<format::Process>(file).used));
}

uint64_t checksum_of_process(Bytes file) {
  return uint64_t{1} << 32U | checksum_of(used_part_of(file));
}

uint64_t close_process_file(const ProcessFile& file) try {
  const MappedFile mapped(file.path);
  const size_t size =
      (used_part_of(mapped.bytes()).size() + sys::kPageSize - 1) / sys::kPageSize * sys::kPageSize;
  std::error_code ignored;
  if (size < mapped.bytes().size()) fs::resize_file(file.path, size, ignored);
  return checksum_of_process(mapped.bytes());
} catch (const Failure&) {
  return 0;
}

}  // namespace callcap::recording
