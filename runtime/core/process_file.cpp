#include "runtime/core/process_file.h"

#include <sys/resource.h>

#include <cstring>

#include "common/base/atomics.h"
#include "common/base/sys.h"
#include "common/recording/shared/files.h"
#include "common/recording/shared/live_directory.h"
#include "common/recording/shared/liveness.h"
#include "common/recording/shared/space.h"
#include "common/recording/shared/tasks.h"
#include "runtime/base/warn.h"
#include "runtime/core/state.h"

namespace callcap::runtime {
namespace {

constexpr size_t kBlocksOffset = 1664;
constexpr size_t kLargestStep = size_t{1} << 20U;
constexpr uint64_t kSizeForHugePages = 256 * kHugePage;
constexpr size_t kPrivateCapacity = size_t{32} << 20U;
// Counts per function may take this much past the budget, so that they stay exact.
constexpr size_t kRoomPastBudget = size_t{64} << 20U;
// With 64 bits, as far as the distance to a row reaches.
constexpr uint64_t kLargestMapping =
    (uint64_t{sizeof(void*) == 4 ? 1 : 16} << 30U) - 2 * kRoomBeforeFile;
static_assert(sizeof(format::Process) <= kBlocksOffset);

size_t first_reservation() { return sys::whole_pages(2 * sys::kSmallestPage); }

struct Capacity {
  size_t bytes = 0;
  Limit limit = Limit::kBudget;

