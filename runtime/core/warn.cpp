#include "core/warn.h"

#include <sys/uio.h>
#include <unistd.h>

#include <csignal>

#include "common/atomics.h"
#include "common/limit_text.h"
#include "common/sys.h"
#include "core/guards.h"
#include "core/state.h"

namespace callcap::runtime {
namespace {

constexpr uint64_t signal_bit(int signal) { return uint64_t{1} << (signal - 1); }

}  // namespace

void warn(const Warning& warning) {
  const BlockedSignals blocked;
  uint64_t pending = 0;
  sys::call(SYS_rt_sigpending, &pending, sizeof pending);

  static constexpr char kPrefix[] = "callcap: warning: ";
  const iovec parts[] = {{const_cast<char*>(kPrefix), sizeof kPrefix - 1},
                         {const_cast<char*>(warning.c_str()), warning.size()},
                         {const_cast<char*>("\n"), 1}};
  const long result = sys::call(SYS_writev, STDERR_FILENO, parts, 3);

  // A closed pipe or a full-sized log raises a signal that the program must not get on our account.
  uint64_t raised = 0;
  if (result == -EPIPE) raised = signal_bit(SIGPIPE);
  if (result == -EFBIG) raised = signal_bit(SIGXFSZ);
  if ((raised & ~pending) != 0) {
    const long no_wait[2] = {0, 0};
    sys::call(SYS_rt_sigtimedwait, &raised, 0, no_wait, sizeof raised);
  }
}

void warn_of_trouble(const Warning& warning) {
  if (exchange(image.warned, 1) != 0) return;
  if (image.control == nullptr || exchange(image.control->warned, 1) == 0) warn(warning);
}

void warn_of_limit(format::Limit limit) {
  Warning warning;
  warn_of_trouble(warning << limit_cause(limit) << ", so the recording is incomplete; "
                          << limit_remedy(limit));
}

}  // namespace callcap::runtime
