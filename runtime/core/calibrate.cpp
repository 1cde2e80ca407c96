#include "runtime/core/calibrate.h"

#include "common/base/atomics.h"
#include "common/recording/format/stopwatch.h"
#include "common/recording/shared/clock.h"
#include "common/recording/shared/switches.h"
#include "runtime/core/bursts.h"
#include "runtime/core/current.h"
#include "runtime/core/fast_path.h"
#include "runtime/core/threads.h"

// From calibration_probes.c, which the plugin compiles: these are the hooks that programs get.
extern "C" void callcap_probe_with_hooks();
extern "C" void callcap_probe_without_hooks();
extern "C" void callcap_probe_empty();

namespace callcap::runtime {
namespace {

constexpr unsigned kCallsPerProbe = 4;

// In ticks per kCostScale calls. The quickest batch is the one that nothing interrupted.
void lower_to_cost_of(void (*probe)(), unsigned calls_per_batch, uint64_t& best) {
  for (int batch = 0; batch < 8; ++batch) {
    const uint64_t start = read_ticks(config.clock);
    for (unsigned call = 0; call < calls_per_batch; ++call) probe();
    const uint64_t cost = (read_ticks(config.clock) - start) * format::kCostScale / calls_per_batch;
    if (cost < best) best = cost;
  }
}

// Each twice and in turn, since a burst of other work on the core can outlast all of one's batches.
uint64_t cost_of_hooks_in_one_call(unsigned probes_per_batch) {
  uint64_t with_hooks = UINT64_MAX;
  uint64_t without = UINT64_MAX;
  for (int turn = 0; turn < 2; ++turn) {
    lower_to_cost_of(callcap_probe_with_hooks, probes_per_batch, with_hooks);
    lower_to_cost_of(callcap_probe_without_hooks, probes_per_batch, without);
  }
  return with_hooks > without ? (with_hooks - without) / kCallsPerProbe : 0;
}

}  // namespace

void calibrate(format::Process& header) {
  // A tree outside the file, big enough never to ask for a block.
  Thread* scratch = build_thread(reinterpret_cast<char*>(&header) - kRoomBeforeFile,
                                 reinterpret_cast<char*>(empty_row()));
  ThreadState& state = local();
  Thread* real = exchange(state.thread, scratch);
  set_cursor(&scratch->cursor);
  const uint32_t watchers = exchange(timing.watchers, 0);

  // A stopped thread's hot paths go onto the fast path. A recording one's stay timed for this few
  // calls, and cost more where the thunks must look out for hot ones.
  constexpr unsigned kUntimedBatch = 128;
  constexpr unsigned kTimedBatch = 16;
  header.bare_call_cost = UINT64_MAX;
  lower_to_cost_of(callcap_probe_empty, kUntimedBatch, header.bare_call_cost);
  uint64_t clock_read_cost = UINT64_MAX;
  lower_to_cost_of([] { read_ticks(config.clock); }, kTimedBatch, clock_read_cost);
  timing.clock_read_ticks = static_cast<int64_t>(clock_read_cost / format::kCostScale);
  if (header.mode == Mode::kAdaptive) {
    clock_read_cost = UINT64_MAX;
    lower_to_cost_of([] { read_ticks_in_order(); }, kTimedBatch, clock_read_cost);
    header.clock_read_cost = static_cast<uint32_t>(clock_read_cost) | 1U;
  }
  header.untimed_call_cost = cost_of_hooks_in_one_call(kUntimedBatch);
  scratch->stopwatch = format::stopwatch::flipped(scratch->stopwatch, read_ticks(config.clock));
  set_current(*scratch, *scratch->root.get());
  leave_fast_path(*scratch);
  header.timed_event_cost = cost_of_hooks_in_one_call(kTimedBatch) / 2;
  store(timing.watchers, watchers);
  state.thread = real;
  set_cursor(&dormant_cursor);
}

}  // namespace callcap::runtime
