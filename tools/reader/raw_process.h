// What a process's files say, checked and resolved but not yet interpreted. It is the same for
// every format version: each has a decoder that fills this in, and nothing after it knows a file's
// layout.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/recording/terms/clock.h"
#include "tools/model/profile.h"

namespace callcap::reader {

using NodeIndex = uint32_t;

// One call path of one thread. A path may have several nodes, which add up.
struct RawNode {
  // In place of a function: the root, or a call-site pair around a function that counts itself.
  static constexpr FunctionIndex kNoFunction = UINT32_MAX;

  uint32_t place = 0;  // The same whenever its process is read.
  uint32_t thread = 0;
  NodeIndex parent = 0;  // A root is its own.
  FunctionIndex function = kNoFunction;
  bool untimed = false;   // Some calls read no clock.
  bool unwanted = false;  // Left out by --methods and --classes.
  bool kept = false;      // Without callcap its function would have been inlined.
  bool is_scope = false;
  bool is_case = false;  // A scope of all threads.
  bool is_fold = false;
  bool is_compiled = true;      // Not a scope, a call-site pair or a fold.
  bool is_to_be_timed = false;  // A scope, or named by --time.
  bool is_inner = false;   // Its function is on its path already, so its calls have no durations.
  bool continues = false;  // Its calls are no calls, but a coroutine that goes on.
  uint64_t calls = 0;
  uint64_t self_ticks = 0;
  uint64_t sampled_ticks = 0;  // The part of self_ticks from while calls could go untimed.
  uint64_t intervals = 0;      // Summed into self_ticks; each holds the cost of one timed hook.
  uint64_t longest_ticks = 0;
  uint64_t samples = 0;
  uint64_t sample_weight = 0;
};

// Recursive calls from `from` are counted in `to`, which lies on the path to it or is shared.
struct RawLink {
  NodeIndex from = 0;
  NodeIndex to = 0;
  uint64_t calls = 0;
};

// The samples under a fold that found a function on the stack, though not on the path. Those of the
// fold's own function are all of them.
struct RawStackSamples {
  NodeIndex fold = 0;
  FunctionIndex function = 0;
  uint64_t count = 0;
  uint64_t running_us = 0;
  uint64_t blocked_us = 0;
};

// Calls that read no clock.
struct RawFastCalls {
  NodeIndex caller = 0;
  NodeIndex callee = 0;
  uint64_t calls = 0;
  uint64_t in_thunk = 0;  // Those among them that the inline hooks did not count on their own.
};

// What a thread without a sampler has timed of a node's intervals from one hook to the next.
struct RawIntervals {
  NodeIndex node = 0;
  uint64_t count = 0;  // These two are of the short ones.
  uint64_t ticks = 0;
  uint64_t long_ticks = 0;
};

// Of a node whose function has a line table.
struct RawBlockCounts {
  NodeIndex node = 0;
  std::shared_ptr<const Code> code;
  std::vector<uint64_t> counts{};  // By counter, from 1.
};

struct RawTraceEvent {
  enum class Type : uint8_t {
    kEnter,
    kExit,
    kArgument,
    kResult,
    kJump,
    kNewStack,
    kOwnStack,
    kOtherStack
  };

  Type type = Type::kEnter;
  uint32_t tid = 0;
  NodeIndex node = 0;
  std::optional<NodeIndex> caller{};
  uint64_t ticks = 0;
  uint64_t value = 0;  // The same for a call's entry and its end; else the value or the address.
  std::optional<uint64_t> entry_ticks{};  // Of an exit, as far as it tells.
};

// What the kernel has counted for a thread, over some or all of its time.
struct RawAccount {
  uint64_t watched_ns = 0;
  uint64_t cpu_ns = 0;
  uint64_t system_ns = 0;  // Part of cpu_ns.
  uint64_t queued_ns = 0;
  uint64_t blocked_in_runtime_ns = 0;
  uint64_t in_thunks_ns = 0;
};

// The same as the thread itself has read it at its end. It is exact.
struct RawFinalAccount {
  uint64_t ticks = 0;
  uint64_t user_ns = 0;
  uint64_t system_ns = 0;
  bool has_slept = false;
  bool was_preempted = false;
};

struct RawThread {
  uint32_t tid = 0;
  std::string given_name;
  std::string kernel_name;
  uint64_t threads = 1;  // More if later threads continued its tree.
  bool has_mixed_names = false;
  bool is_finished = false;
  bool is_recording = false;
  std::optional<NodeIndex> current;
  std::string current_call;
  // A thread that hangs, or is killed, has had no event to charge its last interval. While it
  // records that began at `last_event_ticks`; otherwise it is `uncharged_ticks` long.
  std::optional<uint64_t> last_event_ticks;
  uint64_t uncharged_ticks = 0;
  uint64_t growth_ticks = 0;  // Spent adding paths, and charged to no function.
  uint64_t allocator_ticks = 0;
  // In a range: the last interval at its start, which some node has been charged with since.
  std::optional<NodeIndex> current_before;
  uint64_t ticks_before = 0;
  RawAccount account;
  RawFinalAccount final_account;
  std::vector<RawTraceEvent> trace;
};

// The samples that found a thread in one node, and in one of its external calls or none.
struct RawSamples {
  NodeIndex node = 0;
  uint32_t call = 0;
  uint64_t weight_ns = 0;
  uint64_t blocked_ns = 0;  // These three are parts of the weight.
  uint64_t queued_ns = 0;
  uint64_t unknown_ns = 0;
  std::string external_call{};  // Of a function without hooks.
  std::string library{};
};

// The kernel's samples of one thread at one place.
struct RawKernelSamples {
  enum class Kind : uint8_t { kProgram, kEntryHook, kRuntime };

