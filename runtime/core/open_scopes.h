// The scopes that a thread has open, whether or not it records. A path that is read from the stack
// gets them back from here.
#pragma once

#include <cstdint>

namespace callcap::runtime {

struct OpenScope {
  uintptr_t stack_address;
  const char* name;
  bool is_carried;
};

struct OpenScopes {
  static constexpr uint32_t kCapacity = 160;
  uint32_t count;  // Those past the capacity are only counted.
  OpenScope scopes[kCapacity];
};

// `stack_address` lies just below the frame of the function that begins or ends it.
void note_scope_begun(const char* name, uintptr_t stack_address, bool is_carried);
void note_scope_ended(uintptr_t stack_address);
void release_open_scopes();

}  // namespace callcap::runtime
