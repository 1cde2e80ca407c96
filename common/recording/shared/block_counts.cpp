#include "common/recording/shared/block_counts.h"

#include "common/recording/format/stopwatch.h"

namespace callcap {

using format::BlockCounts;

// The thread and whoever flipped it may both do this at once, and then store the same.
void follow_stopwatch(const format::Thread& thread, BlockCounts& counts) {
  for (;;) {
    const bool stops = !format::stopwatch::is_running(load(thread.stopwatch));
    const auto wanted = stops ? BlockCounts::State::kStopped : BlockCounts::State::kCounting;
    if (load(counts.state) == wanted) return;
    store(counts.state, BlockCounts::State::kChanging);
    for (size_t index = 0; index < counts.count(); ++index) {
      const uint64_t offset = load(counts.offset(index));
      if (((offset & BlockCounts::kStopped) != 0) == stops) continue;
      const uint64_t rest = (load(counts.live(index)) - offset) & ~BlockCounts::kStopped;
      store(counts.offset(index), stops ? rest | BlockCounts::kStopped : rest);
    }
    store(counts.state, wanted);
  }
}

BlockCounts* block_counts_of(const ProcessView& process, const format::Node& node) {
  const format::Function* function = process.follow(node.function);
  if (function == nullptr || function->block_counters <= 1) return nullptr;
  return process.record_at<BlockCounts>(process.address_of(&node) -
                                        BlockCounts::size_for(function->block_counters - 1));
}

}  // namespace callcap
