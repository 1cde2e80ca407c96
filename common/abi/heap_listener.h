// How the preloaded allocation interposers reach the runtime. They do not link it, since a shell
// that merely inherits LD_PRELOAD must not record.
#pragma once

#include <cstddef>
#include <cstdint>

namespace callcap::abi {

struct HeapListener {
  // What the runtime knew of a block; `owner` is null if nothing.
  struct Block {
    void* owner = nullptr;
    void* type = nullptr;
    size_t size = 0;
  };

  void (*allocated)(void* address, size_t size);
  // These three are null unless releases matter. A block is forgotten before the allocator can give
  // its address to another thread, and then either released or, if realloc failed, restored.
  Block (*forget)(void* address);
  void (*released)(const Block& block);
  void (*restore)(void* address, const Block& block);
  // Null unless the allocator is timed.
  void (*spent)(uint64_t start_ticks);
  uint64_t (*ticks)();
};

}  // namespace callcap::abi

// Returns whether the program's calls of malloc come to the interposers.
extern "C" [[gnu::visibility("default")]] bool __callcap_listen_to_heap_v1(
    const callcap::abi::HeapListener* listener);
