// Notes what the kernel has counted for each thread as it ends. The sampler cannot: a short thread
// may come and go between two of its looks.
#include <sys/resource.h>
#include <time.h>

#include <utility>

#include "common/recording/shared/clock.h"
#include "runtime/base/config.h"
#include "runtime/core/collector.h"
#include "runtime/core/fork.h"
#include "runtime/core/threads.h"

namespace callcap::runtime {
namespace {

bool keeps_accounts() { return config.mode == Mode::kAdaptive && config.sampler_id != 0; }

uint64_t to_ns(const timeval& time) {
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 +
         static_cast<uint64_t>(time.tv_usec) * 1000;
}

// Leaves it alone if the kernel will not say.
bool read_account(format::Account& account) {
  // Reading this clock brings the account up to date, which is otherwise a timer tick behind.
  unsigned long time[2];
  rusage usage;
  if (sys::call(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, time) != 0 ||
      sys::call(SYS_getrusage, RUSAGE_THREAD, &usage) != 0)
    return false;
  account.ticks = read_ticks(config.clock);
  account.user_ns = to_ns(usage.ru_utime);
  account.system_ns = to_ns(usage.ru_stime);
  account.sleeps = static_cast<uint32_t>(usage.ru_nvcsw);
  account.preemptions = static_cast<uint32_t>(usage.ru_nivcsw);
  return true;
}

void open_account(Thread& thread) {
  if (!keeps_accounts()) return;
  // A forked child's time counts from the fork, and so does the kernel's account.
  if (ticks_at_fork() != 0 && thread.tid == process.header->pid) {
    thread.last_reading.ticks = ticks_at_fork();
  } else {
    read_account(thread.last_reading);
  }
}

void settle_account() {
  Thread& thread = *local().thread;
  if (!keeps_accounts() || !is_attached(thread) || thread.last_reading.ticks == 0) return;
  using format::Account;
  const uint64_t end_ticks = read_ticks(config.clock);
  Account now;
  if (!read_account(now)) return;
  // The reading may have cost it the processor, and a finished thread's time was over by then.
  if (thread.finished != 0) now.ticks = end_ticks;
  const auto add_growth = [&](auto... field) {
    ((thread.account.*field += now.*field - std::exchange(thread.last_reading.*field, now.*field)),
     ...);
  };
  add_growth(&Account::ticks, &Account::user_ns, &Account::system_ns, &Account::sleeps,
             &Account::preemptions);
}

}  // namespace

extern constinit const Collector kAccountCollector{.suits_windows = true,
                                                   .start_thread = open_account,
                                                   .finish_thread = settle_account,
                                                   .end_process = settle_account};

}  // namespace callcap::runtime
