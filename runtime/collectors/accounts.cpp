// Notes what the kernel has counted for each thread as it ends. The sampler cannot: a short thread
// may come and go between two of its looks.
#include <sys/resource.h>
#include <time.h>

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
void read_account(format::Account& account) {
  // Reading this clock brings the account up to date, which is otherwise a timer tick behind.
  unsigned long time[2];
  rusage usage;
  if (sys::call(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, time) != 0 ||
      sys::call(SYS_getrusage, RUSAGE_THREAD, &usage) != 0)
    return;
  account.ticks = read_ticks(config.clock);
  account.user_ns = to_ns(usage.ru_utime);
  account.system_ns = to_ns(usage.ru_stime);
  account.sleeps = static_cast<uint64_t>(usage.ru_nvcsw);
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
  Account before;
  static constexpr uint64_t Account::* kFields[] = {&Account::ticks, &Account::user_ns,
                                                    &Account::system_ns, &Account::sleeps};
  for (const auto field : kFields) before.*field = thread.last_reading.*field;
  read_account(thread.last_reading);
  for (const auto field : kFields)
    thread.account.*field += thread.last_reading.*field - before.*field;
}

}  // namespace

extern constinit const Collector kAccountCollector{.suits_windows = true,
                                                   .start_thread = open_account,
                                                   .finish_thread = settle_account,
                                                   .end_process = settle_account};

}  // namespace callcap::runtime
