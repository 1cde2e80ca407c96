#include "runtime/core/mapping.h"

#include <sys/auxv.h>
#include <sys/resource.h>

#include "common/base/atomics.h"
#include "common/base/hash.h"
#include "common/recording/shared/segments.h"

namespace callcap::runtime {
namespace {

// A file is mapped at least this far past what is in use. A child that was made without the fork
// handlers follows its parent's writes until it notices, and its own mapping does not grow.
constexpr size_t kLeastAhead = 256 << 10;
// Copying this much costs a fork no more than putting the copy off does.
constexpr size_t kCopiedAtFork = 64 << 10;

struct Mapping {
  char* start;  // Of the header.
  size_t size;
  size_t capacity;
  bool is_far;
  bool is_file;
  bool is_copy;  // A forked child has made it private.
  bool is_let_go;

  [[nodiscard]] size_t used() const {
    return sys::whole_pages(load(reinterpret_cast<const format::Process*>(start)->used));
  }
};

// In a forked child it is the nearest ancestor's, until the child has its own.
constinit Mapping newest{};
constinit Mapping before_newest{};

// A private mapping shows the ancestor's later writes, so a row that the child follows may lie in
// what the ancestor has added since. Zeroes stand for all that it could add, until each page has
// been copied.
struct UnfinishedCopy {
  char* start;  // Null if there is none.
  size_t kept;
  size_t size;
  const format::Process* shared_header;
};
constinit UnfinishedCopy unfinished_copies[8] = {};

bool resize(Mapping& mapping, size_t size) {
  const size_t old_size = mapping.size;
  sys::unlock_pages(mapping.start - kRoomBeforeFile, kRoomBeforeFile + old_size);
  // First, because another thread may fork meanwhile.
  store(mapping.size, size);
  const bool has_grown = sys::grow_in_place(mapping.start + old_size, size - old_size);
  if (!has_grown) store(mapping.size, old_size);
  return has_grown;
}

bool extend_with_zeroes(Mapping& mapping, size_t size) {
  if (size > mapping.size &&
      sys::map_if_free(mapping.start + mapping.size, size - mapping.size, PROT_READ))
    mapping.size = size;
  return size <= mapping.size;
}

// The header lies at the start of a huge page, so that the file's can be mapped as such.
char* far_place() {
  const auto random = scramble(reinterpret_cast<uintptr_t>(&newest) ^
                               reinterpret_cast<uintptr_t>(__builtin_frame_address(0)));
  const uintptr_t lowest =
      newest.is_far ? reinterpret_cast<uintptr_t>(newest.start) + newest.size + sys::page_size()
                    : arch::far_address(getauxval(AT_PHDR), random);
  return reinterpret_cast<char*>(((lowest + kRoomBeforeFile + kHugePage - 1) & ~(kHugePage - 1)) -
                                 kRoomBeforeFile);
}

// A sanitizer or an emulator may keep that place for itself, and a sandbox may forbid growing.
Mapping place_far(size_t size, size_t capacity) {
  char* place = far_place();
  if (!sys::map_if_free(place, kRoomBeforeFile, PROT_READ | PROT_WRITE)) return {};
  Mapping mapping{};
  mapping.start = place + kRoomBeforeFile;
  mapping.capacity = capacity;
  mapping.is_far = true;
  if (resize(mapping, size)) return mapping;
  sys::unmap(place, kRoomBeforeFile);
  return {};
}

// Settles for less where the address space has no room.
Mapping place_whole(size_t least, size_t size) {
  for (; size >= least; size = sys::round_down_to_page(size / 4)) {
    auto* place = static_cast<char*>(sys::map_anonymous(kRoomBeforeFile + size));
    if (place == nullptr) continue;
    Mapping mapping{};
    mapping.start = place + kRoomBeforeFile;
    mapping.size = mapping.capacity = size;
    return mapping;
  }
  return {};
}

void copy_pages(char* begin, size_t size) {
  if (sys::call(SYS_madvise, begin, size, sys::kPopulateWrite) == 0) return;
  for (char* page = begin; page < begin + size; page += sys::page_size()) {
    for (char seen = load(*page); !compare_exchange(*page, seen, seen);) {
    }
  }
}

void finish(UnfinishedCopy& copy) {
  if (copy.start == nullptr) return;
  copy_pages(copy.start, copy.kept);
  const size_t reachable = sys::whole_pages(load(copy.shared_header->used));
  sys::unmap(copy.shared_header, sys::page_size());
  if (reachable < copy.size) sys::unmap(copy.start + reachable, copy.size - reachable);
  copy.start = nullptr;
}

bool put_off_copy(const sys::File& file, size_t kept) {
  for (UnfinishedCopy& copy : unfinished_copies) {
    if (copy.start != nullptr) continue;
    const void* header = sys::map(sys::page_size(), PROT_READ, MAP_SHARED, file.fd());
    if (header == nullptr) return false;
    if (!extend_with_zeroes(newest, newest.capacity)) {
      sys::unmap(header, sys::page_size());
      return false;
    }
    copy = {newest.start, kept, newest.size, static_cast<const format::Process*>(header)};
    return true;
  }
  return false;
}

void copy_now(const sys::File& file, size_t kept) {
  copy_pages(newest.start, kept);
  struct {
    char before[offsetof(format::Process, used)];
    uint64_t used;
  } now{{}, newest.capacity};
  file.read(&now, sizeof now);
  const size_t reachable = sys::whole_pages(now.used);
  if (extend_with_zeroes(newest, reachable) && reachable < newest.size) {
    sys::unmap(newest.start + reachable, newest.size - reachable);
    newest.size = reachable;
  }
}

}  // namespace

size_t share_of_addresses() {
  const uint64_t share = sys::soft_limit(RLIMIT_AS) / 16;
  return sys::round_down_to_page(share < SIZE_MAX ? static_cast<size_t>(share) : SIZE_MAX);
}

int create_mapping(const sys::File* file, size_t size, size_t& capacity, format::Process*& header) {
  const size_t most = file != nullptr ? smaller(capacity, share_of_addresses()) : capacity;
  if (most < size) return ENOMEM;
  const size_t ahead = file != nullptr ? 2 * kLeastAhead : 0;
  Mapping mapping = place_far(smaller(size + ahead, most), capacity);
  if (mapping.start == nullptr) mapping = place_whole(size, smaller(most, share_of_addresses()));
  if (mapping.start == nullptr) return ENOMEM;
  mapping.is_file = file != nullptr;
  before_newest = newest;
  newest = mapping;
  if (file != nullptr) {
    if (const int error = file->map_at(mapping.start, mapping.size, MAP_SHARED); error != 0) {
      discard_mapping();
      return error;
    }
    sys::unlock_pages(mapping.start, mapping.size);
    // Read-ahead would bring in large folios, and a store would then take disk for a whole one.
    sys::call(SYS_madvise, mapping.start, mapping.size, MADV_RANDOM);
  }
  capacity = mapping.capacity;
  header = reinterpret_cast<format::Process*>(mapping.start);
  return 0;
}

int create_segment_mapping(size_t least, size_t& capacity, format::Process*& header, int& id) {
  // After mlockall the kernel fills in every new mapping at once.
  constexpr size_t kMostLocked = 4 << 20;
  void* probe = sys::map(sys::page_size(), PROT_READ, sys::kAnonymous, -1);
  if (probe != nullptr && sys::unlock_pages(probe, sys::page_size()))
    capacity = smaller(capacity, kMostLocked);
  if (probe != nullptr) sys::unmap(probe, sys::page_size());

  const Mapping mapping = place_whole(least, smaller(capacity, share_of_addresses()));
  if (mapping.start == nullptr) return ENOMEM;
  id = create_segment(format::SegmentKind::kWindow, mapping.size);
  if (id < 0 || attach_segment(id, mapping.start) == nullptr) {
    if (id >= 0) remove_segment(id);
    sys::unmap(mapping.start - kRoomBeforeFile, kRoomBeforeFile + mapping.size);
    return id < 0 ? -id : ENOMEM;
  }
  sys::unlock_pages(mapping.start, mapping.size);
  sys::call(SYS_madvise, mapping.start, mapping.size, MADV_DONTDUMP);
  newest = mapping;
  capacity = mapping.size;
  header = reinterpret_cast<format::Process*>(mapping.start);
  return 0;
}

void discard_mapping() {
  sys::unmap(newest.start - kRoomBeforeFile, kRoomBeforeFile + newest.size);
  newest = before_newest;
}

size_t grow_mapping(size_t size, bool is_essential) {
  const size_t ahead = newest.is_file ? kLeastAhead : 0;
  if (size + ahead <= newest.size || newest.size == newest.capacity) return newest.size;
  // The program may set its limit at any time.
  const size_t share = share_of_addresses();
  if (share < newest.capacity) shrink_ancestors();
  const size_t wanted = smaller(size + 2 * ahead, smaller(share, newest.capacity));
  if (wanted > newest.size) resize(newest, wanted);
  if (is_essential || newest.size == newest.capacity) return newest.size;
  const size_t for_detail = smaller(newest.size - smaller(ahead, newest.size / 4), share / 4 * 3);
  return sys::round_down_to_page(for_detail);
}

void grow_mapping_to_capacity() {
  const size_t wanted = smaller(share_of_addresses(), newest.capacity);
  if (wanted > newest.size) resize(newest, wanted);
}

bool let_go_of_ancestor(const char* path) {
  if (exchange(newest.is_let_go, true) || !newest.is_file) return newest.is_copy;
  const sys::File file(path, O_RDONLY | O_NOFOLLOW);
  size_t kept = newest.used();
  if (file.error() == 0 && !extend_with_zeroes(newest, kept)) kept = newest.size;
  newest.is_copy =
      file.error() == 0 && file.map_at(newest.start, kept, MAP_PRIVATE | MAP_NORESERVE) == 0;
  if (!newest.is_copy) {
    grow_mapping_to_capacity();
    extend_with_zeroes(newest, smaller(share_of_addresses(), newest.capacity));
    return false;
  }
  if (kept < newest.size) sys::map_zeroes_at(newest.start + kept, newest.size - kept);
  // Most children only call exec, and should not pay for a copy.
  const bool has_addresses_to_spare = sizeof(void*) == 8 && share_of_addresses() > SIZE_MAX / 32;
  if (kept <= kCopiedAtFork || !has_addresses_to_spare || !put_off_copy(file, kept))
    copy_now(file, kept);
  return true;
}

void shrink_ancestors() {
  for (UnfinishedCopy& copy : unfinished_copies) finish(copy);
}

}  // namespace callcap::runtime
