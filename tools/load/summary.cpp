#include "tools/load/summary.h"

#include <llvm/Support/xxhash.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <set>

#include "common/base/sys.h"
#include "common/recording/shared/settings.h"
#include "common/recording/store/find.h"
#include "common/recording/store/recording.h"
#include "common/support/compression.h"
#include "common/support/failure.h"
#include "common/support/strings.h"

namespace callcap {
namespace {

namespace fs = std::filesystem;

// About half a million paths, which take a few tenths of a second to read.
constexpr uint64_t kLargeRecording = 32 << 20;
constexpr uint64_t kPackingRatio = 32;
constexpr size_t kMostFiles = 40;

std::string hash_of(std::string_view bytes) {
  return fmt::format("{:016x}", llvm::xxHash64(llvm::StringRef(bytes.data(), bytes.size())));
}

std::string hash_of_file(const fs::path& path) {
  const MappedFile file(path);
  const Bytes used = path.extension() == format::kProcessSuffix
                         ? recording::used_part_of(file.bytes())
                         : file.bytes();
  return fmt::format("{} {}", file.bytes().size(), hash_of({used.data(), used.size()}));
}

// Users keep files of their own in a recording, such as its page.
bool is_recorded(const fs::path& file) {
  return is_one_of(file.filename().native(), {format::kControlName, format::kOutsideMarksName}) ||
         is_one_of(file.extension().native(),
                   {format::kProcessSuffix, format::kSamplesSuffix, format::kArchiveSuffix}) ||
         file.stem().extension() == format::kProcessSuffix;
}

// All zero if there is no such file.
struct stat status_of(const fs::path& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  return status;
}

// Another user could put anything into a summary, and could not remove one of ours.
bool is_ours(const fs::path& path) {
  const struct stat status = status_of(path);
  return status.st_nlink != 0 && status.st_uid == geteuid();
}

}  // namespace

Summary::Summary(fs::path directory) : directory_(std::move(directory)) {
  try {
    const auto list_files = [&] {
      std::set<fs::path> files;
      for (const fs::directory_entry& entry : fs::recursive_directory_iterator(directory_)) {
        if (entry.is_regular_file() && is_recorded(entry)) files.insert(entry.path());
      }
      return files;
    };
    if (!recording::is_recording(directory_) || !is_ours(directory_)) return;
    uint64_t size = 0;
    uint64_t unpacked_size = 0;
    for (const fs::path& file : list_files()) {
      const uint64_t bytes = 512 * status_of(file).st_blocks;
      size += bytes;
      unpacked_size += bytes * (file.extension() == format::kArchiveSuffix ? kPackingRatio : 1);
    }
    if (unpacked_size < kLargeRecording) return;
    // Opening it may bring home the files of a crashed run, so they are listed again.
    const recording::Recording recording(directory_);
    if (recording.is_live() || !recording.faults().empty()) return;
    date_ = fs::last_write_time(directory_);
    // A merged recording has no limit of its own.
    const uint64_t limit =
        recording.control().max_size != 0 ? recording.control().max_size : kDefaultMaxSize;
    room_ = limit - std::min(limit, size);
    std::string contents = hash_of_file("/proc/self/exe");
    for (const fs::path& file : list_files())
      contents += file.lexically_relative(directory_).string() + hash_of_file(file);
    prefix_ = hash_of(contents);
  } catch (const std::exception&) {
    prefix_.clear();  // Reading the recording will say what is wrong with it.
  }
}

fs::path Summary::path_for(std::string_view key) const {
  return directory_ / fmt::format("{}-{}{}", prefix_, hash_of(key), format::kSummarySuffix);
}

bool Summary::has(std::string_view key) const { return is_ours(path_for(key)); }

// A file ends in its own name, so that it cannot pass for another.
std::optional<std::string> Summary::read(std::string_view key) const try {
  if (!has(key)) return std::nullopt;
  const fs::path path = path_for(key);
  std::string bytes = decompressed(MappedFile(path).bytes());
  if (!bytes.ends_with(path.filename().native())) return std::nullopt;
  bytes.resize(bytes.size() - path.filename().native().size());
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return bytes;
} catch (const std::exception&) {
  return std::nullopt;
}

// Removes stale files, and then those that have gone unused for longest.
bool Summary::make_room(uint64_t size) const {
  std::multimap<fs::file_time_type, fs::path, std::greater<>> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory_)) {
    if (!recording::is_summary(entry)) continue;
    if (entry.path().filename().native().starts_with(prefix_) && entry.is_regular_file()) {
      files.emplace(entry.last_write_time(), entry.path());
    } else {
      fs::remove(entry.path());
    }
  }
  // Past that limit the kernel would kill us.
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  if (size > std::min<uint64_t>({room_, limit.rlim_cur, fs::space(directory_).available / 4}))
    return false;
  size_t count = 0;
  for (const auto& [time, path] : files) {
    size += fs::file_size(path);
    if (++count >= kMostFiles || size > room_) fs::remove(path);
  }
  return true;
}

void Summary::write(std::string_view key, std::string bytes) const {
  const fs::path path = path_for(key);
  // If we are killed, the next writer takes it for stale.
  const fs::path unfinished =
      directory_ / fmt::format("{:016x}-{:016x}{}", 0, getpid(), format::kSummarySuffix);
  try {
    if (access(directory_.c_str(), W_OK) != 0) return;
    bytes = compressed(bytes += path.filename());
    if (!make_room(bytes.size())) return;
    const sys::File file(unfinished.c_str(), O_WRONLY | O_CREAT | O_EXCL);
    if (::write(file.fd(), bytes.data(), bytes.size()) != std::ssize(bytes)) throw Failure("");
    fs::rename(unfinished, path);
  } catch (const std::exception&) {
    unlink(unfinished.c_str());
  }
  std::error_code ignored;
  fs::last_write_time(directory_, date_, ignored);
}

}  // namespace callcap
