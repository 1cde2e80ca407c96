// A library that is opened with RTLD_DEEPBIND looks in libc before it looks in a preloaded library.
// So only libc's own table of symbols can lead it to an interposer.
#pragma once

#include <span>

namespace callcap::heap {

struct Redirection {
  const char* symbol;
  void* replacement;
  void** original;  // Gets libc's function.
};

// Holds for all that is looked up in libc from now on. Does nothing if the table cannot be written.
void redirect_libc_symbols(std::span<const Redirection> redirections);

}  // namespace callcap::heap
