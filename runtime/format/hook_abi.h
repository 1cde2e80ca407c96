// What compiled objects and the runtime agree on. Inline hooks bake all of it into user code, so
// any change here needs a new hook version: new symbol names and a new soname.
#pragma once

#include <cstddef>
#include <cstdint>

#include "format/recording.h"

namespace callcap::abi {

inline constexpr uint16_t kHookVersion = 1;

inline constexpr const char* kThreadSymbol = "__callcap_thread_v1";
inline constexpr const char* kLeavingSymbol = "__callcap_leaving_v1";

// x86-64 calls a thunk through the GOT. i386 calls through a pointer variable, the thunk's name
// plus this suffix, because there a function's address may be a lazily bound PLT entry.
inline constexpr const char* kEnterSymbol = "__callcap_enter_v1";
inline constexpr const char* kExitSymbol = "__callcap_exit_v1";
inline constexpr const char* kResumeSymbol = "__callcap_resume_v1";
inline constexpr const char* kThunkPointerSuffix = "_pointer";

// One constant per hooked function. Three NUL-terminated strings follow: the mangled name, the
// source file and the qualified name (empty where it equals the mangled one).
struct alignas(8) Descriptor {
  uint64_t id;
  uint32_t line;
  uint16_t hook_version;
  uint16_t flags;  // format::FunctionFlags

  [[nodiscard]] const char* strings() const { return reinterpret_cast<const char*>(this + 1); }
};
static_assert(sizeof(Descriptor) == 16);

// Key parts are odd and salts are even, so a key of 0 matches no function under any salt.
constexpr uint32_t key_part(uint64_t id) { return static_cast<uint32_t>(id) | 1U; }
constexpr uint32_t slot_part(uint64_t id) { return static_cast<uint32_t>(id >> 33U); }

// An entry yields a token: the caller's node, with this bit set if the exit needs the thunk.
inline constexpr uintptr_t kTimedBit = 1;

inline constexpr size_t kThreadCurrent = 8;
inline constexpr size_t kThreadGate = 16;
inline constexpr size_t kThreadExitMask = 24;
inline constexpr size_t kThreadSalt = 32;
inline constexpr size_t kNodeKey = 8;
inline constexpr size_t kNodeSlotMask = 12;
inline constexpr size_t kNodeSlots = 16;
inline constexpr size_t kNodeCalls = 24;

static_assert(offsetof(format::Thread, current) == kThreadCurrent);
static_assert(offsetof(format::Thread, gate) == kThreadGate);
static_assert(offsetof(format::Thread, exit_mask) == kThreadExitMask);
static_assert(offsetof(format::Thread, salt) == kThreadSalt);
static_assert(offsetof(format::Node, key) == kNodeKey);
static_assert(offsetof(format::Node, slot_mask) == kNodeSlotMask);
static_assert(offsetof(format::Node, slots) == kNodeSlots);
static_assert(offsetof(format::Node, calls) == kNodeCalls);

}  // namespace callcap::abi
