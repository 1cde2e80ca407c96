#include "core/process_file.h"

#include <linux/magic.h>
#include <sys/resource.h>

#include <cstring>

#include "common/atomics.h"
#include "common/members.h"
#include "common/sys.h"
#include "core/state.h"
#include "core/warn.h"

namespace callcap::runtime {
namespace {

using format::Limit;

constexpr size_t kBlocksOffset = 1280;
constexpr size_t kFirstReservation = 2 * sys::kPageSize;
constexpr size_t kLargestStep = size_t{1} << 20U;
constexpr size_t kPrivateCapacity = size_t{32} << 20U;
// On x86-64, as far as the distance in a cell reaches.
constexpr uint64_t kLargestMapping = uint64_t{sizeof(void*) == 4 ? 1 : 16} << 30U;
static_assert(sizeof(format::Process) <= kBlocksOffset);

constexpr size_t smaller(uint64_t a, uint64_t b) { return static_cast<size_t>(a < b ? a : b); }
constexpr size_t round_down_to_page(size_t size) { return size & ~(sys::kPageSize - 1); }

struct Capacity {
  size_t bytes = 0;
  Limit limit = Limit::kBudget;

  void lower_to(uint64_t most, Limit reason) {
    if (most >= bytes) return;
    bytes = round_down_to_page(static_cast<size_t>(most));
    limit = reason;
  }
};

constinit Limit capacity_limit = Limit::kBudget;

Capacity plan_capacity(uint64_t wanted) {
  Capacity capacity{.bytes = round_down_to_page(smaller(wanted, kLargestMapping))};
  // Most of a limited address space is the program's.
  capacity.lower_to(sys::soft_limit(RLIMIT_AS) / 16, Limit::kAddressSpace);
  return capacity;
}

// Settles for less where the address space has no room.
template <class Map>
format::Process* map_largest(Capacity& capacity, Map map) {
  while (capacity.bytes >= kFirstReservation) {
    if (void* mapping = map(capacity.bytes)) return static_cast<format::Process*>(mapping);
    capacity.lower_to(capacity.bytes / 4, Limit::kAddressSpace);
  }
  return nullptr;
}

void adopt_mapping(format::Process& header, const Capacity& capacity, Mode mode) {
  process.capacity = capacity.bytes;
  capacity_limit = capacity.limit;
  header.base.set(&header);
  header.used = kBlocksOffset;
  header.blocks_offset = kBlocksOffset;
  header.budget = image.budget;
  header.capacity = capacity.bytes;
  header.pid = sys::pid();
  header.mode = mode;
}

// Where every write may need a new block, setting blocks aside does not rule out SIGBUS.
void warn_if_reservations_may_not_hold(const sys::File& file, size_t capacity) {
  struct {
    long type, block_size;
    uint64_t blocks, free_blocks, available_blocks;
    char rest[sizeof(long) == 8 ? 80 : 52];
  } status;
#ifdef __i386__
  if (sys::call(SYS_fstatfs64, file.fd(), sizeof status, &status) != 0) return;
#else
  if (sys::call(SYS_fstatfs, file.fd(), &status) != 0) return;
#endif
  constexpr uint32_t kZfsMagic = 0x2fc12fc1;
  const auto type = static_cast<uint32_t>(status.type);
  const bool rewrites = type == NFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC || type == kZfsMagic;
  if (rewrites && status.available_blocks * status.block_size < 4 * uint64_t{capacity}) {
    Warning warning;
    warn_of_trouble(warning << "the recording's file system is nearly full and cannot set space "
                               "aside, so the program may get SIGBUS; record to /dev/shm instead");
  }
}

// Returns 0 or an error number.
int map_file(const sys::File& file, format::Process*& header) {
  Capacity capacity = plan_capacity(image.budget);
  capacity.lower_to(sys::soft_limit(RLIMIT_FSIZE), Limit::kFileSize);
  if (capacity.bytes < kFirstReservation)
    return capacity.limit == Limit::kFileSize ? EFBIG : ENOMEM;
  if (const long result = sys::call(SYS_ftruncate, file.fd(), capacity.bytes); result != 0) {
    return static_cast<int>(-result);
  }
  format::Process* mapping =
      map_largest(capacity, [&](size_t size) { return file.map_shared(size); });
  if (mapping == nullptr) return ENOMEM;
  // Read-ahead would bring in large folios, and a store would then take disk for a whole one.
  sys::call(SYS_madvise, mapping, capacity.bytes, MADV_RANDOM);
  if (!sys::reserve_pages(reinterpret_cast<char*>(mapping), kFirstReservation)) {
    sys::unmap(mapping, capacity.bytes);
    return ENOSPC;
  }
  warn_if_reservations_may_not_hold(file, capacity.bytes);
  adopt_mapping(*mapping, capacity, image.mode);
  header = mapping;
  return 0;
}

format::Process* create_shared() {
  format::Control& control = *image.control;
  if (load(control.reserved_bytes) + kFirstReservation > control.max_size) {
    fetch_add(control.processes_past_max_size, 1);
    warn_of_limit(Limit::kMaxSize);
    return nullptr;
  }
  const ProcessFileName name{
      .pid = sys::pid(), .serial = fetch_add(control.processes, 1) + 1, .recording_id = control.id};
  name.write_path(image.directory.c_str(), process.path);
  const sys::File file(process.path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW);
  format::Process* header = nullptr;
  if (const int error = file.error() != 0 ? file.error() : map_file(file, header); error != 0) {
    if (file.error() == 0) sys::call(SYS_unlinkat, AT_FDCWD, process.path.c_str(), 0);
    fetch_add(control.processes_without_file, 1);
    Warning warning;
    warn_of_trouble(warning << "process " << name.pid << " runs unrecorded: cannot write to "
                            << image.directory.c_str() << ": " << strerrordesc_np(error));
    return nullptr;
  }
  header->serial = name.serial;
  header->recording_id = control.id;
  process.has_file = true;
  process.reserved = kFirstReservation;
  // The extra page is for the sampler's file.
  fetch_add(control.reserved_bytes, kFirstReservation + sys::kPageSize);
  return header;
}

// A process that records nothing still follows its paths: that keeps its hooks on the fast path.
format::Process* create_private() {
  Capacity capacity = plan_capacity(smaller(image.budget, kPrivateCapacity));
  format::Process* header = map_largest(capacity, sys::map_anonymous);
  if (header == nullptr) return nullptr;
  adopt_mapping(*header, capacity, Mode::kNever);
  process.reserved = capacity.bytes;
  return header;
}

Limit reserve_up_to(size_t end) {
  const size_t step = smaller(process.reserved / 4, kLargestStep);
  const size_t target =
      smaller(round_down_to_page(end + step + sys::kPageSize - 1), process.capacity);
  const size_t added = target - process.reserved;
  if (load(image.control->reserved_bytes) + added > image.control->max_size) return Limit::kMaxSize;
  if (process.trimmed) {
    if (target > sys::soft_limit(RLIMIT_FSIZE)) return Limit::kFileSize;
    sys::call(SYS_truncate, process.path.c_str(), target);
  }
  if (!sys::reserve_pages(reinterpret_cast<char*>(process.header) + process.reserved, added)) {
    return Limit::kDisk;
  }
  fetch_add(image.control->reserved_bytes, added);
  process.reserved = target;
  return Limit::kNone;
}

void hit_limit(Limit limit) {
  store(process.low_on_memory, true);
  if (!process.has_file || process.header->limit != Limit::kNone) return;
  process.header->limit = limit;
  warn_of_limit(limit);
}

}  // namespace

format::Process* create_process_file() {
  format::Process* header = image.mode != Mode::kNever ? create_shared() : nullptr;
  return header != nullptr ? header : create_private();
}

format::Record* allocate_block(size_t size, Need need) {
  const auto used = static_cast<size_t>(process.header->used);
  const size_t available = need == Need::kDetail ? process.capacity / 4 * 3 : process.capacity;
  if (used + size > available) {
    hit_limit(capacity_limit);
    return nullptr;
  }
  if (used + size > process.reserved) {
    // One refusal is final: asking again on every lost call would slow the program to a crawl.
    if (process.out_of_memory) return nullptr;
    if (const Limit limit = reserve_up_to(used + size); limit != Limit::kNone) {
      process.out_of_memory = true;
      hit_limit(limit);
      return nullptr;
    }
  }
  auto* block = reinterpret_cast<format::Record*>(reinterpret_cast<char*>(process.header) + used);
  block->size = static_cast<uint32_t>(size);
  store(block->kind, format::Kind::kBlock);
  store(process.header->used, used + size);
  return block;
}

void trim_process_file() {
  if (!process.has_file) return;
  process.trimmed = sys::call(SYS_truncate, process.path.c_str(), process.reserved) == 0;
}

}  // namespace callcap::runtime
