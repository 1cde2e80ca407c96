#include "tools/analysis/interval.h"

#include <algorithm>
#include <map>

#include "tools/analysis/folds.h"
#include "tools/analysis/timeline.h"

namespace callcap::analysis {
namespace {

using reader::RawAccount;
using reader::RawIntervals;
using reader::RawSamples;
using reader::RawStackSamples;

void take_away(uint64_t earlier, uint64_t& later) { later -= std::min(later, earlier); }

template <class T>
void take_away(const T& earlier, T& later, std::initializer_list<uint64_t T::*> fields) {
  for (const auto field : fields) take_away(earlier.*field, later.*field);
}

template <class Map>
void take_away_at(const typename Map::key_type& key, uint64_t earlier, Map& later) {
  const auto found = later.find(key);
  if (found == later.end()) return;
  take_away(earlier, found->second);
  if (found->second == 0) later.erase(found);
}

class Subtraction {
 public:
  Subtraction(const RawProcess& earlier, RawProcess& later) : earlier_(earlier), later_(later) {
    same_.reserve(earlier.nodes.size());
    NodeIndex next = 0;
    for (const RawNode& node : earlier.nodes) {
      while (next < later.nodes.size() && later.nodes[next].place < node.place) ++next;
      const bool is_same = next < later.nodes.size() && later.nodes[next].place == node.place &&
                           later.nodes[next].function == node.function;
      same_.push_back(is_same ? next : kNone);
    }
  }

  void run() {
    take_nodes();
    take_threads();
    take_all(
        &RawProcess::fast_calls, [](const auto& one) { return std::pair(one.callee, uint64_t{0}); },
        [](auto& earlier, auto& later) {
          // A path that is called from several places has several entries.
          for (const auto field : {&reader::RawFastCalls::calls, &reader::RawFastCalls::in_thunk}) {
            const uint64_t taken = std::min(earlier.*field, later.*field);
            earlier.*field -= taken;
            later.*field -= taken;
          }
        });
    take_all(
        &RawProcess::samples,
        [](const RawSamples& one) { return std::pair(one.node, uint64_t{one.call}); },
        [](const RawSamples& earlier, RawSamples& later) {
          take_away(earlier, later,
                    {&RawSamples::weight_ns, &RawSamples::blocked_ns, &RawSamples::queued_ns,
                     &RawSamples::unknown_ns});
        });
    take_links();
    take_all(
        &RawProcess::stack_samples,
        [](const RawStackSamples& one) { return std::pair(one.fold, uint64_t{one.function}); },
        [](const RawStackSamples& earlier, RawStackSamples& later) {
          take_away(earlier, later,
                    {&RawStackSamples::count, &RawStackSamples::running_us,
                     &RawStackSamples::blocked_us});
        });
    const auto by_node = [](const auto& one) { return std::pair(one.node, uint64_t{0}); };
    take_all(&RawProcess::block_counts, by_node, [](const auto& earlier, auto& later) {
      for (size_t index = 0; index < std::min(earlier.counts.size(), later.counts.size()); ++index)
        take_away(earlier.counts[index], later.counts[index]);
    });
    take_all(&RawProcess::intervals, by_node, [](const RawIntervals& earlier, RawIntervals& later) {
      take_away(earlier, later,
                {&RawIntervals::count, &RawIntervals::ticks, &RawIntervals::long_ticks});
    });
    for (const reader::RawKernelSamples& earlier : earlier_.kernel_samples) {
      for (auto& later : std::ranges::equal_range(later_.kernel_samples, earlier.place, {},
                                                  &reader::RawKernelSamples::place))
        take_away(earlier.weight_ns, later.weight_ns);
    }
    std::erase_if(later_.kernel_samples, [](const auto& one) { return one.weight_ns == 0; });
    take_all(&RawProcess::node_values, by_node, [](const auto& earlier, auto& later) {
      take_away(earlier.allocations, later.allocations,
                {&Allocations::blocks, &Allocations::bytes, &Allocations::freed_blocks,
                 &Allocations::freed_bytes});
      // Counters wrap.
      for (size_t index = 0; index < later.counters.size(); ++index)
        later.counters[index] -= earlier.counters[index];
    });
    for (const auto& [key, calls] : earlier_.durations)
      take_away_at({same_[key.first], key.second}, calls, later_.durations);
    take_slow_samples();
  }

 private:
  static constexpr NodeIndex kNone = UINT32_MAX;

