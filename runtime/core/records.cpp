#include "runtime/core/records.h"

namespace callcap::runtime {
namespace {

// Blocks start small, for the many threads that do little, and double up to this size.
constexpr size_t kLargestBlock = size_t{64} << 10U;
constexpr size_t kBlockWhenLow = size_t{2} << 10U;

bool start_block(Thread& thread, format::Room& block_room, size_t room, Need need) {
  const BlockedSignals blocked;
  if (ProcessLock::is_held_by_caller()) return false;
  const InRuntime in_runtime(thread);
  size_t size = load(process.low_on_memory) ? kBlockWhenLow : thread.next_block_size;
  if (size < kBlockHeaderSize + room) {
    size = (kBlockHeaderSize + room + kCacheLine - 1) & ~(kCacheLine - 1);
  }
  const ProcessLock lock(blocked);
  auto* block = reinterpret_cast<char*>(allocate_block(size, need));
  if (block == nullptr) return false;
  block_room.cursor.set(block + kBlockHeaderSize);
  block_room.end.set(block + size);
  if (thread.next_block_size < kLargestBlock) thread.next_block_size *= 2;
  return true;
}

}  // namespace

// Whoever sets a record's size owns it, and the cursor only follows. So readers find no gap, even
// if a signal handler never returns here.
format::Record* allocate_record(Thread& thread, format::Room& room, size_t size, Need need) {
  size = record_size(size);
  for (;;) {
    char* cursor = room.cursor.get();
    const auto left = static_cast<size_t>(room.end.get() - cursor);
    if (cursor != room.cursor.get()) continue;
    if (size > left) {
      if (!start_block(thread, room, size, need)) return nullptr;
      continue;
    }
    auto* record = reinterpret_cast<format::Record*>(cursor);
    const bool is_ours = replace_unlocked(record->size, 0, static_cast<uint32_t>(size));
    replace_unlocked(room.cursor.pointer, cursor, cursor + load(record->size));
    __builtin_prefetch(cursor + 4 * kCacheLine, 1);
    if (is_ours) return record;
  }
}

}  // namespace callcap::runtime
