#include "runtime/core/stack_samples.h"

#include "runtime/core/branches.h"
#include "runtime/core/callers.h"
#include "runtime/core/current.h"
#include "runtime/core/open_pairs.h"
#include "runtime/core/process.h"
#include "runtime/core/recursion.h"
#include "runtime/core/stack_walk.h"
#include "runtime/core/thread_state.h"
#include "runtime/core/workspace.h"

namespace callcap::runtime {

using format::StackSamples;

struct StackTables {
  static constexpr size_t kBuckets = 1024;

  format::Record record;
  uint32_t samples;
  uint32_t requests_to_skip;  // A deep stack takes long to walk, so it is walked less often.
  uint64_t running_us;        // These two since the last sample.
  uint64_t blocked_us;
  format::Near<StackSamples> buckets[kBuckets];
  KnownFrames frames;
  StackKeys stack;
  BranchCounts branches;
};

namespace {

constexpr uint64_t kShortCallsBetweenSamples = 250;
constexpr uint32_t kShortCallUs = 2;
constexpr uint32_t kFramesPerRequest = 256;

int64_t ticks_between_samples() {
  return static_cast<int64_t>(kShortCallsBetweenSamples * timing.short_call_ticks);
}

class StackSample {
 public:
  StackSample(Thread& thread, StackTables& tables, Node& fold)
      : thread_(thread), tables_(tables), fold_(fold) {
    ++tables.samples;
  }

  // The tree has counted the time for it.
  void leave_out(uint32_t key) {
    if (StackSamples* samples = find(key)) samples->last_seen = tables_.samples;
  }

  // Any other is on the path, or has been entered since the sampler looked.
  void add_frame(uint32_t key) {
    const Function* function = find_function_by_key(key);
    if (function != nullptr && function->reach == Function::Reach::kRecurs) add(key);
  }

  void add(uint32_t key) {
    StackSamples* samples = find(key);
    if (samples == nullptr || samples->last_seen == tables_.samples) return;
    samples->last_seen = tables_.samples;
    add_unlocked(samples->running_us, tables_.running_us);
    add_unlocked(samples->blocked_us, tables_.blocked_us);
    ++samples->count;
  }

 private:
  StackSamples* find(uint32_t key) {
    auto& bucket = tables_.buckets[(key / 2 + reinterpret_cast<uintptr_t>(&fold_) / sizeof(Node)) %
                                   StackTables::kBuckets];
    StackSamples* samples = bucket.get();
    while (samples != nullptr && (samples->key != key || samples->fold.get() != &fold_))
      samples = samples->next_in_bucket.get();
    if (samples != nullptr && samples->phase == thread_.phase) return samples;
    samples =
        load(process.low_on_memory) ? nullptr : allocate<StackSamples>(thread_, Need::kDetail);
    if (samples == nullptr) return nullptr;
    samples->fold.set(&fold_);
    samples->key = key;
    samples->phase = thread_.phase;
    samples->next_in_bucket.set(bucket.get());
    publish(*samples);
    bucket.set(samples);
    return samples;
  }

