#include "common/kernel_counters.h"

#include <linux/perf_event.h>

#include "common/settings.h"
#include "common/sys.h"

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
    if (counters.count == format::kMaxKernelCounters) return false;
    counters.chosen[counters.count++] = &counter;
    return true;
  }
  return false;
}

}  // namespace

bool parse_counters(const char* text, KernelCounters& counters) {
  const bool valid =
      for_each_item(text, [&](const char* name) { return add_counter(name, counters); });
  if (!valid) counters.count = 0;
  return valid;
}

int open_counter(const KernelCounter& counter) {
  perf_event_attr attributes;
  for (size_t index = 0; index < sizeof attributes; ++index)
    reinterpret_cast<char*>(&attributes)[index] = 0;
  attributes.type = counter.type;
  attributes.size = sizeof attributes;
  attributes.config = counter.config;
  // User mode alone needs no privilege, but these two happen only in the kernel.
  const bool in_kernel =
      counter.type == PERF_TYPE_SOFTWARE && (counter.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                             counter.config == PERF_COUNT_SW_CPU_MIGRATIONS);
  attributes.exclude_kernel = in_kernel ? 0 : 1;
  attributes.exclude_hv = 1;
  return static_cast<int>(
      sys::call(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

const char* why_counter_failed(int error) {
  if (error == EACCES || error == EPERM) {
    return "the kernel forbids it; lower kernel.perf_event_paranoid to 1, or allow perf_event_open "
           "in the container";
  }
  if (error == EMFILE || error == ENFILE) return "no file descriptor is left; raise `ulimit -n`";
  if (error == ENOSYS) return "this kernel has no perf_event_open";
  return "this machine lacks it, as virtual machines often do; page-faults and context-switches "
         "need no hardware";
}

}  // namespace callcap