  void take_nodes() {
    const bool knows_longest = earlier_.phase != 0 && !later_.longest_calls.empty();
    for (NodeIndex index = 0; index < same_.size(); ++index) {
      if (same_[index] == kNone) continue;
      RawNode& node = later_.nodes[same_[index]];
      take_away(earlier_.nodes[index], node,
                {&RawNode::calls, &RawNode::self_ticks, &RawNode::sampled_ticks,
                 &RawNode::intervals, &RawNode::samples, &RawNode::sample_weight});
      if (knows_longest || node.longest_ticks <= earlier_.nodes[index].longest_ticks)
        node.longest_ticks = 0;
    }
    for (const reader::RawLongest& call : later_.longest_calls) {
      uint64_t& longest = later_.nodes[call.node].longest_ticks;
      if (knows_longest && call.phase >= earlier_.phase) longest = std::max(longest, call.ticks);
    }
  }

  void take_slow_samples() {
    std::map<std::pair<NodeIndex, uint32_t>, uint32_t> places;
    for (uint32_t index = 0; index < later_.samples.size() && !earlier_.slow_samples.empty();
         ++index)
      places[{later_.samples[index].node, later_.samples[index].call}] = index;
    for (const auto& [key, ns] : earlier_.slow_samples) {
      const auto [node, least_ticks, place] = key;
      const auto same =
          places.find({same_[earlier_.samples[place].node], earlier_.samples[place].call});
      if (same != places.end())
        take_away_at({same_[node], least_ticks, same->second}, ns, later_.slow_samples);
    }
  }

  // Two links may join the same nodes.
  void take_links() {
    std::map<std::pair<NodeIndex, NodeIndex>, uint64_t> earlier;
    for (const reader::RawLink& link : earlier_.links)
      earlier[{same_[link.from], same_[link.to]}] += link.calls;
    for (reader::RawLink& link : later_.links) {
      uint64_t& left = earlier[{link.from, link.to}];
      const uint64_t taken = std::min(left, link.calls);
      left -= taken;
      link.calls -= taken;
    }
  }

  void take_threads() {
    const Lifetime lifetime = find_lifetime(earlier_);
    for (size_t index = 0; index < std::min(earlier_.threads.size(), later_.threads.size());
         ++index) {
      const RawThread& before = earlier_.threads[index];
      RawThread& thread = later_.threads[index];
      take_away(before, thread, {&RawThread::growth_ticks, &RawThread::allocator_ticks});
      take_away(
          before.account, thread.account,
          {&RawAccount::watched_ns, &RawAccount::cpu_ns, &RawAccount::system_ns,
           &RawAccount::queued_ns, &RawAccount::blocked_in_runtime_ns, &RawAccount::in_thunks_ns});
      if (!before.current || same_[*before.current] == kNone) continue;
      thread.current_before = same_[*before.current];
      thread.ticks_before = static_cast<uint64_t>(ticks_since_last_event(before, lifetime));
    }
  }

  // `key_of` gives an item's node, and what tells it from that node's others.
  template <class Item, class Key, class Take>
  void take_all(std::vector<Item> RawProcess::* list, Key key_of, Take take) {
    using Entry = std::pair<std::pair<NodeIndex, uint64_t>, Item*>;
    std::vector<Entry> later;
    for (Item& item : later_.*list) later.emplace_back(key_of(item), &item);
    if (!std::ranges::is_sorted(later)) std::ranges::sort(later);
    // NOLINTNEXTLINE(performance-for-range-copy): `take` may use up the copy.
    for (Item item : earlier_.*list) {
      const auto [node, rest] = key_of(item);
      for (const Entry& match :
           std::ranges::equal_range(later, std::pair(same_[node], rest), {}, &Entry::first))
        take(item, *match.second);
    }
  }