  Thread& thread_;
  StackTables& tables_;
  Node& fold_;
};

uint32_t function_key(const Node& node) {
  const Function* function = node.function.get();
  return function != nullptr ? abi::key_of(function->id) : 0;
}

// Null if there is none.
Node* fold_above(Node* node) {
  while (node != nullptr && !is_fold(*node)) node = node->parent.get();
  return node;
}

void walk_stack(Thread& thread, StackTables& tables, HookedFrames& frames, bool is_entry,
                StackSample* sample) {
  uint32_t key = frames.next();
  if (is_entry && key == function_key(node_of(*thread.cursor.current.get()))) key = frames.next();
  for (tables.stack.count = 0; key != 0; key = frames.next()) {
    if (sample != nullptr) sample->add_frame(key);
    tables.stack.add(key);
  }
}

void add_sample(Thread& thread, StackTables& tables, HookedFrames& frames, Node& seen,
                bool is_entry) {
  StackSample sample(thread, tables, *fold_above(&seen));
  sample.add(abi::key_of(format::kFoldId));
  for (const Node* node = &seen; node != nullptr; node = node->parent.get())
    sample.leave_out(function_key(*node));
  walk_stack(thread, tables, frames, is_entry, &sample);
  if (!frames.has_reached_base()) sample.add(format::kKeyOfBrokenWalks);
  OpenPairs* pairs = local().open_pairs;
  const size_t open_pairs = pairs != nullptr ? pairs->count : 0;
  for (size_t index = 0; index < open_pairs; ++index)
    sample.add(function_key(*(*pairs)[index].node));
  tables.requests_to_skip =
      static_cast<uint32_t>(tables.stack.count + open_pairs) / kFramesPerRequest;
  tables.running_us = tables.blocked_us = 0;
}

// A call that lasts long would otherwise keep all below it in the fold. Collectors and the tests
// for fibers expect it to stay where it began.
void move_caller(uintptr_t& token, Node& place) {
  const Node& caller = node_of(*reinterpret_cast<Cell*>(token & ~abi::kExitNeedsThunk));
  if (!is_shared_link(caller) || !have_same_function(caller, place) || timing.watchers != 0 ||
      flags_for_hooks != 0 || has_fibers)
    return;
  if (place.heat == 0) place.heat = 1;
  // The exit charges the time so far to the fold.
  token = reinterpret_cast<uintptr_t>(&place) | abi::kExitNeedsThunk;
}

// `seen` lies under a fold.
void follow_stack(Thread& thread, StackTables& tables, Node& seen, uintptr_t* token,
                  bool is_sample) {
  // Work must come out the same in every run, on each path.
  if (process.header->counts_blocks != 0) return;
  Node* fold = fold_above(&seen);
  while (Node* outer = fold_above(fold->parent.get())) fold = outer;
  Node* place = follow_branch(thread, tables.branches, tables.stack, *fold, is_sample);
  if (place != nullptr && token != nullptr) move_caller(*token, *place);
}

StackTables* tables_of(Thread& thread) {
  Workspace* workspace = workspace_of(thread);
  if (workspace != nullptr && workspace->stack_tables == nullptr)
    workspace->stack_tables = allocate_scratch<StackTables>(thread);
  return workspace != nullptr ? workspace->stack_tables : nullptr;
}

}  // namespace

void begin_stack_samples(Thread& thread) {
  if (thread.has_folds != 0 || config.mode <= Mode::kCounts) return;
  thread.ticks_to_stack_sample = ticks_between_samples();
  store(thread.has_folds, 1);
  replace_unlocked(thread.cursor.timing_stamp, thread.seen_stamp, thread.seen_stamp + 1);
}

void take_stack_sample(Thread& thread, uintptr_t* token) {
  format::StackRequest& request = thread.stack_request;
  const auto ticks = static_cast<uint64_t>(ticks_between_samples() - thread.ticks_to_stack_sample);
  thread.ticks_to_stack_sample = ticks_between_samples();
  const uint64_t running_us = thread.is_sampled != 0
                                  ? exchange(request.running_us, 0)
                                  : ticks / (timing.short_call_ticks + 1) * kShortCallUs;
  const uint64_t blocked_us = exchange(request.blocked_us, 0);
  Node* seen = request.node.get();
  StackTables* tables =
      fold_above(seen) != nullptr && running_us + blocked_us != 0 ? tables_of(thread) : nullptr;
  if (tables == nullptr) return;
  tables->running_us += running_us;
  tables->blocked_us += blocked_us;
  if (tables->requests_to_skip != 0) {
    --tables->requests_to_skip;
    return;
  }
  HookedFrames frames(tables->frames);
  add_sample(thread, *tables, frames, *seen, token != nullptr);
  follow_stack(thread, *tables, *seen, token, true);
}

void walk_stack_if_awaited(Thread& thread, uintptr_t& token) {
  Node& call = node_of(*thread.cursor.current.get());
  StackTables* tables = tables_of(thread);
  if (tables == nullptr || tables->branches.place_for(call) != &call) return;
  tables->branches.place_for(call) = nullptr;
  HookedFrames frames(tables->frames);
  walk_stack(thread, *tables, frames, true, nullptr);
  follow_stack(thread, *tables, call, &token, false);
}

// For the thunks, which have charged their time to `node`.
extern "C" void callcap_sample_stack(Node* node, uintptr_t* token) {
  Thread& thread = *local().thread;
  thread.stack_request.node.set(node);
  take_stack_sample(thread, token);
  if (token != nullptr) *token &= ~abi::kExitNeedsThunk;  // They add that themselves.
}

}  // namespace callcap::runtime
