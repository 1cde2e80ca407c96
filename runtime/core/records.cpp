#include "core/records.h"

namespace callcap::runtime {
namespace {

// Blocks start small, for the many threads that do little, and double up to this size.
constexpr size_t kLargestBlock = size_t{64} << 10U;
constexpr size_t kBlockWhenLow = size_t{2} << 10U;

bool start_block(Thread& thread, size_t room, Need need, const BlockedSignals& blocked) {
  size_t size = load(process.low_on_memory) ? kBlockWhenLow : thread.next_block_size;
  if (size < kBlockHeaderSize + room) {
    size = (kBlockHeaderSize + room + kCacheLine - 1) & ~(kCacheLine - 1);
  }
  const ProcessLock lock(blocked);
  auto* block = reinterpret_cast<char*>(allocate_block(size, need));
  if (block == nullptr) return false;
  thread.block_cursor.set(block + kBlockHeaderSize);
  thread.block_end.set(block + size);
  if (thread.next_block_size < kLargestBlock) thread.next_block_size *= 2;
  return true;
}

}  // namespace

format::Record* allocate_record(Thread& thread, size_t size, Need need,
                                const BlockedSignals& blocked) {
  size = record_size(size);
  const auto left = static_cast<size_t>(thread.block_end.get() - thread.block_cursor.get());
  if (size > left && !start_block(thread, size, need, blocked)) return nullptr;
  auto* record = reinterpret_cast<format::Record*>(thread.block_cursor.get());
  thread.block_cursor.set(thread.block_cursor.get() + size);
  store(record->size, static_cast<uint32_t>(size));
  return record;
}

}  // namespace callcap::runtime
