// Charges each allocation to the current path, so no stack is ever unwound.
#include "common/base/utf8.h"
#include "common/recording/shared/clock.h"
#include "runtime/base/warn.h"
#include "runtime/collectors/live_blocks.h"
#include "runtime/collectors/node_values.h"
#include "runtime/core/collector.h"
#include "runtime/core/current.h"
#include "runtime/core/fork.h"
#include "runtime/core/records.h"
#include "runtime/core/threads.h"

#pragma weak __callcap_listen_to_heap_v1

// Of jemalloc, mimalloc and tcmalloc, which a program may call past malloc and free.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] void sdallocx(void*, size_t, int);
[[gnu::weak, gnu::visibility("default")]] void mi_free(void*);
[[gnu::weak, gnu::visibility("default")]] void tc_free(void*);
}

namespace callcap::runtime {
namespace {

using format::AllocatedType;

constexpr uint32_t kMostHeapDumps = 1000;

struct Seen {
  AllocatedType* types[1024];
  uint32_t heap_dumps;
};

constinit Heap::Sight sight = Heap::Sight::kNone;

Thread* recording_thread() {
  const ThreadState& state = local();
  // A forked child is on a path before it has a record; a thread without hooks is on none.
  const bool is_on_path = is_attached(*state.thread) || state.cursor == &newborn_cursor;
  Thread* thread = is_on_path && !state.ignores_hooks ? own_thread() : nullptr;
  return thread != nullptr && is_recording(*thread) ? thread : nullptr;
}

AllocatedType* find_type(Thread& thread, const abi::Descriptor* descriptor, size_t size) {
  const uint64_t id =
      descriptor != nullptr ? descriptor->id : (size <= 1 ? 0 : 64 - __builtin_clzll(size - 1));
  AllocatedType*& bucket = per_recording<Seen>().types[static_cast<uint32_t>(id) % 1024];
  for (AllocatedType* type = load(bucket); type != nullptr; type = type->next_in_bucket.get()) {
    if (type->id == id) return type;
  }
  if (thread.out_of_memory != 0) return nullptr;
  const char* name = descriptor != nullptr ? descriptor->find(abi::Part::kName) : "";
  auto* type = allocate<AllocatedType>(thread, Need::kEssential, text::length(name) + 1);
  if (type == nullptr) return nullptr;
  type->id = id;
  text::copy(reinterpret_cast<char*>(type + 1), name, text::length(name));
  publish(*type);
  push_front(bucket, type, [&](AllocatedType* first) { type->next_in_bucket.set(first); });
  return type;
}

void change_live_bytes(uint64_t change) {
  Heap& heap = process.header->heap;
  const uint64_t live = fetch_add(heap.live_bytes, change) + change;
  for (uint64_t peak = load(heap.peak_bytes);
       live > peak && !compare_exchange(heap.peak_bytes, peak, live);) {
  }
}

void allocated(void* address, size_t size) {
  const abi::Descriptor* descriptor = local().new_type;
  local().new_type = nullptr;
  Thread* thread = recording_thread();
  if (thread == nullptr) return;
  format::NodeValues* values = values_of(*thread, current_node(*thread));
  if (values == nullptr) {
    fetch_add(process.header->heap.lost_blocks, 1);
    return;
  }
  add_unlocked(values->allocations.blocks, 1);
  add_unlocked(values->allocations.bytes, size);
  AllocatedType* type =
      (config.prof & kAllocPerClass) != 0 ? find_type(*thread, descriptor, size) : nullptr;
  if (type != nullptr) {
    fetch_add(type->allocations.blocks, 1);
    fetch_add(type->allocations.bytes, size);
  }
  if ((config.prof & kProfGc) == 0) return;
  if ((config.prof & kGcSummary) != 0) change_live_bytes(size);
  if (!remember_block(address, {values, type, size}))
    fetch_add(process.header->heap.lost_blocks, 1);
}

void add_release(Allocations& allocations, size_t size) {
  fetch_add(allocations.freed_blocks, 1);
  fetch_add(allocations.freed_bytes, size);
}

void released(const HeapBlock& block) {
  auto& values = *static_cast<format::NodeValues*>(block.owner);
  prepare_change(values);
  add_release(values.allocations, block.size);
  if (block.type != nullptr)
    add_release(static_cast<AllocatedType*>(block.type)->allocations, block.size);
  if ((config.prof & kGcSummary) != 0) change_live_bytes(-uint64_t{block.size});
}

void restore(void* address, const HeapBlock& block) { remember_block(address, block); }

uint64_t ticks() { return read_ticks(config.clock); }

void spent(uint64_t start) {
  const uint64_t end = ticks();
  if (Thread* thread = recording_thread()) add_unlocked(thread->allocator_ticks, end - start);
}

template <class Visit>
void for_each_path_with_live_blocks(Visit visit) {
  for (format::NodeValues* values = newest_values(); values != nullptr;
       values = values->older.get()) {
    const Allocations& all = values->allocations;
    const uint64_t freed_blocks = load(all.freed_blocks);
    const uint64_t freed_bytes = load(all.freed_bytes);
    if (load(all.blocks) != freed_blocks)
      visit(values->node.get(), load(all.blocks) - freed_blocks, load(all.bytes) - freed_bytes);
  }
}

bool dump_heap(Thread& thread, const char* label) {
  using Entry = format::HeapDump::Entry;
  if (fetch_add(per_recording<Seen>().heap_dumps, 1) >= kMostHeapDumps ||
      load(process.low_on_memory))
    return false;
  size_t room = 16;  // For paths that other threads add meanwhile.
  for_each_path_with_live_blocks([&](auto... /*entry*/) { ++room; });
  auto* dump = allocate<format::HeapDump>(thread, Need::kExtra, room * sizeof(Entry));
  if (dump == nullptr) return false;
  dump->time_ns = static_cast<int64_t>(monotonic_ns());
  text::copy(dump->label, label, utf8_prefix_length(label, kMaxCommentBytes));
  for_each_path_with_live_blocks([&](Node* node, uint64_t blocks, uint64_t bytes) {
    if (dump->count == room) return;
    Entry& entry = reinterpret_cast<Entry*>(dump + 1)[dump->count++];
    entry.node.set(node);
    entry.blocks = blocks;
    entry.bytes = bytes;
  });
  publish(*dump);
  return true;
}

// Connects to the preloaded interposers.
void start_counting_allocations() {
  if ((config.prof & (kProfAlloc | kProfGc)) == 0) return;
  static constinit abi::HeapListener listener{allocated, nullptr, nullptr,
                                              nullptr,   nullptr, nullptr};
  if ((config.prof & kProfGc) != 0) {
    listener.forget = forget_block;
    listener.released = released;
    listener.restore = restore;
  }
  if ((config.prof & kGcSummary) != 0) {
    listener.spent = spent;
    listener.ticks = ticks;
  }
  using Sight = Heap::Sight;
  if (__callcap_listen_to_heap_v1 != nullptr) {
    sight = __callcap_listen_to_heap_v1(&listener) ? Sight::kAll : Sight::kOwnAllocator;
    if (sight == Sight::kAll && (sdallocx != nullptr || mi_free != nullptr || tc_free != nullptr))
      sight = Sight::kAllButOwnInterface;
  } else {
    Warning warning;
    warn(warning << "allocations cannot be seen; run the program under `callcap record`, and link "
                    "it without -static");
  }
  if (process.header != nullptr) process.header->heap.sight = sight;
}

void ask_for_types() {
  if ((config.prof & kAllocPerClass) != 0) flags_for_hooks |= abi::kWatched;
}

void describe_sight(format::Process& header) { header.heap.sight = sight; }

}  // namespace

extern constinit const Collector kAllocationCollector{.configure = ask_for_types,
                                                      .start_program = start_counting_allocations,
                                                      .start_process = describe_sight};

}  // namespace callcap::runtime

// Code built with -g calls this before each `new`, if the runtime has asked for that.
extern "C" [[gnu::visibility("default")]] void __callcap_new_type_v3(
    const callcap::abi::Descriptor* type) {
  callcap::runtime::local().new_type = type;
}

extern "C" [[gnu::visibility("default")]] void callcap_heap_dump(const char* label) {
  using namespace callcap::runtime;
  Thread* thread = own_thread();
  if (thread == nullptr || (config.prof & callcap::kDumpHeap) == 0) return;
  if (!dump_heap(*thread, label != nullptr ? label : ""))
    callcap::fetch_add(process.header->heap.lost_dumps, 1);
}
