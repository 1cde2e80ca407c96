// What all of a recording's files have in common. They are the same on x86-64 and i386, and
// docs/format.md says which changes need a new version.
#pragma once

#include <cstddef>
#include <cstdint>

namespace callcap::format {

inline constexpr uint32_t kVersion = 1;

inline constexpr const char* kControlName = "control";
inline constexpr const char* kProcessSuffix = ".process";
inline constexpr const char* kSamplesSuffix = ".samples";
inline constexpr const char* kOutsideMarksName = "marks";
inline constexpr const char* kSnapshotsName = "snapshots";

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
#if __SIZEOF_POINTER__ == 4
  uint32_t high = 0;
#endif

  [[nodiscard]] T* get() const { return __atomic_load_n(&pointer, __ATOMIC_ACQUIRE); }
  void set(T* value) { __atomic_store_n(&pointer, value, __ATOMIC_RELEASE); }
  [[nodiscard]] uint64_t address() const {
#if __SIZEOF_POINTER__ == 4
    return reinterpret_cast<uintptr_t>(get()) | uint64_t{high} << 32U;
#else
    return reinterpret_cast<uintptr_t>(get());
#endif
  }
};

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

}  // namespace callcap::format
