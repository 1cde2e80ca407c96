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
inline constexpr uint32_t kMaxPhases = 64;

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
  uint32_t processes_out_of_reach;
  uint32_t warned;
  uint32_t mailboxes_used;
  uint32_t processes_past_max_size;
  uint32_t processes_without_file;
  Level level;
  int64_t snapshot_ns;  // When it was copied from a running recording, if it was.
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
  kCellChunk,
  kRing,
  kMeasure,
  kNodeValues,
  kAllocatedType,
  kHeapDump,
  kPattern,
  kStall,
  kThreadSamples,
};

inline constexpr size_t kRecordAlignment = 16;

struct alignas(8) Record {
  uint32_t size;
  Kind kind;  // Written last.
};

enum FunctionFlags : uint16_t {
  kDefinedOnce = 1,     // Neither inline nor a template, so its file is part of its identity.
  kMemberFunction = 2,  // Its scope is a class, which a mangled name does not tell.
  kCallSite = 4,        // Named by _CAP_Start_Profiling; its file is a module.
  kHookedCallSite = 8,  // Such a target turned out to have hooks of its own, which count it.
  kUnoptimized = 16,
  kUnwanted = 32,  // Left out by --methods and --classes.
  kStartsHere = 64,
  kStopsHere = 128,
  kKept = 32768,  // Without callcap it would have been inlined.
};

// These flags are the major version of the Clang that compiled the function.
inline constexpr unsigned kCompilerShift = 8;
inline constexpr uint16_t kCompilerMask = 0x7f00;

// The mangled name, the source file, the signature and the external calls follow at
// `strings_offset`, each ending in NUL. plugin/parameters.h and plugin/external_calls.h describe
// the last two.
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
  kUnwantedPath = 8,     // These two repeat what its function's flags say.
  kFlipsSwitch = 16,
  kWithoutCell = 32,  // A sibling holds the cell for its parent's calls of it.
  kKeptPath = 64,     // Repeats its function's kKept.
};

struct NodeValues;
struct Ring;
struct Thread;

enum RingUse : uint8_t { kTrace, kIncidentLog, kValueLog, kRingUses };

// One call path. Its calls are those counted here plus those in the cells that lead to it.
struct alignas(8) Node {
  static constexpr Kind kKind = Kind::kNode;
  Record record;
  uint32_t slot_mask;  // In bytes.
  uint32_t callees;
  uint64_t function_id;
  Ref<Node*> slots;  // An open-addressed table of callees.
  uint64_t calls;
  uint64_t self_ticks;
  uint64_t intervals;  // Summed into self_ticks; each holds the cost of one timed hook.
  Ref<Thread> thread;
  int32_t handles[2];  // While stopped and while recording, as a distance; 0 if it has none.
  uint16_t flags;
  uint8_t heat;   // Counts calls that read no clock, up to the point where it is hot.
  uint8_t moves;  // How often it got a new handle.
  uint32_t unused;
  uint64_t longest_ticks;
  Ref<Node> parent;
  Ref<Function> function;  // Null in the root and in "[other paths]".
  Ref<NodeValues> values;
};

// All that the inline hooks touch besides the thread. A cell serves two unrelated purposes.
//
// As a handle, its address stands for a hot path. The cell for that path's calls of a function lies
// at a distance from the handle that depends on the function alone, so paths' cells interleave.
struct alignas(8) Cell {
  static constexpr int32_t kCounts = 1;
  static constexpr uintptr_t kReserved = 1;

  uint32_t key;  // Call: the function's key while calls may skip the thunk, else 0.
  int32_t node;  // Handle: twice the distance to its node, plus kCounts if it is for recording.
  uint64_t calls;
  Ref<Cell> callee;   // Call: the callee's handle, or the caller's plus kReserved.
  Ref<Thread> owner;  // Handle: its thread while exits to it may skip the thunk, else null.

  // Distances are in units of kRecordAlignment.
  [[nodiscard]] int64_t bytes_to_node() const {
    return int64_t{node >> 1} * static_cast<int64_t>(kRecordAlignment);
  }
};

// A bit per cell follows, set where its key or owner may be. The cells start at `cells_offset`.
struct alignas(8) CellChunk {
  static constexpr Kind kKind = Kind::kCellChunk;
  static constexpr uint32_t kCellsPerWord = 32;
  Record record;
  Ref<CellChunk> older;
  uint32_t cell_count;
  uint32_t cells_offset;
  uint32_t next_handle;
  uint32_t unused;

  [[nodiscard]] uint32_t* armed_bits() { return reinterpret_cast<uint32_t*>(this + 1); }
  [[nodiscard]] Cell* cells() {
    return reinterpret_cast<Cell*>(reinterpret_cast<char*>(this) + cells_offset);
  }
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
  Record record;
  Ref<Cell> handle;  // Of the current path. If it points outside the file, `node` is that path.
  Ref<Node> node;
  uint32_t external_call;   // See abi::external_call_word.
  uint32_t first_counters;  // A bit for each counter that is older than the thread.
  uint64_t gate;            // See gate.h.
  uint32_t epoch;           // Rises whenever its cells are disarmed.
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
  Ref<CellChunk> newest_chunk;
  uint32_t armed_epoch;  // The epoch that the chunks' bits belong to.
  uint32_t armed_calls;
  uint32_t displaced_calls;  // Hot calls that found their cell taken, since a handle last moved.
  uint32_t untimed_paths;
  Ref<Ring> rings[kRingUses];
  uint64_t entries_without_ring[kRingUses];
  uint64_t allocator_ticks;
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
  uint64_t live_bytes;
  uint32_t phase;  // The number of the copy of the file that was made at it, or 0.
  uint32_t unused;
};

// Two readings taken together; two such pairs give the tick rate.
struct alignas(8) ClockPair {
  uint64_t ticks;
  uint64_t ns;
};

inline constexpr size_t kMaxUserCounters = 8;
inline constexpr size_t kMaxKernelCounters = 8;
inline constexpr size_t kMaxCounters = kMaxUserCounters + kMaxKernelCounters;

struct alignas(8) Counter {
  // As UserCounterType.
  enum class Type : uint32_t { kRisesByOne, kFallsByOne, kRises, kFalls, kMovesBothWays };

  char name[kMaxNameBytes + 1];  // Empty if it is not in use.
  Type type;
  uint16_t broke_its_type;
  uint16_t error;  // Why a thread could not open it.
};

struct alignas(8) Heap {
  enum class Sight : uint32_t { kNone, kOwnAllocator, kAll };

  Sight sight;
  uint32_t lost_dumps;
  uint64_t lost_blocks;
  uint64_t live_bytes;
  uint64_t peak_bytes;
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
  uint64_t capacity;  // The size of its mapping.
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
  uint32_t rank;  // In an MPI job, plus 1; else 0.
  uint32_t prof;  // ProfFlags
  uint32_t lost_measures;
  uint32_t incident_log_size;
  Heap heap;
  Counter counters[kMaxCounters];
  uint32_t phases;
  uint32_t unused;
  uint64_t bare_call_cost;  // Of a call and its return, without hooks.
};

static_assert(sizeof(Level) == 48 && sizeof(Mailbox) == 56 && sizeof(Control) == 136);
static_assert(sizeof(Function) == 48 && sizeof(Node) == 112 && sizeof(FoldLink) == 24);
static_assert(sizeof(Thread) == 288 && sizeof(Mark) == 56 && sizeof(Process) == 1216);
static_assert(sizeof(Cell) == 32 && sizeof(CellChunk) == 32);

}  // namespace callcap::format
