// The layout of a recording's files, the same on x86-64 and i386. docs/format.md explains it.
//
// New record kinds, and new fields at the end of any struct, need no new version: readers skip
// kinds they do not know and read absent fields as zero.
#pragma once

#include <cstddef>
#include <cstdint>

namespace callcap::format {

inline constexpr uint32_t kVersion = 1;

inline constexpr const char* kControlName = "control";
inline constexpr const char* kProcessSuffix = ".process";
inline constexpr const char* kSamplesSuffix = ".samples";

inline constexpr uint64_t kControlMagic = 0x4c52544350414343;  // "CCAPCTRL"
inline constexpr uint64_t kProcessMagic = 0x434f525050414343;  // "CCAPPROC"
inline constexpr uint64_t kSamplesMagic = 0x4c504d5350414343;  // "CCAPSMPL"

struct alignas(8) FileHeader {
  uint64_t magic;  // Written last: zero means that the file is still being set up.
  uint32_t version;
  uint32_t size;  // Of the struct that this header starts.
};

// A pointer of the recorded process. Other processes use address() and the header's base.
template <class T>
struct alignas(8) Ref {
  T* pointer;
#ifdef __i386__
  uint32_t high = 0;
#endif

  [[nodiscard]] T* get() const { return __atomic_load_n(&pointer, __ATOMIC_ACQUIRE); }
  void set(T* value) { __atomic_store_n(&pointer, value, __ATOMIC_RELEASE); }
  [[nodiscard]] uint64_t address() const {
#ifdef __i386__
    return reinterpret_cast<uintptr_t>(get()) | uint64_t{high} << 32U;
#else
    return reinterpret_cast<uintptr_t>(get());
#endif
  }
};

enum class Mode : uint32_t { kNever, kCounts, kAdaptive, kExact };
enum class ClockSource : uint32_t { kMonotonic, kTsc };
enum class FirstSwitch : uint32_t { kNone, kStart, kStop };
enum class Ending : uint32_t { kUnknown, kExit, kExec };

// What kept a process from getting more memory; each has its own remedy.
enum class Limit : uint32_t { kNone, kBudget, kDisk, kFileSize, kAddressSpace, kMaxSize };

inline constexpr size_t kMaxNameBytes = 31;
inline constexpr size_t kMaxCommentBytes = 255;
inline constexpr uint32_t kMaxMarks = 100'000;

// The switch, suspend counter and name of the recording, a process or a thread.
struct alignas(8) Level {
  static constexpr uint64_t kOff = 1;
  static constexpr uint64_t kStarted = 2;        // Start has been called at least once.
  static constexpr uint64_t kSuspendUnit = 256;  // The signed counter takes the upper 56 bits.
  enum class NameState : uint32_t { kUnnamed, kClaimed, kNamed };

  uint64_t state;
  NameState name_state;
  uint32_t unused;
  char name[kMaxNameBytes + 1];
};

// Holds what was asked of a live process or thread that has no record yet.
struct alignas(8) Mailbox {
  uint64_t owner;  // A pid or tid; kProcessOwner is added for the process level.
  Level level;

  static constexpr uint64_t kProcessOwner = uint64_t{1} << 32U;
};

inline constexpr uint32_t kMailboxes = 4096;

// The control file. Every member maps it, so it holds numbers and names but no pointers.
struct alignas(8) Control {
  FileHeader file;
  uint64_t id;
  uint64_t job;
  uint64_t max_size;
  uint64_t reserved_bytes;  // By all processes together.
  ClockSource clock;
  FirstSwitch first_switch;
  uint32_t processes;  // Numbers the process files.
  uint32_t salts;
  uint32_t warned;
  uint32_t mailboxes_used;
  uint32_t processes_past_max_size;
  uint32_t processes_without_file;
  Level level;
};
inline constexpr size_t kMailboxOffset = 1024;
inline constexpr size_t kControlFileSize = kMailboxOffset + kMailboxes * sizeof(Mailbox);

enum class Kind : uint32_t {
  kUnpublished,
  kBlock,  // Holds the other kinds. One thread fills it from the front.
  kThread,
  kNode,
  kFoldLink,
  kFunction,
  kMark,
  kScratch,  // Of use to the runtime alone.
  kNodeSamples,
};

inline constexpr size_t kRecordAlignment = 32;

struct alignas(8) Record {
  uint32_t size;
  Kind kind;  // Written last.
};

enum FunctionFlags : uint16_t {
  kDefinedOnce = 1,     // Neither inline nor a template, so its file is part of its identity.
  kMemberFunction = 2,  // Its scope is a class, which a mangled name does not tell.
  kCallSite = 4,        // Named by _CAP_Start_Profiling; its file is a module.
  kHookedCallSite = 8,  // Such a target turned out to have hooks of its own, which count it.
};

// The mangled name and the source file follow at `strings_offset`, each ending in NUL.
struct alignas(8) Function {
  static constexpr Kind kKind = Kind::kFunction;
  Record record;
  uint64_t id;
  uint32_t line;
  uint16_t flags;
  uint16_t strings_offset;
  Ref<Function> next_in_bucket;
  Ref<const char> code_begin;  // Call sites only.
  Ref<const char> code_end;

