#include "runtime/core/state.h"

#include "common/base/hash.h"

namespace callcap::runtime {
namespace {

// Differs from every header, and from the null of a process that has not started.
constinit format::Process no_process{};

constexpr NoPath make_no_path() {
  NoPath path{};
  path.start.flags = Node::kMustJump;
  path.start.row = offsetof(NoPath, row) / abi::kRowUnit;
  return path;
}

constexpr Thread make_dormant_thread() {
  Thread thread{};
  thread.process.pointer = &no_process;
  return thread;
}

}  // namespace

constinit Timing timing;
constinit NoPath no_path = make_no_path();
constinit Thread dormant_thread = make_dormant_thread();
constinit Cursor dormant_cursor = {
    .current = {&no_path.start}, .stamp = 1, .at_start = {}, .timing_stamp = 0, .thread_number = 0};

uint32_t new_stamp() {
  static constinit uint32_t count = 0;
  const uint64_t serial = process.header != nullptr ? process.header->serial : 0;
  return static_cast<uint32_t>(scramble(serial << 32U | (fetch_add(count, 1) + 1))) | 1U;
}

}  // namespace callcap::runtime

extern "C" [[gnu::visibility("default"), gnu::alias("callcap_dormant_cursor")]]
callcap::format::Cursor __callcap_dormant_cursor_v3;
