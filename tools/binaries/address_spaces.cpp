#include "tools/binaries/address_spaces.h"

#include <fmt/format.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cinttypes>
#include <csignal>
#include <fstream>
#include <utility>

namespace callcap::binaries {
namespace {

constexpr int64_t kSecond = 1'000'000'000;

int64_t in_ns(const timespec& time) { return time.tv_sec * kSecond + time.tv_nsec; }

// The kernel's library is in no file.
std::shared_ptr<Binary> copy_vdso(uint32_t pid, uint64_t address, size_t size) {
  std::string image(size, '\0');
  const iovec here{image.data(), size};
  const iovec there{reinterpret_cast<void*>(address), size};
  if (process_vm_readv(static_cast<pid_t>(pid), &here, 1, &there, 1, 0) <= 0) return nullptr;
  const int copy = memfd_create("vdso", MFD_CLOEXEC);
  if (copy < 0) return nullptr;
  const bool is_copied = write(copy, image.data(), size) > 0;
  auto file = std::make_unique<ElfFile>(fmt::format("/proc/self/fd/{}", copy));
  close(copy);
  return is_copied ? std::make_shared<Binary>(std::move(file), "", "vdso.so") : nullptr;
}

}  // namespace

std::vector<Mapping> read_mappings(uint32_t pid) {
  std::vector<Mapping> mappings;
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  for (std::string line; std::getline(maps, line);) {
    Mapping one;
    char rights[5] = {};
    int path = 0;
    if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
                    &one.begin, &one.end, rights, &one.offset, &one.inode, &path) != 5 ||
        rights[2] != 'x')
      continue;
    one.path = line.substr(path);
    mappings.push_back(std::move(one));
  }
  return mappings;
}

const AddressSpace::Region* AddressSpace::region_at(uint64_t address) const {
  const auto next = regions_.upper_bound(address);
  const Region* region = next != regions_.begin() ? &std::prev(next)->second : nullptr;
  return region != nullptr && address < region->end ? region : nullptr;
}

std::optional<AddressSpace::Location> AddressSpace::locate(uint64_t address) const {
  const Region* region = region_at(address);
  if (region == nullptr || (region->has_file && region->binary == nullptr)) return std::nullopt;
  const ElfFile* file = region->has_file ? &region->binary->file() : nullptr;
  if (file != nullptr && file->is_overwritten()) return std::nullopt;
  // A compiler that runs in the program may keep its code in a file.
  const auto own =
      file != nullptr ? file->address_at(address + region->offset_minus_address) : std::nullopt;
  return own ? Location{region->binary, *own} : Location();
}

// Libraries are mapped downwards, so the highest that defines it was loaded first, and wins.
Binary* AddressSpace::library_exporting(std::string_view symbol) const {
  for (auto region = regions_.rbegin(); region != regions_.rend(); ++region) {
    Binary* binary = region->second.binary.get();
    if (binary != nullptr && may_define_imports(binary->library()) &&
        !binary->file().is_overwritten() && binary->address_of_export(symbol))
      return binary;
  }
  return nullptr;
}

// The kernel does not tell of an unmapping, so a region lasts until another takes its place.
void AddressSpace::put(uint64_t begin, const Region& region) {
  if (const Region* cut = region_at(region.end)) regions_.emplace(region.end, *cut);
  regions_.erase(regions_.lower_bound(begin), regions_.lower_bound(region.end));
  const auto added = regions_.emplace(begin, region).first;
  if (added == regions_.begin()) return;
  Region& before = std::prev(added)->second;
  before.end = std::min(before.end, begin);
  // A compiler in the program may map millions of pieces.
  if (before.end != begin || before.has_file || region.has_file) return;
  before.end = region.end;
  regions_.erase(added);
}

