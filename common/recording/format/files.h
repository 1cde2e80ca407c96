// What all of a recording's files have in common. They are the same on x86-64 and i386, and
// docs/format.md says which changes need a new version.
#pragma once

#include <cstddef>
#include <cstdint>

namespace callcap::format {

// Each file has a version of its own, so that programs of an earlier release can still join.
inline constexpr uint32_t kVersion = 3;  // Of process files and archives, and the highest of any.
inline constexpr uint32_t kControlVersion = 1;
inline constexpr uint32_t kSamplesVersion = 1;

inline constexpr const char* kControlName = "control";
inline constexpr const char* kProcessSuffix = ".process";
inline constexpr const char* kSamplesSuffix = ".samples";
inline constexpr const char* kBeforeWindowSuffix = ".before";
inline constexpr const char* kArchiveSuffix = ".archive";
inline constexpr const char* kSummarySuffix = ".summary";
inline constexpr const char* kOutsideMarksName = "marks";
inline constexpr const char* kSnapshotsName = "snapshots";

inline constexpr uint64_t kControlMagic = 0x4c52544350414343;  // "CCAPCTRL"
inline constexpr uint64_t kProcessMagic = 0x434f525050414343;  // "CCAPPROC"
inline constexpr uint64_t kSamplesMagic = 0x4c504d5350414343;  // "CCAPSMPL"
inline constexpr uint64_t kArchiveMagic = 0x4843524150414343;  // "CCAPARCH"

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

  [[nodiscard]] T* get() const { return __atomic_load_n(&pointer, __ATOMIC_SEQ_CST); }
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
  kFoldLink,  // Format 1 only.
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
  kSavedNode,
  kSavedThread,
  kSavedValues,
  kBlockCounts,
  kSavedBlockCounts,
  kHistogram,
  kOctave,
  kQueuedSamples,
  kSlowSamples,
  kSlice,
  kLibraryName,
  kStackSamples,
  kIntervals,
  kUnknownSamples,
  kText,
  kSourceLine,
  kKernelSamples,
  kSharedCode,
};

inline constexpr size_t kRecordAlignment = 16;

struct alignas(8) Record {
  uint32_t size;
  Kind kind;  // Written last. Only its low byte says the kind.
};

constexpr Kind kind_of(const Record& record) {
  return static_cast<Kind>(static_cast<uint32_t>(record.kind) & 0xffU);
}

// A pointer within one file, in half the space: a distance in units of kRecordAlignment, or 0.
template <class T>
struct Near {
  int32_t distance;

  [[nodiscard]] T* get() const { return at(__atomic_load_n(&distance, __ATOMIC_SEQ_CST)); }
  void set(const T* target) { __atomic_store_n(&distance, distance_to(target), __ATOMIC_RELEASE); }

  [[nodiscard]] int32_t distance_to(const T* target) const {
    const auto bytes = static_cast<intptr_t>(reinterpret_cast<uintptr_t>(target) - origin());
    return target != nullptr ? static_cast<int32_t>(bytes / intptr_t{kRecordAlignment}) : 0;
  }
  [[nodiscard]] T* at(intptr_t units) const {
    return units != 0 ? reinterpret_cast<T*>(origin() + units * kRecordAlignment) : nullptr;
  }
  // For a copy. `place` is the offset or the address of the original, and so is the result.
  [[nodiscard]] uint64_t from(uint64_t place) const {
    const uint64_t start = place & ~uint64_t{kRecordAlignment - 1};
    return distance != 0 ? start + int64_t{distance} * int64_t{kRecordAlignment} : 0;
  }

 private:
  [[nodiscard]] uintptr_t origin() const {
    return reinterpret_cast<uintptr_t>(this) & ~(kRecordAlignment - 1);
  }
};

}  // namespace callcap::format
