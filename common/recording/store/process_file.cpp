#include "common/recording/store/process_file.h"

#include <llvm/Support/xxhash.h>

#include "common/recording/format/process.h"
#include "common/recording/shared/liveness.h"
#include "common/recording/store/archive.h"
#include "common/recording/store/find.h"
#include "common/support/bytes.h"
#include "common/support/checksum.h"
#include "common/support/failure.h"

namespace callcap::recording {

namespace {

namespace fs = std::filesystem;

auto order_of(const ProcessFile& file) {
  return std::tuple(file.name.serial, file.name.recording_id, file.name.pid);
}

uint64_t checksum_of_process(Bytes file) {
  const Bytes used = used_part_of(file);
  return uint64_t{1} << 63U | llvm::xxHash64(llvm::StringRef(used.data(), used.size()));
}

}  // namespace

fs::path ProcessFile::samples_path() const {
  return fs::path(path).replace_extension(format::kSamplesSuffix);
}

ProcessFile ProcessFile::before_window() const {
  return {fs::path(path) += format::kBeforeWindowSuffix, name};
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
  return archive == nullptr && callcap::is_running(path.parent_path().c_str(), name);
}

std::vector<ProcessFile> list_process_files(const fs::path& directory) {
  std::vector<ProcessFile> files;
  DirectoryReader entries(directory.c_str());
  while (const char* entry = entries.next()) {
    if (ProcessFileName name; name.parse(entry)) files.push_back({directory / entry, name});
  }
  std::ranges::sort(files, {}, order_of);
  return files;
}

std::vector<ProcessFile> list_processes(const fs::path& directory,
                                        std::vector<std::string>* faults) {
  // In this order, a process that is being moved or packed is found at least once.
  const fs::path live = live_directory_of(directory);
  std::vector<ProcessFile> unpacked = list_process_files(live);
  if (live != directory)
    std::ranges::copy(list_process_files(directory), std::back_inserter(unpacked));
  std::vector<ProcessFile> files;
  for (const fs::path& path : list_archives(directory)) {
    try {
      const auto archive = std::make_shared<const Archive>(path);
      for (size_t index = 0; index < archive->entries().size(); ++index) {
        const ProcessFileName& name = archive->entries()[index].name;
        text::Path former;
        name.write_path(directory.c_str(), former);
        files.push_back({former.c_str(), name, archive, index});
      }
    } catch (const Failure& failure) {
      if (faults != nullptr) faults->push_back(fmt::format("{} {}", path.string(), failure.what()));
    }
  }
  files.insert(files.end(), unpacked.begin(), unpacked.end());
  std::ranges::stable_sort(files, {}, order_of);
  files.erase(std::ranges::unique(files, {}, order_of).begin(), files.end());
  return files;
}

Bytes used_part_of(Bytes file) {
  return file.first(std::min<uint64_t>(file.size(), copy_of<format::Process>(file).used));
}

bool matches_checksum(Bytes file, uint64_t checksum) {
  return checksum == (checksum >> 32U == 1 ? uint64_t{1} << 32U | checksum_of(used_part_of(file))
                                           : checksum_of_process(file));
}

uint64_t close_process_file(const ProcessFile& file) try {
  const MappedFile mapped(file.path);
  const size_t size = sys::whole_pages(used_part_of(mapped.bytes()).size());
  std::error_code ignored;
  if (size < mapped.bytes().size()) fs::resize_file(file.path, size, ignored);
  return checksum_of_process(mapped.bytes());
} catch (const Failure&) {
  return 0;
}

}  // namespace callcap::recording