  uint64_t place = 0;  // The same whenever its process is read.
  std::optional<uint32_t> thread{};
  FunctionIndex function = RawNode::kNoFunction;  // The nearest on the stack that has hooks.
  std::optional<NodeIndex> node{};  // Where the cursor was soon after, if in that function.
  Kind kind = Kind::kProgram;
  bool is_in_kernel = false;
  uint64_t weight_ns = 0;
  SourceLine::Pointer line{};
  Function call{};   // These two have no symbol if there is none: the code without hooks that the
  Function inner{};  // function has called, and where inside that or in the kernel the sample fell.
};

// A stretch of a thread's timeline.
struct RawSlice {
  uint32_t samples = 0;  // An index. They say where it was.
  uint32_t tid = 0;
  uint32_t draws = 0;
  bool blocked = false;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  uint64_t weight_ns = 0;
  uint64_t queued_ns = 0;
};

// The longest call of a node among those that ended in one phase.
struct RawLongest {
  NodeIndex node = 0;
  uint32_t phase = 0;
  uint64_t ticks = 0;
};

struct RawStall {
  NodeIndex node = 0;
  NodeIndex culprit = 0;  // The deepest call in it that took most of its time.
  uint32_t tid = 0;
  int64_t start_ns = 0;
  uint64_t duration_ns = 0;
  uint64_t blocked_ns = 0;
  std::string external_call{};
};

struct RawSampler {
  enum class State : uint8_t { kSampling, kDetached, kProcessGone, kProcessReaped, kCopied };

  State state = State::kSampling;
  ClockPair last_look{};  // When the process was last seen alive.
  uint32_t pid = 0;
  uint32_t rounds = 0;
  int wait_status = 0;
  uint64_t checksum = 0;
};

struct RawCounter {
  std::string name;  // Empty if it is not in use.
  CounterType type = CounterType::kRises;
  bool broke_its_type = false;
  int error = 0;
};

struct RawNodeValues {
  NodeIndex node = 0;
  Allocations allocations{};
  std::array<uint64_t, kMaxCounters> counters{};
};

struct RawHeapDump {
  struct Entry {
    NodeIndex node;
    uint64_t blocks;
    uint64_t bytes;
  };
  std::string label;
  std::vector<Entry> entries;
};

// What one hook costs, in ticks, as the process measured at its start.
struct HookCosts {
  double timed_event = 0;
  double fast_hooks = 0;
  double bare_call = 0;   // A call and its return, without hooks.
  double clock_read = 0;  // 0 unless it times some hot calls while it has no sampler.
};

struct RawProcess {
  enum class Ending : uint8_t { kUnknown, kExit, kExec };

  Process about;  // All but its fate and its times.
  ClockSource clock = ClockSource::kMonotonic;
  ClockPair start{};
  ClockPair latest{};
  std::optional<ClockPair> now;  // Only if it still runs.
  Ending ending = Ending::kUnknown;
  uint64_t end_ticks = 0;
  int exit_status = 0;
  bool expects_sampler = false;    // Its hot paths rely on one.
  bool tells_timed_calls = false;  // Untimed nodes keep the time of their first, timed calls.
  bool times_inner_calls = true;   // Its histograms have the deeper rounds of a recursion too.
  uint32_t phase = 0;              // If not 0, this is the state at the mark that began it.
  HookCosts costs;
  std::vector<RawThread> threads;
  std::vector<RawNode> nodes;  // Each after its parent.
  std::vector<RawLink> links;
  std::vector<RawStackSamples> stack_samples;
  std::vector<RawFastCalls> fast_calls;
  std::vector<RawIntervals> intervals;       // In the order of the nodes.
  std::vector<RawBlockCounts> block_counts;  // In the order of the nodes.
  std::vector<Mark> marks;
  std::set<std::string> compilers;
  std::map<FunctionIndex, std::string> signatures;

  std::optional<RawSampler> sampler;  // A phase that has ended has one in any case.
  bool was_sampled = false;
  std::vector<RawSamples> samples;
  std::vector<RawKernelSamples> kernel_samples;
  uint64_t kernel_interval_ns = 0;
  // Functions that the linker has inlined with their hooks, by the function that holds them.
  std::multimap<FunctionIndex, FunctionIndex> shared_code;
  std::vector<RawStall> stalls;
  std::vector<RawSlice> timeline;
  std::vector<RawLongest> longest_calls;  // Empty without marks.
  // How many calls of a node took about so many ticks.
  std::map<std::pair<NodeIndex, uint64_t>, uint64_t> durations;
  // The weight of samples, by a node, the least ticks that its call then took, and where it was:
  // an index of `samples`.
  std::map<std::tuple<NodeIndex, uint64_t, uint32_t>, uint64_t> slow_samples;

  std::vector<RawCounter> counters;
  std::vector<RawNodeValues> node_values;
  std::vector<RawHeapDump> heap_dumps;
  Collected collected;  // The parts that need no interpreting.

  bool cut_short = false;
  uint64_t bad_records = 0;

  // The mean weight of a sample, or 0 if there are none.
  [[nodiscard]] double sample_interval_ns() const;
  PathIndex add_path_to(NodeIndex node, CallTree& tree) const;
};

}  // namespace callcap::reader
