// The switches and names of cecap.h.
#include <climits>

#include "common/base/utf8.h"
#include "common/recording/shared/changes.h"
#include "runtime/api/exported.h"
#include "runtime/api/mode.h"
#include "runtime/base/warn.h"
#include "runtime/core/block_counts.h"
#include "runtime/core/current.h"
#include "runtime/core/door.h"
#include "runtime/core/process.h"
#include "runtime/core/timing.h"
#include "runtime/core/tree.h"

namespace callcap::runtime {
namespace {

bool is_level(int level) { return level >= PROFILE_GLOBALLEVEL && level <= PROFILE_THREADLEVEL; }

bool is_current_id(unsigned long id) { return id == PROFILE_CURRENTID || id == ULONG_MAX; }

Outcome dispatch(int level, unsigned long id, const Change& change) {
  const bool is_current = is_current_id(id);
  const RecordingHandle recording{*config.control, config.live_directory.c_str(),
                                  own_process_view(),
                                  door.family != 0 ? invite_relatives : nullptr};
  if (level == PROFILE_GLOBALLEVEL) return change_global(recording, change);
  if (level == PROFILE_PROCESSLEVEL) {
    return is_current ? change_process(*config.control, own_process_view(), change)
                      : change_process(recording, id, change);
  }
  if (Thread* thread = own_thread(); is_current && thread != nullptr) {
    return change_thread(*config.control, own_process_view(), *thread, change);
  }
  return change_thread(recording, is_current ? sys::tid() : id, change);
}

// A call that begins untimed while the thread is stopped would end untimed while it records.
void always_time_open_calls(Thread& thread) {
  for (Node* node = &node_of(current_cell(thread));
       node != nullptr && !node->is(Node::kAlwaysTimed); node = node->parent.get())
    node->flags |= Node::kAlwaysTimed;
}

// False if the process has a recording of its own by now.
bool keep_for_later(int level, unsigned long id, const Change& change, Outcome& outcome) {
  if (load(config.stage) == Stage::kOwnRecording) return false;
  if (change.action == Action::kStart) ask_for_own_recording();
  const bool is_thread = level == PROFILE_THREADLEVEL;
  const uint32_t own_id = is_thread ? sys::tid() : level == PROFILE_PROCESSLEVEL ? sys::pid() : 0;
  return change_in_standby(is_thread ? Addressee::kThread : Addressee::kProcess,
                           is_current_id(id) ? own_id : id, change, outcome);
}

Outcome make_change(int level, unsigned long id, const Change& change) {
  if (!is_current_id(id) && (level == PROFILE_GLOBALLEVEL || id == 0 || id > INT_MAX))
    return Outcome::kNoSuchId;
  if (Outcome outcome{}; keep_for_later(level, id, change, outcome)) return outcome;
  if (is_mode_never()) return Outcome::kDone;
  collect_inherited_counts();
  Thread* thread = own_thread();
  if (thread != nullptr) charge(*thread, current_node(*thread));
  if (thread != nullptr && !is_recording(*thread)) always_time_open_calls(*thread);
  const Outcome outcome = dispatch(level, id, change);
  if (thread != nullptr && config.has_plain_bodies) ask_stack_if_in_doubt(*thread);
  if (thread != nullptr) tell_watchers(&Collector::restart, *thread);
  if (thread != nullptr) skip_own_time(*thread);
  if (outcome == Outcome::kNoMailbox) {
    Warning warning;
    warn_of_trouble(warning << "a switch or a name was ignored: over " << format::kMailboxes
                            << " threads were addressed before they ran instrumented code");
  }
  return outcome;
}

int flip(Action action, int level, unsigned long id) {
  if (is_mode_never()) return PROFILE_ERROR_MODE_NEVER;
  if (!is_level(level)) return PROFILE_ERROR_LEVEL_NOEXIST;
  const Outcome outcome = make_change(level, id, {.action = action});
  // A Start in standby may have found no place to record to.
  if (is_mode_never()) return PROFILE_ERROR_MODE_NEVER;
  return outcome == Outcome::kDone ? PROFILE_OK : PROFILE_ERROR_ID_NOEXIST;
}

// The id is judged before the name, so it must be tried without changing anything.
bool id_exists(int level, unsigned long id) {
  return make_change(level, id, {}) != Outcome::kNoSuchId;
}

}  // namespace
}  // namespace callcap::runtime

using callcap::Action;
using callcap::Outcome;
namespace runtime = callcap::runtime;

int __callcap_start_profile(int level, unsigned long id) {
  return runtime::flip(Action::kStart, level, id);
}

int StopProfile(int nLevel, unsigned long dwId) {
  return runtime::flip(Action::kStop, nLevel, dwId);
}

int SuspendProfile(int nLevel, unsigned long dwId) {
  return runtime::flip(Action::kSuspend, nLevel, dwId);
}

int ResumeProfile(int nLevel, unsigned long dwId) {
  return runtime::flip(Action::kResume, nLevel, dwId);
}

int NameProfile(const char* pszName, int nLevel, unsigned long dwId) {
  if (!runtime::is_level(nLevel)) return NAME_ERROR_LEVEL_NOEXIST;
  const bool valid = callcap::is_printable_utf8(pszName);
  if (runtime::is_mode_never()) return valid ? NAME_OK : NAME_ERROR_INVALID_NAME;
  if (!valid) {
    return runtime::id_exists(nLevel, dwId) ? NAME_ERROR_INVALID_NAME : NAME_ERROR_ID_NOEXIST;
  }
  const size_t length = callcap::utf8_prefix_length(pszName, callcap::kMaxNameBytes);
  switch (runtime::make_change(nLevel, dwId, {.name = pszName, .name_length = length})) {
    case Outcome::kDone:
      return pszName[length] == '\0' ? NAME_OK : NAME_ERROR_TEXTTRUNCATED;
    case Outcome::kNamedAlready:
      return NAME_ERROR_REDEFINITION;
    default:
      return NAME_ERROR_ID_NOEXIST;
  }
}