  void lower_to(uint64_t most, Limit reason) {
    if (most >= bytes) return;
    bytes = sys::round_down_to_page(static_cast<size_t>(most));
    limit = reason;
  }
};

struct OwnFile {
  bool exists;  // If not, the mapping is private memory.
  bool is_trimmed;
  bool cannot_grow;
  Limit capacity_limit;
  size_t reserved;
  size_t used_by_extras;
};

// A forked child needs its parent's for a moment.
constinit text::Path file_path{nullptr};

OwnFile& own_file() { return per_recording<OwnFile>(); }

SpaceUse space_use_for(Need need) {
  if (need != Need::kEssential) return need == Need::kExtra ? SpaceUse::kExtras : SpaceUse::kPaths;
  return config.sampler_id != 0 ? SpaceUse::kCountsToBePacked : SpaceUse::kCounts;
}

size_t budget() { return smaller(config.budget, process.capacity); }

Capacity plan_capacity(uint64_t wanted) {
  return {.bytes = sys::round_down_to_page(smaller(wanted, kLargestMapping))};
}

// Returns 0 or an error number.
int map_up_to(Capacity& capacity, const sys::File* file, format::Process*& header) {
  size_t reach = capacity.bytes;
  const int error = create_mapping(file, first_reservation(), reach, header);
  capacity.lower_to(reach, Limit::kAddressSpace);
  return error;
}

void adopt_mapping(format::Process& header, const Capacity& capacity, Mode mode) {
  process.capacity = capacity.bytes;
  own_file().capacity_limit = capacity.limit;
  header.base.set(&header);
  header.used = kBlocksOffset;
  header.blocks_offset = kBlocksOffset;
  header.budget = config.budget;
  header.capacity = capacity.bytes;
  header.pid = find_own_pid();
  header.mode = mode;
}

// The program may need /dev/shm too, and get SIGBUS if it is full.
bool leaves_room_for_program(size_t added) {
  if (!config.is_away_from_home()) return true;
  constexpr size_t kMostLeft = size_t{256} << 20U;
  const arch::FileSystemStatus status = file_system_of(config.live_directory.c_str());
  const auto block_size = static_cast<uint64_t>(status.block_size);
  return status.blocks == 0 || status.available_blocks * block_size >=
                                   added + smaller(status.blocks * block_size / 4, kMostLeft);
}

// Returns 0 or an error number.
int map_file(const sys::File& file, format::Process*& header) {
  Capacity capacity = plan_capacity(config.budget + kRoomPastBudget);
  capacity.lower_to(sys::soft_limit(RLIMIT_FSIZE), Limit::kFileSize);
  if (capacity.bytes < first_reservation()) return EFBIG;
  if (!leaves_room_for_program(first_reservation())) return ENOSPC;
  if (const int error = lengthen(file, capacity.bytes); error != 0) return error;
  format::Process* mapping = nullptr;
  if (const int error = map_up_to(capacity, &file, mapping); error != 0) return error;
  if (!sys::reserve_pages(reinterpret_cast<char*>(mapping), first_reservation())) {
    discard_mapping();
    return ENOSPC;
  }
  adopt_mapping(*mapping, capacity, config.mode);
  header = mapping;
  return 0;
}

format::Process* create_shared() {
  format::Control& control = *config.control;
  // The extra page is for the sampler's file.
  const size_t first_space = first_reservation() + sys::page_size();
  if (!take_space(control, first_space, space_use_for(Need::kEssential))) {
    fetch_add(control.processes_past_max_size, 1);
    warn_of_limit(Limit::kMaxSize);
    return nullptr;
  }
  const ProcessFileName name{.pid = find_own_pid(),
                             .serial = fetch_add(control.processes, 1) + 1,
                             .recording_id = control.id};
  file_path.clear();
  name.write_path(config.live_directory.c_str(), file_path);
  const sys::File file(file_path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW);
  const bool holds_lock = file.error() == 0 && lock_for_life(file_path.c_str(), file);
  format::Process* header = nullptr;
  if (const int error = file.error() != 0 ? file.error() : map_file(file, header); error != 0) {
    if (file.error() == 0) remove_file(file_path.c_str());
    give_back_space(control, first_space);
    fetch_add(control.processes_without_file, 1);
    Warning warning;
    warn_of_trouble(warning << "process " << name.pid << " runs unrecorded: cannot write to "
                            << config.live_directory.c_str() << ": "
                            << (error == EPERM ? "a seccomp filter or a security module forbids it"
                                               : strerrordesc_np(error)));
    return nullptr;
  }
  header->identity = own_identity();
  header->identity.holds_lock = holds_lock ? 1 : 0;
  header->serial = name.serial;
  header->space_taken = first_space;
  header->recording_id = control.id;
  own_file().exists = true;
  own_file().reserved = first_reservation();
  return header;
}

// A process that records nothing still needs a header, for the API and its threads.
format::Process* create_private() {
  Capacity capacity = plan_capacity(smaller(config.budget, kPrivateCapacity));
  format::Process* header = nullptr;
  if (map_up_to(capacity, nullptr, header) != 0) return nullptr;
  adopt_mapping(*header, capacity, Mode::kNever);
  own_file().reserved = first_reservation();
  file_path.clear();
  return header;
}

// The kernel provides a huge page in a quarter of the time that so many small ones take.
size_t next_reservation(size_t end, Need need) {
  const OwnFile& file = own_file();
  if (need >= Need::kHotPath && process.low_on_memory) return sys::whole_pages(end);
  const size_t wanted = sys::whole_pages(end + smaller(file.reserved / 4, kLargestStep));
  if (!file.exists || wanted <= kHugePage || config.control->max_size < kSizeForHugePages)
    return wanted;
  return (end + kHugePage - 1) & ~(kHugePage - 1);
}

// Only those that lie wholly in the range, since a store takes disk for all of one.
bool reserve_pages(size_t begin, size_t end) {
  char* start = reinterpret_cast<char*>(process.header);
  const size_t first = (begin + kHugePage - 1) & ~(kHugePage - 1);
  if (const size_t last = end & ~(kHugePage - 1); first < last)
    sys::call(SYS_madvise, start + first, last - first, MADV_HUGEPAGE);
  return sys::reserve_pages(start + begin, end - begin);
}

Limit reserve_up_to(size_t end, Need need) {
  OwnFile& file = own_file();
  const size_t wanted = smaller(next_reservation(end, need), process.capacity);
  const size_t target = smaller(wanted, grow_mapping(wanted, need == Need::kEssential));
  if (target < end) return Limit::kAddressSpace;
  if (!file.exists) {
    file.reserved = target;
    return Limit::kNone;
  }
  const size_t added = target - file.reserved;
  if (file.is_trimmed && target > sys::soft_limit(RLIMIT_FSIZE)) return Limit::kFileSize;
  if (!take_space(*config.control, added, space_use_for(need))) return Limit::kMaxSize;
  if (!leaves_room_for_program(added) ||
      (file.is_trimmed && sys::call(SYS_truncate, file_path.c_str(), target) != 0) ||
      !reserve_pages(file.reserved, target)) {
    give_back_space(*config.control, added);
    return Limit::kDisk;
  }
  file.reserved = target;
  process.header->space_taken += added;
  return Limit::kNone;
}

void hit_limit(Limit limit) {
  store(process.low_on_memory, true);
  if (process.header->mode == Mode::kNever || process.header->limit != Limit::kNone) return;
  process.header->limit = limit;
  warn_of_limit(limit);
}

}  // namespace

int create_window_memory(format::Process*& header, int& segment) {
  Capacity capacity = plan_capacity(config.budget + kRoomPastBudget);
  size_t reach = capacity.bytes;
  if (const int error = create_segment_mapping(first_reservation(), reach, header, segment);
      error != 0)
    return error;
  capacity.lower_to(reach, Limit::kAddressSpace);
  adopt_mapping(*header, capacity, config.mode);
  header->identity = own_identity();
  own_file().reserved = first_reservation();
  return 0;
}

format::Process* create_process_file() {
  format::Process* header = config.mode != Mode::kNever ? create_shared() : nullptr;
  return header != nullptr ? header : create_private();
}

format::Record* allocate_block(size_t size, Need need) {
  OwnFile& file = own_file();
  const auto used = static_cast<size_t>(process.header->used);
  const size_t eighths = need == Need::kHotPath ? 7 : 6;
  const size_t available = need == Need::kEssential ? process.capacity : budget() / 8 * eighths;
  if (need == Need::kExtra && (process.low_on_memory || size > room_for_extras())) return nullptr;
  if (used + size > available) {
    hit_limit(config.budget <= process.capacity && need != Need::kEssential ? Limit::kBudget
                                                                            : file.capacity_limit);
    return nullptr;
  }
  if (used + size > file.reserved) {
    // One refusal is final: asking again on every lost call would slow the program to a crawl.
    if (file.cannot_grow) return nullptr;
    if (const Limit limit = reserve_up_to(used + size, need); limit != Limit::kNone) {
      if (need == Need::kExtra) return nullptr;
      file.cannot_grow = need == Need::kEssential;
      hit_limit(limit);
      return nullptr;
    }
  }
  if (need == Need::kExtra) file.used_by_extras += size;
  auto* block = reinterpret_cast<format::Record*>(reinterpret_cast<char*>(process.header) + used);
  block->size = static_cast<uint32_t>(size);
  store(block->kind, format::Kind::kBlock);
  store(process.header->used, used + size);
  return block;
}

size_t room_for_extras() {
  const size_t for_detail = budget() / 4 * 3;
  const size_t left = for_detail - smaller(load(process.header->used), for_detail);
  return smaller(budget() / 2 - load(own_file().used_by_extras), left / 3 * 2);
}

const char* process_file_path() { return file_path.c_str(); }

void end_process_file(abi::Ending ending) {
  if (config.mode == Mode::kNever) return;
  if (!config.is_away_from_home()) {
    own_file().is_trimmed |=
        own_file().exists && sys::call(SYS_truncate, file_path.c_str(), own_file().reserved) == 0;
  } else if (ending == abi::Ending::kExit) {
    leave_live_directory(config.directory.c_str(), config.live_directory.c_str(), *config.control,
                         process.header->serial);
  }
}

}  // namespace callcap::runtime
