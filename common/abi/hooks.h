// What compiled objects and the runtime agree on. Inline hooks bake all of it into user code, so
// any change here needs a new hook version: new symbol names, so that older code fails to link.
#pragma once

#include <cstddef>
#include <cstdint>

namespace callcap::abi {

inline constexpr const char* kLeavingSymbol = "__callcap_leaving_v3";
inline constexpr const char* kBeforeFilterSymbol = "__callcap_before_filter_v3";
// These two stand around a call that names a thread. The first turns its pthread_t into its id.
inline constexpr const char* kThreadIdSymbol = "__callcap_thread_id_v3";
inline constexpr const char* kThreadNamedSymbol = "__callcap_thread_named_v3";
inline constexpr const char* kValuesSymbol = "__callcap_values_v3";
inline constexpr const char* kNewTypeSymbol = "__callcap_new_type_v3";
// size_t (const char* a, const char* b, size_t most, Scan): how many bytes a library call has read.
inline constexpr const char* kScannedSymbol = "__callcap_scanned_v3";
enum class Scan : uint32_t { kLength, kEqualBytes, kEqualText, kEqualTextInAnyCase };

// const pthread_attr_t* (const pthread_attr_t* given, void* room): what to create a thread with.
inline constexpr const char* kThreadAttributesSymbol = "__callcap_thread_attributes_v3";
inline constexpr size_t kRoomForThreadAttributes = 64;
inline constexpr const char* kLimitsChangedSymbol = "__callcap_limits_changed_v3";

// void (const char* name, const void* ender): begins a scope that its function does not end. The
// ender is this second symbol, which a module defines if it ends scopes that others began.
inline constexpr const char* kBeginUnendedScopeSymbol = "__callcap_begin_unended_scope_v3";
inline constexpr const char* kScopeEnderSymbol = "__callcap_scope_ender_v3";

// A coroutine keeps its open scopes in its own frame. These take that list, and the first a name.
inline constexpr const char* kBeginCoroutineScopeSymbol = "__callcap_begin_coroutine_scope_v3";
inline constexpr const char* kEndCoroutineScopeSymbol = "__callcap_end_coroutine_scope_v3";
inline constexpr const char* kContinueScopesSymbol = "__callcap_continue_scopes_v3";
// The list is 64-bit words. It starts with its capacity in the low half of one, and 0 in the high.
inline constexpr size_t kWordsPerCoroutineScope = 3;

// Ends the name of a part of a coroutine whose entries are no calls: it goes on after a suspension.
inline constexpr const char* kContinuationSuffix = ".continued";

// The thread-local pointer to the thread's Cursor. Code for a shared library does not name it,
// since its host may have no static TLS left. It reads the pointer's offset from a variable of its
// own module, which the runtime fills in. While that is 0, every hook takes the thunks.
inline constexpr const char* kCursorSymbol = "__callcap_cursor_v3";
inline constexpr const char* kDormantCursorSymbol = "__callcap_dormant_cursor_v3";
inline constexpr const char* kCursorOffsetSymbol = "__callcap_cursor_offset_v3";

// x86-64 calls a thunk through the GOT. i386 calls through a pointer variable, the thunk's name
// plus this suffix, because there a function's address may be a lazily bound PLT entry.
inline constexpr const char* kEnterSymbol = "__callcap_enter_v3";
// No symbol has "exit" in its name: PostgreSQL, for one, refuses a library that imports such a one.
inline constexpr const char* kExitSymbol = "__callcap_return_v3";
inline constexpr const char* kResumeSymbol = "__callcap_resume_v3";
inline constexpr const char* kThunkPointerSuffix = "_pointer";

// How a program is about to end without its exit handlers. kUnknown takes that back.
enum class Ending : uint32_t { kUnknown, kExit, kExec };

// The call by which a program may be about to install a seccomp filter. The runtime gets this and
// the call's first four arguments; for libseccomp, the context and `seccomp_export_bpf`. The last
// two are no filters: the program may be about to limit or lock its memory, or to make a process by
// `clone`, which runs no fork handlers.
enum class FilterCall : uint32_t { kSyscall, kPrctl, kLibseccomp, kOpaque, kMemoryLimit, kClone };

// The plugin sets some of these, and the runtime the others.
enum FunctionFlags : uint16_t {
  kDefinedOnce = 1,     // Neither inline nor a template, so its file is part of its identity.
  kMemberFunction = 2,  // Its scope is a class, which a mangled name does not tell.
  kCallSite = 4,        // Named by _CAP_Start_Profiling; its file is a module.
  kHookedCallSite = 8,  // Such a target turned out to have hooks of its own, which count it.
  kUnoptimized = 16,
  kCase = 16,      // In its place, for a scope: it is a test or a benchmark. See callcap/case.h.
  kUnwanted = 32,  // Left out by --methods and --classes.
  kStartsHere = 64,
  kStopsHere = 128,
  kTimed = 16384,  // On every call, with a histogram: a scope, or named by --time.
  kKept = 32768,   // Without callcap it would have been inlined.
};

// These flags are the major version of the Clang that compiled the function.
inline constexpr unsigned kCompilerShift = 8;
inline constexpr uint16_t kCompilerMask = 0x3f00;

// What a descriptor refers to. Most are strings, which the linker merges.
enum class Part : uint8_t {
  kLine,  // The number itself, and no distance.
  kName,  // Mangled.
  kFile,
  kSignature,
  kQualifiedName,  // See short_names.h. Absent where it equals the mangled one.
  kCursorOffset,   // The module's kCursorOffsetSymbol, if the function's hooks read it.
  kLineTable,      // See line_table.h. It starts with the number of counters.
  kCallFacts,      // The CallFacts themselves.
  kExternalCalls,  // As many as `external_calls` says. They have no bit in `parts`.
};

// One constant per hooked function, or allocated type. Its parts follow, each as the distance from
// the descriptor, so that the loader has nothing to relocate.
#pragma pack(push, 4)
struct Descriptor {
  uint64_t id;
  uint16_t flags;  // FunctionFlags
  uint8_t parts;   // A bit for each that is there.
  uint8_t external_calls;

