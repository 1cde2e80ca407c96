#include "runtime/base/environment.h"

#include <unistd.h>

#include <cerrno>

#include "runtime/base/warn.h"

extern "C" void* __libc_stack_end;

namespace callcap::runtime {
namespace {

// The initial stack: the argument count, the arguments, a null, then the environment.
char** initial_environment() {
  auto* start = static_cast<char**>(__libc_stack_end);
  return start + reinterpret_cast<uintptr_t>(start[0]) + 2;
}

}  // namespace

// A .preinit_array function runs before libc has set `environ`; later, null means clearenv.
char** find_environment() {
  if (window_settings != nullptr) return window_settings;
  return environ == nullptr && program_invocation_name[0] == '\0' ? initial_environment() : environ;
}

void warn_of_bad_option(const char* variable, const char* choices) {
  Warning warning;
  warn(warning << variable << " must be " << choices << "; using the default");
}

}  // namespace callcap::runtime
