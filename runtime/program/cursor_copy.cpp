// An object that goes into programs, but not into shared libraries. Their hooks then read this copy
// of the pointer to the cursor, at a constant offset, and not the runtime's through the GOT. That
// saves each hook a load. The plugin gives a `main` with hooks the same.
#include "common/abi/notes.h"
#include "common/recording/format/tree.h"

using callcap::format::Cursor;

extern "C" {

[[gnu::visibility("default")]] extern Cursor __callcap_dormant_cursor_v3;

[[gnu::weak, gnu::visibility("hidden"), gnu::tls_model("initial-exec")]]
__thread Cursor* __callcap_cursor_v3 = &__callcap_dormant_cursor_v3;

[[gnu::used]] static Cursor** callcap_find_copy() { return &__callcap_cursor_v3; }
}

static_assert(static_cast<int>(callcap::abi::NoteType::kCursorCopy) == 3);
asm(R"(.pushsection .note.callcap, "a", @note
  .p2align 2
  .long 8, 4, 3
  .asciz "callcap"
  .long callcap_find_copy - .
  .popsection)");