  [[nodiscard]] bool has(Part part) const {
    return part == Part::kExternalCalls || (parts >> static_cast<int>(part) & 1U) != 0;
  }

  [[nodiscard]] int32_t word(Part part, unsigned index = 0) const {
    for (int earlier = 0; earlier < static_cast<int>(part); ++earlier)
      index += parts >> earlier & 1U;
    return has(part) ? reinterpret_cast<const int32_t*>(this + 1)[index] : 0;
  }

  [[nodiscard]] const char* find(Part part, unsigned index = 0) const {
    return has(part) ? reinterpret_cast<const char*>(this) + word(part, index) : "";
  }
};
#pragma pack(pop)
static_assert(sizeof(Descriptor) == 12);

// A cell is armed for a function while its key is this times the thread's stamp. Both are odd.
constexpr uint32_t key_of(uint64_t id) { return static_cast<uint32_t>(id) | 1U; }
constexpr uint32_t hash_of(uint64_t id) { return static_cast<uint32_t>(id >> 32U); }

// A path's row has a column for each function. Two callees of one path share a column with a chance
// of one in this many, and the one that is called less often then keeps taking the thunk.
inline constexpr uint32_t kColumns = 1024;
constexpr uint32_t column_of(uint64_t id) { return hash_of(id) % kColumns; }

inline constexpr uint32_t kMostExternalCalls = 255;

// What the runtime needs to know of the calls that a function makes.
struct CallFacts {
  static constexpr uint32_t kNameBits = 22;
  static constexpr uint32_t kAnyName = (1U << kNameBits) - 1;

  static constexpr uint8_t bit_for(const char* symbol) {
    uint32_t hash = 0;
    for (; *symbol != '\0'; ++symbol) hash = (hash + static_cast<uint8_t>(*symbol)) * 0x9e3779b1U;
    return static_cast<uint8_t>((hash >> 16U) % kNameBits);
  }

  // The bit for the symbol of each function that it may end in, and that may end in another.
  uint32_t tail_callees : kNameBits;
  uint32_t may_switch_stacks : 1;
  uint32_t tests_every_call : 1;  // For kWatched, if it may switch stacks. Otherwise it tests none.
  uint32_t tail_external_calls : 8;  // So many of its external calls, the first, are tail calls.
};

// A function with a line table makes its node current in place of its cell, and the cell's `row`
// leads to that node. Counter N is the Nth word of 64 bits before the node.
inline constexpr uint32_t kMostBlockCounters = 16384;

// An entry yields a token: the cell that was current, plus this if the exit needs the thunk.
inline constexpr uintptr_t kExitNeedsThunk = 1;
// Takes its place when the function leaves by a jump to its last callee.
inline constexpr uintptr_t kExitByJump = 2;
// In a timed call's start: it may make its tail call as a call, in spite of kMustJump.
inline constexpr uintptr_t kMayStay = 1;

// Added to the cell that the resume thunk gets. Without either, it does nothing if that is current.
inline constexpr uintptr_t kResumeAlways = 1;
inline constexpr uintptr_t kResumeAfterJump = 2;  // A longjmp or an exception has come here.

// The offsets in format::Cursor and format::Cell.
inline constexpr size_t kCursorStamp = 8;
inline constexpr size_t kCellSize = 16;
inline constexpr size_t kCellKey = 4;
inline constexpr size_t kCellFlags = 8;
inline constexpr size_t kCellExternalCall = 9;
inline constexpr size_t kCellRow = 12;
inline constexpr size_t kRowUnit = 8;
// These two are in a cell's flags. The call is part of a chain of tail calls that can repeat, so
// its function must jump to its last callee, as it does without hooks.
inline constexpr uint8_t kMustJump = 64;
// The function takes the resume thunk after calls that may have switched stacks, and says which
// type each `new` allocates.
inline constexpr uint8_t kWatched = 128;

}  // namespace callcap::abi
