#include "tools/sampler/kernel_sampler.h"

#include <algorithm>
#include <csignal>
#include <utility>

#include "common/recording/shared/file_names.h"
#include "common/recording/shared/tasks.h"

namespace callcap::sampler {
namespace {

constexpr uint64_t kExchangeIntervalNs = 20'000'000;
constexpr int64_t kSweepIntervalNs = 1'000'000'000;
// Each holds a copy of a stack.
constexpr size_t kMostUnwrittenSamples = 8192;

}  // namespace

KernelSampler::~KernelSampler() {
  if (!worker_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  worker_.join();
}

void KernelSampler::read() {
  const size_t known = read_.size();
  events_.read(read_);
  for (const KernelEvent& event : std::span(read_).subspan(known)) {
    if (!followed_.empty() && std::holds_alternative<KernelEvent::Fork>(event.what))
      followed_.insert(event.pid);
  }
}

void KernelSampler::follow_running(uint32_t pid) {
  read();
  if (!followed_.insert(pid).second) return;
  // All are listed first, since one that is born meanwhile may have inherited the events.
  std::vector<uint32_t> threads;
  ProcPath path;
  DirectoryReader tasks(proc_path(path, pid, "task"));
  while (const char* name = tasks.next()) threads.push_back(std::atoi(name));
  for (const uint32_t tid : threads) {
    if (tid != 0) events_.follow(tid);
  }
}

void KernelSampler::round(uint64_t now_ns, const Locate& locate) {
  read();
  for (KernelEvent& event : read_) {
    if (const auto* loss = std::get_if<KernelEvent::Loss>(&event.what)) lost_ += loss->events;
    // Its file may soon be gone.
    if (std::holds_alternative<binaries::Mapping>(event.what)) next_exchange_ns_ = 0;
    std::optional<Destination> destination;
    if (const auto* sample = std::get_if<KernelEvent::Sample>(&event.what)) {
      destination = locate(event.pid, sample->tid);
      if (!destination) continue;
      if (unwritten_samples_ == kMostUnwrittenSamples) {
        ++lost_;
        continue;
      }
      ++unwritten_samples_;
    }
    gathered_.push_back({std::move(event), std::move(destination)});
  }
  read_.clear();
  if (now_ns >= next_exchange_ns_) {
    next_exchange_ns_ = now_ns + kExchangeIntervalNs;
    exchange_jobs();
  }
}

bool KernelSampler::start_worker() {
  try {
    if (!worker_.joinable()) worker_ = std::thread(&KernelSampler::work, this);
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void KernelSampler::exchange_jobs() {
  if (!gathered_.empty() && !start_worker()) {
    lost_ += std::exchange(unwritten_samples_, 0);
    gathered_.clear();
  }
  std::vector<Job> resolved;
  {
    const std::lock_guard lock(mutex_);
    std::ranges::move(gathered_, std::back_inserter(waiting_));
    resolved.swap(resolved_);
  }
  if (!gathered_.empty()) changed_.notify_all();
  gathered_.clear();
  unwritten_samples_ -= resolved.size();
  for (const Job& job : resolved) {
    const bool is_in_kernel =
        std::get_if<KernelEvent::Sample>(&job.event.what)->kernel_pc.has_value();
    if (job.place)
      job.destination->records->add(
          *job.destination, *job.place, events_.interval_ns(),
          is_in_kernel ? std::optional(job.kernel_function) : std::nullopt);
    lost_ += job.place ? 0 : 1;
  }
}

void KernelSampler::finish() {
  exchange_jobs();
  {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return waiting_.empty() && !is_working_; });
  }
  exchange_jobs();
}

void KernelSampler::work() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  for (std::unique_lock lock(mutex_);;) {
    changed_.wait(lock, [&] { return is_closing_ || !waiting_.empty(); });
    if (is_closing_) return;
    std::vector<Job> jobs = std::exchange(waiting_, {});
    is_working_ = true;
    lock.unlock();
    std::ranges::stable_sort(jobs, {}, [](const Job& job) { return job.event.time_ns; });
    for (Job& job : jobs) {
      try {
        resolve(job);
      } catch (const std::bad_alloc&) {
        job.place.reset();
      }
    }
    lock.lock();
    for (Job& job : jobs) {
      if (job.destination) resolved_.push_back(std::move(job));
    }
    is_working_ = false;
    changed_.notify_all();
  }
}

void KernelSampler::resolve(Job& job) {
  auto& [time_ns, pid, what] = job.event;
  if (auto* sample = std::get_if<KernelEvent::Sample>(&what)) {
    job.place = find_place(spaces_.around(pid, sample->user.registers.pc, time_ns), sample->user);
    ++samples_;
    if (sample->kernel_pc)
      job.kernel_function = kernel_symbols_.name_at(*sample->kernel_pc, samples_);
  } else if (const auto* mapping = std::get_if<binaries::Mapping>(&what)) {
    spaces_.map(pid, *mapping, time_ns);
  } else if (const auto* fork = std::get_if<KernelEvent::Fork>(&what)) {
    spaces_.fork(fork->parent, pid);
  } else if (std::holds_alternative<KernelEvent::Exec>(what)) {
    spaces_.execute(pid);
  } else {
    spaces_.doubt_all();
  }
  if (std::abs(time_ns - last_sweep_ns_) < kSweepIntervalNs) return;
  last_sweep_ns_ = time_ns;
  spaces_.sweep();
}

}  // namespace callcap::sampler
