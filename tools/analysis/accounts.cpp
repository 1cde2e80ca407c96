#include "tools/analysis/accounts.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace callcap::analysis {
namespace {

// While a thread runs, the kernel's account is a timer tick behind.
constexpr double kShortestWatchNs = 50e6;

double share_of(uint64_t part, double whole) {
  return whole > 0 ? std::min(static_cast<double>(part) / whole, 1.0) : 0;
}

}  // namespace

Account settle_account(const RawThread& thread, double ns_per_tick, const ByState& seen,
                       double deviation_ns) {
  const reader::RawAccount& watched = thread.account;
  const reader::RawFinalAccount& whole = thread.final_account;
  const double all_ns = std::accumulate(seen.begin(), seen.end(), 0.0);
  const auto watched_ns = static_cast<double>(watched.watched_ns);
  Account account{seen, share_of(watched.system_ns, static_cast<double>(watched.cpu_ns))};
  auto& [running_ns, blocked_ns, queued_ns, unknown_ns] = account.ns;

  const double scale = watched_ns > all_ns ? all_ns / watched_ns : 1;
  queued_ns = static_cast<double>(watched.queued_ns) * scale;
  double most_blocked_ns = seen[kBlocked] + 2 * deviation_ns;
  // A thread that did not record all its life has used more than its paths have.
  if (whole.ticks != 0 &&
      std::abs(static_cast<double>(whole.ticks) * ns_per_tick - all_ns) < all_ns / 50 + 100'000) {
    running_ns = static_cast<double>(whole.user_ns + whole.system_ns);
    account.system_share = share_of(whole.system_ns, running_ns);
    account.is_final = true;
    if (whole.has_slept && whole.was_preempted) {
      // Only the sampler reads the time in the queue, so only what it watched can prove a wait.
      const double proven_ns = watched_ns - static_cast<double>(watched.cpu_ns + watched.queued_ns);
      most_blocked_ns = std::clamp(proven_ns, seen[kBlocked], most_blocked_ns);
      unknown_ns = std::clamp(all_ns - running_ns - queued_ns - seen[kBlocked], 0.0, unknown_ns);
    } else {
      most_blocked_ns = whole.has_slept ? most_blocked_ns + unknown_ns : 0;
      unknown_ns = 0;
    }
  } else if (watched_ns >= kShortestWatchNs) {
    const double unwatched = 1 - share_of(watched.watched_ns, all_ns - unknown_ns);
    running_ns = static_cast<double>(watched.cpu_ns) * scale + unwatched * seen[kRunning];
    queued_ns += unwatched * seen[kQueued];
  } else {
    running_ns -= std::max(queued_ns - seen[kQueued], 0.0);
    queued_ns = 0;
    most_blocked_ns = seen[kBlocked];
  }
  // What nothing explains is time that a virtual machine's host took, and counts as queued.
  const double known_ns = std::max(all_ns - unknown_ns, 0.0);
  running_ns = std::clamp(running_ns, 0.0, known_ns);
  blocked_ns = std::clamp(known_ns - running_ns - queued_ns, 0.0, most_blocked_ns);
  queued_ns = std::max(known_ns - running_ns - blocked_ns, 0.0);
  return account;
}

}  // namespace callcap::analysis
