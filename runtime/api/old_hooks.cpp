// Code built with hook version 1 still links and runs. Its calls are counted as lost.
//
// Its hooks follow a thread's record to a window of cells. Here no key matches and no cell has an
// owner, so each takes a thunk and none writes anything that matters.
#include "runtime/base/warn.h"
#include "runtime/core/hooks.h"
#include "runtime/core/threads.h"

namespace {

struct OldThread {
  uint64_t record;
  char* handle;
  uint64_t rest[3];
};

alignas(64) constinit char window[32 << 10] = {};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

constinit OldThread __callcap_dormant_thread_v1 = {0, window, {}};
__thread const void* __callcap_new_type_v1;
void __callcap_keep_copy_v1(void* /*unused*/) {}
void __callcap_values_v1(const uint64_t* /*unused*/, uint32_t /*unused*/, uint32_t /*unused*/) {}
}
#pragma GCC visibility pop

// Returns something that serves both as a token and as a thread.
extern "C" void* callcap_enter_old_code() {
  using namespace callcap;
  using namespace callcap::runtime;
  count_lost_call(own_thread());
  format::Process* header = process.header;
  static constinit bool has_warned = false;
  if (header != nullptr && header->mode != Mode::kNever && header->has_old_hooks == 0) {
    header->has_old_hooks = 1;
    Warning warning;
    if (!exchange(has_warned, true))
      warn(warning << "some code was built with an older callcap (hook version 1), so its calls "
                      "are not recorded; rebuild it");
  }
  return &__callcap_dormant_thread_v1;
}
