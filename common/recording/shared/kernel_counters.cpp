#include "common/recording/shared/kernel_counters.h"

#include <sys/resource.h>

#include <ctime>

#include "common/base/sys.h"
#include "common/recording/shared/settings.h"

namespace callcap {
namespace {

constexpr uint64_t read_misses(uint64_t cache) {
  return cache | PERF_COUNT_HW_CACHE_OP_READ << 8U | PERF_COUNT_HW_CACHE_RESULT_MISS << 16U;
}

constexpr KernelCounter kCounters[] = {
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"L1-dcache-load-misses", PERF_TYPE_HW_CACHE, read_misses(PERF_COUNT_HW_CACHE_L1D)},
    {"L1-icache-load-misses", PERF_TYPE_HW_CACHE, read_misses(PERF_COUNT_HW_CACHE_L1I)},
    {"LLC-load-misses", PERF_TYPE_HW_CACHE, read_misses(PERF_COUNT_HW_CACHE_LL)},
    {"dTLB-load-misses", PERF_TYPE_HW_CACHE, read_misses(PERF_COUNT_HW_CACHE_DTLB)},
};

bool add_counter(const char* name, KernelCounters& counters) {
  for (const KernelCounter& counter : kCounters) {
    if (!is_word(name, counter.name)) continue;
    for (size_t index = 0; index < counters.count; ++index) {
      if (counters.chosen[index] == &counter) return true;
    }
    if (counters.count == kMaxKernelCounters) return false;
    counters.chosen[counters.count++] = &counter;
    return true;
  }
  return false;
}

bool is_software(const KernelCounter& counter, uint64_t config) {
  return counter.type == PERF_TYPE_SOFTWARE && counter.config == config;
}

// The kernel keeps all other software counts for every thread anyway.
bool needs_perf_event(const KernelCounter& counter) {
  return counter.type != PERF_TYPE_SOFTWARE || is_software(counter, PERF_COUNT_SW_CPU_MIGRATIONS);
}

long open_perf_event(const KernelCounter& counter) {
  perf_event_attr attributes;
  for (size_t index = 0; index < sizeof attributes; ++index)
    reinterpret_cast<char*>(&attributes)[index] = 0;
  attributes.type = counter.type;
  attributes.size = sizeof attributes;
  attributes.config = counter.config;
  // Migrations happen in the kernel. Each writes a record, and so moves the head of a ring buffer.
  const bool is_migrations = counter.type == PERF_TYPE_SOFTWARE;
  attributes.sample_period = is_migrations ? 1 : 0;
  attributes.exclude_kernel = is_migrations ? 0 : 1;
  attributes.exclude_hv = 1;
  return sys::call(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

bool read_thread_account(uint64_t config, uint64_t& value) {
  if (config == PERF_COUNT_SW_TASK_CLOCK) {
    unsigned long time[2] = {0, 0};
    const long result = sys::call(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, time);
    value = uint64_t{time[0]} * 1'000'000'000 + time[1];
    return result == 0;
  }
  rusage usage;
  if (sys::call(SYS_getrusage, RUSAGE_THREAD, &usage) != 0) return false;
  value = config == PERF_COUNT_SW_CONTEXT_SWITCHES
              ? usage.ru_nvcsw + usage.ru_nivcsw
              : (config != PERF_COUNT_SW_PAGE_FAULTS_MAJ ? usage.ru_minflt : 0) +
                    (config != PERF_COUNT_SW_PAGE_FAULTS_MIN ? usage.ru_majflt : 0);
  return true;
}

}  // namespace

bool parse_counters(const char* text, KernelCounters& counters) {
  const bool valid =
      for_each_item(text, [&](const char* name) { return add_counter(name, counters); });
  if (!valid) counters.count = 0;
  return valid;
}

size_t KernelEvent::mapping_size() const {
  return (counter_->type == PERF_TYPE_SOFTWARE ? 2 : 1) * sys::page_size();
}

int KernelEvent::open(const KernelCounter& counter) {
  counter_ = &counter;
  if (!needs_perf_event(counter)) return 0;
  const long fd = open_perf_event(counter);
  if (fd >= 0) {
    pid_ = sys::pid();
    page_ = static_cast<perf_event_mmap_page*>(
        sys::map(mapping_size(), PROT_READ, MAP_SHARED, static_cast<int>(fd)));
    sys::call(SYS_close, fd);
  }
  int error = fd < 0 ? static_cast<int>(-fd) : 0;
  if (error == 0 && page_ == nullptr) error = ENOMEM;
  if (error == 0 && counter.type != PERF_TYPE_SOFTWARE && page_->cap_user_rdpmc == 0) error = EIO;
  if (error != 0) close();
  return error;
}

uint64_t KernelEvent::read_hardware() const {
  for (;;) {
    const uint32_t version = page_->lock;
    const uint32_t index = page_->index;
    int64_t count = page_->offset;
    if (index != 0) {
      const unsigned unused_bits = 64 - page_->pmc_width;
      count +=
          static_cast<int64_t>(arch::read_event_counter(index - 1) << unused_bits) >> unused_bits;
    }
    if (page_->lock == version) return static_cast<uint64_t>(count);
  }
}

bool KernelEvent::has_taken_turns() const {
  return page_ != nullptr && counter_->type != PERF_TYPE_SOFTWARE &&
         page_->time_running < page_->time_enabled;
}

bool KernelEvent::read(uint64_t& value) const {
  if (counter_ == nullptr) return false;
  if (page_ == nullptr) return read_thread_account(counter_->config, value);
  value = counter_->type == PERF_TYPE_SOFTWARE ? page_->data_head / sizeof(perf_event_header)
                                               : read_hardware();
  return true;
}

void KernelEvent::close() {
  // A forked child does not have the page.
  if (page_ != nullptr && pid_ == sys::pid())
    sys::unmap(const_cast<perf_event_mmap_page*>(page_), mapping_size());
  counter_ = nullptr;
  page_ = nullptr;
}

int try_counter(const KernelCounter& counter) {
  KernelEvent event{};
  const int error = event.open(counter);
  event.close();
  return error;
}

const char* why_counter_failed(int error) {
  if (error == EACCES || error == EPERM) {
    return "the kernel forbids it; lower kernel.perf_event_paranoid to 1, or allow perf_event_open "
           "in the container";
  }
  if (error == EMFILE || error == ENFILE) return "no file descriptor is left; raise `ulimit -n`";
  if (error == ENOMEM) return "no locked memory is left; raise `ulimit -l`";
  if (error == EIO) return arch::kWhyNoEventCounter;
  if (error == EBUSY)
    return "it had to take turns with other hardware counters, so its numbers are too low; ask for "
           "fewer";
  if (error == ENOSYS) return "this kernel has no perf_event_open";
  return "this machine lacks it, as virtual machines often do; page-faults and context-switches "
         "need no hardware";
}

}  // namespace callcap
