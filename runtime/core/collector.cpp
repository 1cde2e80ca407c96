#include "runtime/core/collector.h"

#include "common/recording/shared/switches.h"
#include "runtime/core/process.h"

namespace callcap::runtime {

void watch_calls(const Collector& collector) {
  uint32_t index = 0;
  while (kCollectors[index] != &collector) ++index;
  __atomic_fetch_or(&timing.watchers, 1U << index, __ATOMIC_SEQ_CST);
  if (process.header == nullptr) return;
  const ProcessView view = own_process_view();
  view.for_each_thread([&](Thread& thread) { leave_fast_path(thread); });
}

}  // namespace callcap::runtime