  const RawProcess& earlier_;
  RawProcess& later_;
  std::vector<NodeIndex> same_;  // The later node, by the earlier one.
};

}  // namespace

void subtract(const RawProcess& earlier, RawProcess& later) { Subtraction(earlier, later).run(); }

void cut_by_timeline(int64_t from_ns, int64_t to_ns, RawProcess& process) {
  const Lifetime lifetime = find_lifetime(process);
  const double ns_per_tick = lifetime.ns_per_tick;
  const std::vector<SliceShares> shares =
      shares_of_slices(process, estimate_times(process, lifetime));
  for (RawNode& node : process.nodes) {
    node = {.place = node.place,
            .thread = node.thread,
            .parent = node.parent,
            .function = node.function,
            .untimed = true,
            .unwanted = node.unwanted,
            .is_fold = node.is_fold};
  }
  for (RawThread& thread : process.threads) {
    thread.current.reset();
    thread.growth_ticks = 0;
    // With no time watched, it says only how processor time divides into user and system.
    thread.account.watched_ns = thread.account.queued_ns = thread.account.blocked_in_runtime_ns = 0;
    thread.account.in_thunks_ns = 0;
    thread.final_account = {};
  }
  for (RawSamples& samples : process.samples)
    samples.weight_ns = samples.blocked_ns = samples.queued_ns = samples.unknown_ns = 0;
  process.tells_timed_calls = false;
  process.fast_calls.clear();
  process.stack_samples.clear();
  process.intervals.clear();
  // The timeline does not say when they were taken. Its scales have what they told of each path.
  process.kernel_samples.clear();
  process.kernel_interval_ns = 0;
  // No view shows these counts. They tell which totals lack what a fold has.
  for (const reader::RawLink& link : process.links) {
    if (is_shared(process, link.to)) process.nodes[link.to].calls += link.calls;
  }
  process.block_counts.clear();
  process.node_values.clear();
  process.durations.clear();
  process.slow_samples.clear();
  const auto is_outside = [&](const reader::RawSlice& slice) {
    return to_ns <= slice.start_ns || from_ns >= slice.end_ns;
  };
  const auto inside = [&](const reader::RawSlice& slice, auto whole) {
    const int64_t overlap_ns = std::min(slice.end_ns, to_ns) - std::max(slice.start_ns, from_ns);
    return static_cast<double>(whole) * static_cast<double>(overlap_ns) /
           static_cast<double>(slice.end_ns - slice.start_ns);
  };
  const auto thread_of = [&](const reader::RawSlice& slice) {
    return process.nodes[process.samples[slice.samples].node].thread;
  };
  // Scales only divide a thread's time, which stays what the range has of it.
  std::vector<double> seen_ns(process.threads.size());
  std::vector<double> scaled_ns(process.threads.size());
  for (const reader::RawSlice& slice : process.timeline) {
    if (is_outside(slice)) continue;
    seen_ns[thread_of(slice)] += inside(slice, slice.weight_ns);
    scaled_ns[thread_of(slice)] +=
        inside(slice, slice.weight_ns) * shares[&slice - process.timeline.data()].scale;
  }
  for (const reader::RawSlice& slice : process.timeline) {
    if (is_outside(slice) || slice.weight_ns == 0) continue;
    const SliceShares& share = shares[&slice - process.timeline.data()];
    RawSamples& samples = process.samples[slice.samples];
    RawNode& node = process.nodes[samples.node];
    const uint64_t ns = to_whole_ns(inside(slice, slice.weight_ns) * share.scale *
                                    seen_ns[node.thread] / scaled_ns[node.thread]);
    samples.weight_ns += ns;
    samples.blocked_ns += to_whole_ns(static_cast<double>(ns) * share.blocked);
    samples.queued_ns += to_whole_ns(static_cast<double>(ns) * (1 - share.blocked - share.cpu));
    node.sample_weight += ns;
    node.samples += std::max<uint64_t>(to_whole_ns(inside(slice, slice.draws)), 1);
    node.self_ticks = node.sampled_ticks += to_whole_ns(static_cast<double>(ns) / ns_per_tick);
  }
  std::erase_if(process.timeline, is_outside);
}

void keep_long_calls_within(int64_t from_ns, int64_t to_ns, RawProcess& process) {
  std::erase_if(process.stalls, [&](const reader::RawStall& stall) {
    return stall.start_ns < from_ns || stall.start_ns > to_ns;
  });
}

void keep_events_within(int64_t from_ns, int64_t to_ns, ProcessProfile& process) {
  const auto is_outside = [&](int64_t time_ns) { return time_ns < from_ns || time_ns > to_ns; };
  std::erase_if(process.events.marks, [&](const Mark& mark) { return is_outside(mark.time_ns); });
  std::erase_if(process.events.stalls, [&](const Stall& stall) {
    return stall.end_ns() < from_ns || stall.start_ns > to_ns;
  });
  for (Span& span : process.events.spans) {
    span.start_ns = std::clamp(span.start_ns, from_ns, to_ns);
    span.end_ns = std::clamp(span.end_ns, from_ns, to_ns);
  }
  std::erase_if(process.events.spans,
                [](const Span& span) { return span.start_ns == span.end_ns; });
  std::erase_if(process.collected.log,
                [&](const LoggedValue& entry) { return is_outside(entry.time_ns); });
  std::erase_if(process.events.trace, [&](const TracedCall& call) {
    return call.end_ns < from_ns || call.start_ns > to_ns;
  });
}

}  // namespace callcap::analysis
