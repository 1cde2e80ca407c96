// What compiled objects and the runtime agree on. Inline hooks bake all of it into user code, so
// any change here needs a new hook version: new symbol names and a new soname.
#pragma once

#include <cstddef>
#include <cstdint>

namespace callcap::abi {

inline constexpr uint16_t kHookVersion = 1;

inline constexpr const char* kThreadSymbol = "__callcap_thread_v1";
inline constexpr const char* kLeavingSymbol = "__callcap_leaving_v1";
inline constexpr const char* kBeforeFilterSymbol = "__callcap_before_filter_v1";
inline constexpr const char* kValuesSymbol = "__callcap_values_v1";
inline constexpr const char* kNewTypeSymbol = "__callcap_new_type_v1";

// x86-64 calls a thunk through the GOT. i386 calls through a pointer variable, the thunk's name
// plus this suffix, because there a function's address may be a lazily bound PLT entry.
inline constexpr const char* kEnterSymbol = "__callcap_enter_v1";
// No symbol has "exit" in its name: PostgreSQL, for one, refuses a library that imports such a one.
inline constexpr const char* kExitSymbol = "__callcap_return_v1";
inline constexpr const char* kResumeSymbol = "__callcap_resume_v1";
inline constexpr const char* kThunkPointerSuffix = "_pointer";

// How a program is about to end without its exit handlers. kUnknown takes that back.
enum class Ending : uint32_t { kUnknown, kExit, kExec };

// The call by which a program may be about to install a seccomp filter. The runtime gets this and
// the call's first four arguments; for libseccomp, the context and `seccomp_export_bpf`.
enum class FilterCall : uint32_t { kSyscall, kPrctl, kLibseccomp, kOpaque };

// The plugin sets some of these, and the runtime the others.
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

// One constant per hooked function. Five NUL-terminated strings follow: the four of a
// function's record, and the qualified name (empty where it equals the mangled one). The descriptor
// of an allocated type has only its name.
struct alignas(8) Descriptor {
  uint64_t id;
  uint32_t line;
  uint16_t hook_version;
  uint16_t flags;  // FunctionFlags

  [[nodiscard]] const char* strings() const { return reinterpret_cast<const char*>(this + 1); }
};
static_assert(sizeof(Descriptor) == 16);

// Odd, so that it differs from a disarmed cell's 0 and from the size at the start of a node.
constexpr uint32_t key_of(uint64_t id) { return static_cast<uint32_t>(id) | 1U; }
constexpr uint32_t hash_of(uint64_t id) { return static_cast<uint32_t>(id >> 32U); }

// How many cells after a handle are its calls'. Two callees of one path share a cell with a chance
// of one in this many, and the one that gets hot later then keeps taking the thunk.
inline constexpr uint32_t kWindowCells = 1024;
constexpr uint32_t cell_index_of(uint64_t id) { return hash_of(id) % kWindowCells; }

// Says that a function is making its external call of this number, from 1. 0 says that none is.
inline constexpr uint32_t kMostExternalCalls = 255;
constexpr uint32_t external_call_word(uint64_t id, uint32_t number) {
  return (key_of(id) & ~kMostExternalCalls) | number;
}

// An entry yields a token, which stands for the caller: its handle, or its node if the exit needs
// the thunk. The exit tells by the word at kCellOwner, which in a node is never a thread.
inline constexpr size_t kThreadHandle = 8;
inline constexpr size_t kThreadExternalCall = 24;
inline constexpr size_t kCellSize = 32;
inline constexpr size_t kCellCalls = 8;
inline constexpr size_t kCellCallee = 16;
inline constexpr size_t kCellOwner = 24;

}  // namespace callcap::abi