  [[nodiscard]] const char* strings() const {
    return reinterpret_cast<const char*>(this) + strings_offset;
  }
};

enum NodeFlags : uint16_t {
  kFirstAppearance = 1,  // No ancestor is the same function.
  kUntimed = 2,          // Some calls read no clock, so its time is pooled with its callers'.
  kOtherPaths = 4,       // The node "[other paths]" or one of its children.
};

struct Thread;

// One call path. The inline hooks touch only the first 32 bytes.
struct alignas(8) Node {
  static constexpr Kind kKind = Kind::kNode;
  Record record;
  uint32_t key;        // Key part plus the thread's salt while calls may skip the thunk.
  uint32_t slot_mask;  // In bytes.
  Ref<Node*> slots;    // An open-addressed table of callees.
  uint64_t calls;
  uint64_t self_ticks;
  uint64_t intervals;  // Summed into self_ticks; each holds the cost of one timed hook.
  uint64_t function_id;
  Ref<Thread> thread;
  uint64_t longest_ticks;
  Ref<Node> parent;
  Ref<Function> function;  // Null in the root and in "[other paths]".
  uint16_t flags;
  uint8_t stopped_calls;
  uint8_t displaced_calls;  // Of callees that are not in their first-choice slot.
  uint32_t callees;
};

// Calls from `from` are counted in `to`, which lies on the path to it.
struct alignas(8) FoldLink {
  static constexpr Kind kKind = Kind::kFoldLink;
  Record record;
  Ref<Node> from;
  Ref<Node> to;
};

struct Process;

struct alignas(8) Thread {
  static constexpr Kind kKind = Kind::kThread;
  static constexpr uint64_t kExitsIfTimed = 1;
  static constexpr uint64_t kAllExits = ~uint64_t{0};

  Record record;
  Ref<Node> current;
  uint64_t gate;       // See gate.h.
  uint64_t exit_mask;  // An exit takes the thunk if its token has one of these bits.
  uint32_t salt;
  uint32_t tid;
  Ref<Process> process;
  uint64_t last_event;  // On the thread's own clock.
  uint32_t finished;
  uint32_t earlier_threads;  // Finished threads whose tree this one continues.
  Ref<Node> root;
  Ref<Node> other_paths;
  Ref<Thread> older;
  uint64_t lost_calls;
  uint64_t growth_ticks;  // Spent adding paths, and charged to no function.
  Level level;
  char kernel_name[16];
  Ref<char> block_cursor;
  Ref<char> block_end;
  Ref<Thread> next_reusable;
  uint32_t next_block_size;
  uint32_t out_of_memory;
};

// The comment follows at `comment_offset` and ends in NUL.
struct alignas(8) Mark {
  static constexpr Kind kKind = Kind::kMark;
  Record record;
  int64_t time_ns;
  int64_t marker;
  Ref<Thread> thread;
  uint32_t tid;
  uint32_t comment_offset;
};

// Two readings taken together; two such pairs give the tick rate.
struct alignas(8) ClockPair {
  uint64_t ticks;
  uint64_t ns;
};

// Calibrated costs are in ticks per this many hooks.
inline constexpr uint64_t kCostScale = 1024;

// The start of a process file. Blocks follow from `blocks_offset` up to `used`.
struct alignas(8) Process {
  FileHeader file;
  uint64_t recording_id;
  Ref<Process> base;
  uint64_t used;
  uint64_t budget;
  uint32_t blocks_offset;
  uint32_t pid;
  uint32_t serial;
  Mode mode;
  ClockSource clock;
  uint32_t began_waiting;
  FirstSwitch first_switch;
  uint32_t sampled;     // Set by a sampler while it is attached.
  uint64_t sampler_id;  // Of the `callcap record` that this process descends from.
  ClockPair start;
  ClockPair latest[2];  // Two, so that a kill between stores leaves one whole.
  uint32_t latest_index;
  Ending ending;
  uint64_t end_ticks;
  uint32_t exit_status;
  Limit limit;
  uint64_t timed_event_cost;
  uint64_t untimed_call_cost;
  uint64_t lost_calls;  // Of threads that have no record.
  uint64_t lost_marks;
  Ref<Thread> newest_thread;
  Level level;
  char command[256];
};

// The start of a sampler's file. NodeSamples records follow.
struct alignas(8) Samples {
  enum class State : uint32_t { kSampling, kDetached, kProcessGone, kProcessReaped };

  FileHeader file;
  ClockPair last_look;  // When the process was last seen alive.
  uint64_t rounds;
  State state;
  uint32_t wait_status;  // If reaped.
};

struct alignas(8) NodeSamples {
  static constexpr Kind kKind = Kind::kNodeSamples;
  Record record;
  uint64_t node;  // Its address.
  uint64_t count;
  uint64_t weight_ns;
};

static_assert(sizeof(Level) == 48 && sizeof(Mailbox) == 56 && sizeof(Control) == 128);
static_assert(sizeof(Function) == 48 && sizeof(Node) == 96 && sizeof(FoldLink) == 24);
static_assert(sizeof(Thread) == 200 && sizeof(Mark) == 40 && sizeof(Process) == 504);
static_assert(sizeof(Samples) == 48 && sizeof(NodeSamples) == 32);

}  // namespace callcap::format
