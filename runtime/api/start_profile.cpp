// A member of its own archive: the linker takes it, and with it the note, only into a module that
// calls StartProfile. So the runtime knows to wait before any code of the program has run.
#include "cecap.h"
#include "common/abi/notes.h"

namespace {

[[gnu::used, gnu::section(".note.callcap"), gnu::aligned(4)]]
constexpr callcap::abi::Note kNote;

}  // namespace

extern "C" [[gnu::visibility("default")]] int __callcap_start_profile(int level, unsigned long id);

int StartProfile(int nLevel, unsigned long dwId) { return __callcap_start_profile(nLevel, dwId); }
