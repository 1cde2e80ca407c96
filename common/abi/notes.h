// The ELF notes by which a module tells the runtime something before any of its code has run.
#pragma once

#include <cstdint>

namespace callcap::abi {

inline constexpr const char* kNoteSection = ".note.callcap";

enum class NoteType : uint32_t {
  kCallsStart = 1,    // The module calls StartProfile.
  kPattern = 2,       // A PatternNote follows.
  kCursorCopy = 3,    // The distance to a function that returns the address of the module's copy.
  kLimitsMemory = 4,  // The module may limit or lock the process's address space.
  kStandby = 5,       // Some of it was built with --callcap-standby.
  kOrdinaryMain = 6,  // Its `main` has hooks, and was built without that option.
};

struct Note {
  uint32_t name_size = 8;
  uint32_t description_size = 0;
  NoteType type = NoteType::kCallsStart;
  char name[8] = "callcap";
};

// The option that a pattern was given to.
enum class PatternUse : uint32_t {
  kMethods,
  kClasses,
  kStartAt,
  kStopAt,
  kExclude,
  kExcludeFile,
  kKeep,
  kTime,
};

// A compile option's pattern follows, ending in NUL. One source file cannot know whether the
// pattern matches in another, so each says what it found and the report decides.
struct PatternNote {
  PatternUse use;
  uint32_t matched;
};

}  // namespace callcap::abi
