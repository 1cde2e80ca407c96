#include "runtime/base/warn.h"

#include <sys/uio.h>
#include <unistd.h>

#include <csignal>

#include "common/base/atomics.h"
#include "common/base/sys.h"
#include "common/recording/terms/limits.h"
#include "runtime/base/config.h"
#include "runtime/base/guards.h"

namespace callcap::runtime {
namespace {

constexpr uint64_t signal_bit(int signal) { return uint64_t{1} << (signal - 1); }

void tell(const char* prefix, const Warning& line) {
  const iovec parts[] = {{const_cast<char*>(prefix), text::length(prefix)},
                         {const_cast<char*>(line.c_str()), line.size()},
                         {const_cast<char*>("\n"), 1}};
  write_without_signals(STDERR_FILENO, parts, 3);
}

}  // namespace

void warn(const Warning& warning) { tell("callcap: warning: ", warning); }

void tell_if_verbose(const Warning& line) {
  if ((config.prof & kVerbose) != 0) tell("callcap: ", line);
}

long write_without_signals(int fd, const iovec* parts, int count) {
  const BlockedSignals blocked;
  uint64_t pending = 0;
  sys::call(SYS_rt_sigpending, &pending, sizeof pending);

  const long result = sys::call(SYS_writev, fd, parts, count);
  uint64_t raised = 0;
  if (result == -EPIPE) raised = signal_bit(SIGPIPE);
  if (result == -EFBIG) raised = signal_bit(SIGXFSZ);
  if ((raised & ~pending) != 0) {
    const long no_wait[2] = {0, 0};
    sys::call(SYS_rt_sigtimedwait, &raised, 0, no_wait, sizeof raised);
  }
  return result;
}

void warn_of_trouble(const Warning& warning) {
  static constinit bool has_warned = false;
  if (exchange(has_warned, true)) return;
  if (config.control == nullptr || exchange(config.control->warned, 1) == 0) warn(warning);
}

void warn_of_limit(Limit limit) {
  Warning warning;
  warn_of_trouble(warning << limit_cause(limit) << ", so the recording is incomplete; "
                          << limit_remedy(limit));
}

}  // namespace callcap::runtime
