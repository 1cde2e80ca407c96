#include "runtime/core/old_windows.h"

#include "runtime/core/callers.h"
#include "runtime/core/mapping.h"
#include "runtime/core/stack_walk.h"

namespace callcap::runtime {
namespace {

struct Window {
  char* begin;  // Of the room before its header. Null if the place is free.
  size_t size;
  size_t kept;  // What is left of it once it is retired.
  uint32_t holders;
};

// A further one is never unmapped, and has the last place.
constexpr uint32_t kMostWindows = 64;
constinit Window windows[kMostWindows + 1] = {};
constinit Window* open_one = nullptr;  // Null once it is retired.
constinit bool has_other_stacks = false;

uint64_t bit_of(const Window* window) {
  return window != nullptr && window != windows + kMostWindows ? uint64_t{1} << (window - windows)
                                                               : 0;
}

template <class Visit>
void for_each_in(uint64_t chosen, Visit visit) {
  for (Window* window = windows; chosen != 0; ++window, chosen >>= 1U) {
    if ((chosen & 1U) != 0) visit(*window);
  }
}

// A suspended fiber's stack cannot be searched, so then only the memory goes.
void drop_holder(Window& window) {
  if (fetch_add(window.holders, UINT32_MAX) != 1 || bit_of(&window) == 0) return;
  const size_t size = window.kept;
  const char* begin = exchange(window.begin, nullptr);
  if (has_fibers || load(has_other_stacks)) {
    sys::map_anonymous_at(begin, size);
  } else {
    sys::unmap(begin, size);
  }
}

// Callees may have saved a function's registers, so all below the outermost hooks is searched.
[[gnu::noinline]] uint64_t windows_on_stack(uint64_t candidates) {
  StackWalk walk(StackWalk::kWholeStack);
  uintptr_t begin = 0;
  uintptr_t end = 0;
  uint64_t found = 0;
  const auto consider = [&](uintptr_t word) {
    for_each_in(candidates & ~found, [&](const Window& window) {
      if (word - reinterpret_cast<uintptr_t>(window.begin) < window.kept) found |= bit_of(&window);
    });
  };
  for (; walk.next_frame(); begin = walk.frame_end()) {
    if (!has_hooks(walk.code())) continue;
    for (const unsigned number : arch::kCalleeSaved) consider(walk.registers().values[number]);
    end = walk.frame_end();
    for (uintptr_t at = begin, word = 0; at < end && walk.read(at, word); at += sizeof word)
      consider(word);
  }
  return walk.has_reached_own_base() ? found : candidates;
}

}  // namespace

void note_new_window(format::Process& header, size_t size) {
  Window* window = windows;
  while (bit_of(window) != 0 && load(window->begin) != nullptr) ++window;
  // The process itself holds it until it is retired.
  *window = {reinterpret_cast<char*>(&header) - kRoomBeforeFile, kRoomBeforeFile + size, 0, 1};
  store(open_one, window);
}

void keep_addresses_of_windows() { store(has_other_stacks, true); }

void hold_on_to_window() {
  if ((local().old_windows & bit_of(open_one)) != 0) return;
  local().old_windows |= bit_of(open_one);
  fetch_add(open_one->holders, 1);
}

void retire_window() {
  if (open_one == nullptr) return;
  Window& window = *open_one;
  const ProcessView view(reinterpret_cast<format::Process*>(window.begin + kRoomBeforeFile),
                         window.size - kRoomBeforeFile);
  // A cell of zeroes has its row just after it.
  const size_t reach = kRoomBeforeFile + view.used() + abi::kColumns * sizeof(Cell);
  if (window.kept == 0) window.kept = smaller(sys::whole_pages(reach), window.size);
  auto* zeroes = static_cast<char*>(sys::map_anonymous(window.kept));
  if (zeroes != nullptr) {
    view.for_each_thread([&](const Thread& thread) {
      const auto offset =
          static_cast<size_t>(reinterpret_cast<const char*>(&thread) - window.begin);
      if (offset + sizeof thread > window.kept) return;
      auto& stand_in = *reinterpret_cast<Thread*>(zeroes + offset);
      stand_in.cursor.current.set(&no_path.start);
      stand_in.cursor.stamp = new_stamp();
      stand_in.process.set(dormant_thread.process.get());
    });
  }
  const bool is_replaced =
      zeroes != nullptr && sys::move_mapping(zeroes, window.kept, window.begin);
  store(open_one, nullptr);
  if (!is_replaced && zeroes != nullptr) sys::unmap(zeroes, window.kept);
  if (window.kept < window.size) sys::unmap(window.begin + window.kept, window.size - window.kept);
  drop_holder(window);
}

void let_go_of_unused_windows() {
  const uint64_t retired = local().old_windows & ~bit_of(open_one);
  if (retired != 0) let_go_of_windows(retired & ~windows_on_stack(retired));
}

void let_go_of_windows(uint64_t chosen) {
  local().old_windows &= ~chosen;
  for_each_in(chosen, drop_holder);
}

void forget_other_threads() {
  for_each_in(UINT64_MAX, [](Window& window) {
    if (window.begin == nullptr) return;
    window.holders = (local().old_windows & bit_of(&window)) != 0 ? 2 : 1;
    if (&window != open_one) drop_holder(window);
  });
}

}  // namespace callcap::runtime
