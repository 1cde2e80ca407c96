#include "runtime/core/state.h"

namespace callcap::runtime {
namespace {

constinit Node* no_slots[1] = {&no_node};

// Differs from every header, and from the null of a process that has not started.
constinit format::Process no_process{};

constexpr Node make_no_node() {
  Node node{};
  node.record.size = sizeof node;
  node.slots.pointer = no_slots;
  return node;
}

constexpr Thread make_dormant_thread() {
  Thread thread{};
  thread.handle.pointer = no_cells;
  thread.node.pointer = &no_node;
  thread.process.pointer = &no_process;
  return thread;
}

}  // namespace

constinit Timing timing;
__thread ThreadState local;
constinit Node no_node = make_no_node();
constinit Cell no_cells[abi::kWindowCells] = {};
constinit Thread dormant_thread = make_dormant_thread();

}  // namespace callcap::runtime

__thread callcap::format::Thread* __callcap_thread_v1 = &callcap::runtime::dormant_thread;

extern "C" [[gnu::visibility("default"), gnu::alias("callcap_dormant_thread")]]
callcap::format::Thread __callcap_dormant_thread_v1;
