#include "runtime/core/open_scopes.h"

#include "common/base/hash.h"
#include "common/base/utf8.h"
#include "runtime/base/on_demand.h"
#include "runtime/core/threads.h"

namespace callcap::runtime {
namespace {

// The program's own copy of a name may be gone by the time that it is needed.
struct Names {
  static constexpr uint32_t kCapacity = 1024;
  uint32_t used;
  uint32_t places[2 * kCapacity];  // Each plus 1.
  char texts[kCapacity][kMaxCommentBytes + 1];
};
constinit OnDemand<Names> known_names;

const char* lasting_copy_of(const char* name) {
  Names* names = known_names.make();
  if (name == nullptr || names == nullptr) return nullptr;
  for (auto hash = static_cast<uint32_t>(hash_text(name, 1));; ++hash) {
    uint32_t& place = names->places[hash % (2 * Names::kCapacity)];
    if (const uint32_t known = load(place); known != 0) {
      const char* text = names->texts[known - 1];
      const char* rest = text::after(name, text);
      if (rest != nullptr && (*rest == '\0' || rest > name + kMaxCommentBytes - 4)) return text;
      continue;
    }
    const uint32_t fresh =
        load(names->used) < Names::kCapacity ? fetch_add(names->used, 1) : Names::kCapacity;
    if (fresh >= Names::kCapacity) return "[other scopes]";
    text::copy(names->texts[fresh], name, utf8_prefix_length(name, kMaxCommentBytes));
    replace(place, 0, fresh + 1);
    return names->texts[fresh];
  }
}

// Those that deeper frames have left open.
void drop_abandoned(OpenScopes& open, uintptr_t stack_address) {
  constexpr uintptr_t kPushedArguments = 15;
  while (open.count > 0 && open.count <= OpenScopes::kCapacity &&
         !open.scopes[open.count - 1].is_carried &&
         open.scopes[open.count - 1].stack_address + kPushedArguments < stack_address)
    --open.count;
}

}  // namespace

void note_scope_begun(const char* name, uintptr_t stack_address, bool is_carried) {
  static_assert(sizeof(OpenScopes) <= sys::kSmallestPage);
  OpenScopes*& open = local().open_scopes;
  if (open == nullptr) {
    open = static_cast<OpenScopes*>(sys::map_anonymous(sizeof(OpenScopes)));
    if (open == nullptr) return;
    watch_for_own_end();
  }
  drop_abandoned(*open, stack_address);
  if (const uint32_t index = open->count++; index < OpenScopes::kCapacity)
    open->scopes[index] = {stack_address, lasting_copy_of(name), is_carried};
}

void note_scope_ended(uintptr_t stack_address) {
  constexpr uintptr_t kHelpersFrame = 256;
  OpenScopes* open = local().open_scopes;
  if (open == nullptr) return;
  drop_abandoned(*open, stack_address - kHelpersFrame);
  if (open->count > 0) --open->count;
}

void release_open_scopes() {
  if (const OpenScopes* open = exchange(local().open_scopes, nullptr))
    sys::unmap(open, sizeof *open);
}

}  // namespace callcap::runtime
