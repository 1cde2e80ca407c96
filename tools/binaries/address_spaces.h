// Which file's code lies where in each process, as the processes map, fork and execute.
#pragma once

#include <map>

#include "tools/binaries/binary.h"

namespace callcap::binaries {

// Executable memory, as the kernel tells of it.
struct Mapping {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  uint64_t inode = 0;
  std::string path;
};

// Those that /proc lists now.
std::vector<Mapping> read_mappings(uint32_t pid);

class AddressSpace {
 public:
  struct Location {
    std::shared_ptr<Binary> binary;  // Null for code that was made at run time.
    uint64_t address = 0;            // In that binary.
  };

  // None if nothing is known to be there, or its file cannot be read.
  [[nodiscard]] std::optional<Location> locate(uint64_t address) const;
  [[nodiscard]] bool is_mapped(uint64_t address) const { return region_at(address) != nullptr; }
  // Null if no library does.
  [[nodiscard]] Binary* library_exporting(std::string_view symbol) const;

 private:
  friend class AddressSpaces;
  struct Region {
    uint64_t end;
    uint64_t offset_minus_address;
    bool has_file;
    std::shared_ptr<Binary> binary;
  };

  [[nodiscard]] const Region* region_at(uint64_t address) const;
  void put(uint64_t begin, const Region& region);

  std::map<uint64_t, Region> regions_;
  int64_t last_read_ns_ = 0;
  bool has_ended_ = false;
};

// Times are on CLOCK_REALTIME, as those of files are.
class AddressSpaces {
 public:
  void map(uint32_t pid, const Mapping& mapping, int64_t time_ns);
  void fork(uint32_t parent, uint32_t child);
  void execute(uint32_t pid) { spaces_.erase(pid); }

  // Asks /proc if it knows nothing of this address, as in a process that was running already.
  const AddressSpace& around(uint32_t pid, uint64_t address, int64_t time_ns);
  // For when the kernel has dropped events.
  void doubt_all() { ++doubts_; }

  // Forgets the processes that had ended before the last call, and the files that none has used
  // since.
  void sweep();

 private:
  struct Known {
    std::shared_ptr<Binary> binary;
    int idle_sweeps = 0;
  };

  std::shared_ptr<Binary> open(uint32_t pid, const Mapping& mapping, int64_t time_ns);

  std::unordered_map<uint32_t, std::pair<AddressSpace, unsigned>> spaces_;  // With its doubts_.
  std::map<std::tuple<dev_t, ino_t, off_t, int64_t>, Known> binaries_;
  std::shared_ptr<Binary> vdsos_[2];  // Of 32 and of 64 bits.
  unsigned doubts_ = 0;
};

}  // namespace callcap::binaries
