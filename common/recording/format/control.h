// The control file, which every member of a recording maps.
#pragma once

#include "common/recording/format/files.h"
#include "common/recording/terms/clock.h"
#include "common/recording/terms/limits.h"
#include "common/recording/terms/options.h"

namespace callcap::format {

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
  uint64_t owner;  // See mailbox_owner in common/recording/shared/switches.h.
  Level level;
};

inline constexpr uint32_t kMailboxes = 4096;

// How the command that `callcap record` ran has ended. Of several, one that failed.
struct Command {
  enum class Hooks : uint16_t { kUnknown, kNone, kSome, kNotCalledInWindow };

  uint32_t wait_status;
  uint16_t has_ended;
  Hooks hooks;  // In its own file. Looked for only if nothing was recorded.
};

// It holds numbers and names, but no pointers.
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
  Command command;
  uint32_t ranks_seen[128];   // A bit for each of the first ranks of `job` that has joined.
  uint64_t archived_bytes;    // The part of reserved_bytes that is in archives.
  uint32_t damaged_parts;     // Of a merged recording.
  uint32_t live_directories;  // That have not come home. See shared/live_directory.h.
  uint32_t window;            // As in format::Process, for the descendants of the following pid.
  uint32_t first_in_window;
};
inline constexpr size_t kMailboxOffset = 1024;
inline constexpr size_t kControlFileSize = kMailboxOffset + kMailboxes * sizeof(Mailbox);

// A mark from `callcap ctl`. The file "marks" is a row of these.
struct alignas(8) OutsideMark {
  Record record;
  int64_t time_ns;
  int64_t marker;
  uint64_t recording_id;  // 0 from the first release, which dropped such marks in a merge.
  uint32_t unused;
  uint32_t comment_offset;
  uint64_t more_unused[2];
  char comment[kMaxCommentBytes + 1];
};

static_assert(sizeof(Level) == 48 && sizeof(Mailbox) == 56 && sizeof(Control) == 680);

}  // namespace callcap::format
