#include "runtime/core/open_pairs.h"

#include "common/base/atomics.h"
#include "common/base/text.h"
#include "runtime/core/thread_state.h"

namespace callcap::runtime {

OpenPairs* own_open_pairs() {
  OpenPairs*& open_pairs = local().open_pairs;
  if (open_pairs == nullptr) {
    open_pairs = static_cast<OpenPairs*>(sys::map_anonymous(sizeof(OpenPairs)));
  }
  return open_pairs;
}

bool OpenPairs::make_room() {
  static_assert(kPerPage * sizeof(OpenPair) <= sys::kSmallestPage);
  if (count == kCapacity) return false;
  OpenPair*& page = pages[count / kPerPage];
  if (page == nullptr) page = static_cast<OpenPair*>(sys::map_anonymous(sys::kSmallestPage));
  return page != nullptr;
}

void OpenPairs::erase(size_t index) {
  for (; index + 1 < count; ++index) (*this)[index] = (*this)[index + 1];
  store(count, index);
}

void release_open_pairs() {
  OpenPairs* pairs = exchange(local().open_pairs, nullptr);
  if (pairs == nullptr) return;
  for (const OpenPair* page : pairs->pages) {
    if (page != nullptr) sys::unmap(page, sys::kSmallestPage);
  }
  sys::unmap(pairs, sizeof *pairs);
}

Node& yield_to_hooked_target(Node& site, const abi::Descriptor& entered, const char* hook_address) {
  Function& target = *site.function.get();
  // The name settles it where the target's address is a PLT entry.
  const bool is_target =
      (hook_address >= target.code_begin.get() && hook_address < target.code_end.get()) ||
      text::equal(target.strings(), entered.find(abi::Part::kName));
  OpenPairs* open = local().open_pairs;
  if (!is_target || open == nullptr || open->count == 0) return site;
  OpenPair& pair = (*open)[open->count - 1];
  if (pair.node != &site) return site;

  // Readers drop this site's nodes, and later pairs with this target add none.
  store(target.flags, target.flags | abi::kHookedCallSite);
  pair.node = pair.caller;
  pair.counts = false;
  return *pair.caller;
}

}  // namespace callcap::runtime
