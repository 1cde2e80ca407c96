#include "runtime/core/thread_state.h"

#include "runtime/arch/layout.h"
#include "runtime/base/guards.h"
#include "runtime/base/notes.h"

extern "C" intptr_t callcap_find_thread_state(intptr_t* descriptor);

namespace callcap::runtime {
namespace {

static_assert(sizeof(ThreadState) <= THREAD_STATE_SIZE);

constinit intptr_t copy_offset = 0;  // From the thread pointer. 0 if the program has no copy.

char* thread_pointer() { return static_cast<char*>(__builtin_thread_pointer()); }

// Without static TLS this may call malloc.
void ask_loader(void* result) {
  intptr_t descriptor = 0;
  const intptr_t offset = callcap_find_thread_state(&descriptor);
  // For static TLS, the second word of a descriptor is the offset itself.
  if (descriptor == offset || reinterpret_cast<intptr_t*>(descriptor)[1] == offset)
    store(state_offset, offset);
  *static_cast<char**>(result) = thread_pointer() + offset;
}

}  // namespace

constinit intptr_t state_offset = 0;

ThreadState& find_thread_state() {
  ThreadState* state = nullptr;
  call_into_libc(ask_loader, static_cast<void*>(&state));
  return *state;
}

void set_cursor(Cursor* cursor) {
  store(local().cursor, cursor);
  if (copy_offset != 0) store(*reinterpret_cast<Cursor**>(thread_pointer() + copy_offset), cursor);
}

// The program's notes come first.
void find_cursor_copy() {
  for_each_note([](const abi::Note& note) {
    if (note.type != abi::NoteType::kCursorCopy || copy_offset != 0) return;
    const auto* distance = reinterpret_cast<const int32_t*>(&note + 1);
    auto* find = reinterpret_cast<char* (*)()>(reinterpret_cast<intptr_t>(distance) + *distance);
    copy_offset = find() - thread_pointer();
  });
}

IgnoredHooks::IgnoredHooks() {
  state_.ignores_hooks = true;
  set_cursor(&dormant_cursor);
}

IgnoredHooks::~IgnoredHooks() {
  if (state_.cursor == &dormant_cursor) set_cursor(cursor_);
  state_.ignores_hooks = were_ignored_;
}

}  // namespace callcap::runtime