// It is opened at once, since a build may replace it before any sample falls into it.
std::shared_ptr<Binary> AddressSpaces::open(uint32_t pid, const Mapping& mapping, int64_t time_ns) {
  constexpr std::string_view kDeleted = " (deleted)";
  std::string path = mapping.path;
  if (path.ends_with(kDeleted)) path.resize(path.size() - kDeleted.size());
  const std::string root = fmt::format("/proc/{}/root", pid);
  for (const std::string& place :
       {root + path, path, fmt::format("/proc/{}/exe", pid),
        fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, mapping.begin, mapping.end)}) {
    struct stat status{};
    // An overlay puts the number of its layer into the inode's upper bits.
    const auto is_it = [&] {
      const int64_t changed_ns = in_ns(status.st_mtim);
      timespec now{};
      clock_gettime(CLOCK_REALTIME, &now);
      return S_ISREG(status.st_mode) &&
             static_cast<uint32_t>(status.st_ino) == static_cast<uint32_t>(mapping.inode) &&
             (changed_ns <= time_ns || changed_ns > in_ns(now));
    };
    if (stat(place.c_str(), &status) != 0 || !is_it()) continue;
    Known& known = binaries_[{status.st_dev, status.st_ino, status.st_size, in_ns(status.st_mtim)}];
    known.idle_sweeps = 0;
    if (known.binary != nullptr) return known.binary;
    auto file = std::make_unique<ElfFile>(place);
    status = file->status();
    if (is_it()) return known.binary = std::make_shared<Binary>(std::move(file), root, path);
  }
  return nullptr;
}

void AddressSpaces::map(uint32_t pid, const Mapping& mapping, int64_t time_ns) {
  if (mapping.begin >= mapping.end) return;
  AddressSpace::Region region{mapping.end, mapping.offset - mapping.begin, false, nullptr};
  if (mapping.path == "[vdso]") {
    // All programs of one word size have the same. The process may be gone, and we are not.
    const bool is_like_ours = mapping.begin > UINT32_MAX;
    std::shared_ptr<Binary>& vdso = vdsos_[is_like_ours ? 1 : 0];
    if (vdso == nullptr)
      vdso = copy_vdso(is_like_ours ? getpid() : pid,
                       is_like_ours ? getauxval(AT_SYSINFO_EHDR) : mapping.begin,
                       mapping.end - mapping.begin);
    region.binary = vdso;
    region.offset_minus_address = -mapping.begin;
    region.has_file = true;
  } else if (mapping.inode != 0) {
    region.binary = open(pid, mapping, time_ns);
    region.has_file = region.binary != nullptr || !(mapping.path.starts_with("/memfd:") ||
                                                    mapping.path.starts_with("/dev/zero"));
  }
  spaces_.try_emplace(pid, AddressSpace(), doubts_).first->second.first.put(mapping.begin, region);
}

void AddressSpaces::fork(uint32_t parent, uint32_t child) {
  const auto found = spaces_.find(parent);
  if (found == spaces_.end()) {
    spaces_.erase(child);
    return;
  }
  auto copy = found->second;
  copy.first.has_ended_ = false;
  spaces_[child] = std::move(copy);
}

const AddressSpace& AddressSpaces::around(uint32_t pid, uint64_t address, int64_t time_ns) {
  auto& [space, doubts] = spaces_[pid];
  if ((doubts == doubts_ && space.is_mapped(address)) ||
      time_ns - space.last_read_ns_ < kSecond / 10)
    return space;
  space.last_read_ns_ = time_ns;
  doubts = doubts_;
  for (const Mapping& mapping : read_mappings(pid)) map(pid, mapping, time_ns);
  return space;
}

void AddressSpaces::sweep() {
  constexpr int kMostIdleSweeps = 4;
  for (auto entry = spaces_.begin(); entry != spaces_.end();) {
    const bool has_ended = kill(static_cast<pid_t>(entry->first), 0) != 0 && errno == ESRCH;
    const bool had_ended = std::exchange(entry->second.first.has_ended_, has_ended);
    entry = had_ended && has_ended ? spaces_.erase(entry) : std::next(entry);
  }
  for (auto entry = binaries_.begin(); entry != binaries_.end();) {
    Known& known = entry->second;
    known.idle_sweeps = known.binary.use_count() > 1 ? 0 : known.idle_sweeps + 1;
    entry = known.idle_sweeps > kMostIdleSweeps ? binaries_.erase(entry) : std::next(entry);
  }
}

}  // namespace callcap::binaries
