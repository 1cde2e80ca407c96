#include "core/calibrate.h"

#include "common/clock.h"
#include "core/current.h"
#include "core/threads.h"
#include "format/gate.h"

// From calibration_probes.c, which the plugin compiles: these are the hooks that programs get.
extern "C" void callcap_probe_with_hooks();
extern "C" void callcap_probe_without_hooks();

namespace callcap::runtime {
namespace {

// In ticks per kCostScale calls. The quickest batch is the one that nothing interrupted.
uint64_t cost_of(void (*probe)(), unsigned calls_per_batch) {
  uint64_t best = UINT64_MAX;
  for (int batch = 0; batch < 8; ++batch) {
    const uint64_t start = read_ticks(image.clock);
    for (unsigned call = 0; call < calls_per_batch; ++call) probe();
    const uint64_t ticks = read_ticks(image.clock) - start;
    if (ticks < best) best = ticks;
  }
  return best * format::kCostScale / calls_per_batch;
}

uint64_t excess(uint64_t cost, uint64_t baseline) { return cost > baseline ? cost - baseline : 0; }

}  // namespace

void calibrate(format::Process& header) {
  // A tree outside the file, big enough never to ask for a block.
  alignas(64) static constinit char memory[48 << 10] = {};
  Thread* scratch = build_thread(memory, memory + sizeof memory);
  Thread* real = __callcap_thread_v1;
  set_own_thread(scratch);

  // A stopped thread's hot path goes onto the fast path, and a recording one's has no sampler.
  constexpr unsigned kUntimedBatch = 256;
  constexpr unsigned kTimedBatch = 64;
  header.untimed_call_cost = excess(cost_of(callcap_probe_with_hooks, kUntimedBatch),
                                    cost_of(callcap_probe_without_hooks, kUntimedBatch));
  scratch->gate = format::gate::flipped(scratch->gate, read_ticks(image.clock));
  set_current(*scratch, *scratch->root.get());
  header.timed_event_cost = excess(cost_of(callcap_probe_with_hooks, kTimedBatch),
                                   cost_of(callcap_probe_without_hooks, kTimedBatch)) /
                            2;
  set_own_thread(real);
}

}  // namespace callcap::runtime
