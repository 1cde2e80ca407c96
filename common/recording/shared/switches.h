// The three levels of switches, and the threads' stopwatches that follow from them.
//
// Nothing here takes a lock, so a caller may be killed at any point. Whoever changes a level then
// refreshes the stopwatches under it; a new thread publishes itself first and then refreshes its
// own.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/recording/format/tree.h"
#include "common/recording/shared/process_view.h"

namespace callcap {

enum class Action : uint8_t { kNone, kStart, kStop, kSuspend, kResume };

void apply(format::Level& level, Action action);

// Remembers whether a Start or a Stop came first, for the report's advice on waiting.
void note_switch(FirstSwitch& first, Action action);

// False if the level has a name already.
bool set_name(format::Level& level, const char* name, size_t length);

bool should_record(const format::Control& control, const format::Process& process,
                   uint64_t thread_state);

void refresh_stopwatch(const format::Control& control, const ProcessView& process,
                       format::Thread& thread);
// Of all its threads, unless one is given. This also wakes the process, or lets it rest.
void refresh_stopwatches(const format::Control& control, const ProcessView& process,
                         format::Thread* only = nullptr);

// A sampler comes or goes.
void set_sampled(const ProcessView& process, bool sampled);
// For a process with a recording of its own, which then obeys its switches again.
void leave_window(const format::Control& control, const ProcessView& process, uint32_t witness);

// Sends each of the thread's paths through the thunks again, to be judged anew.
void leave_fast_path(format::Thread& thread);

// Returns its number, or 0 if there is none left. Each thread must then leave the fast path.
uint32_t next_phase(format::Process& process);

// A mailbox holds changes for a process or a thread that has no record yet. Ids are their own.
enum class Addressee : uint8_t { kThread, kProcess };
constexpr uint64_t mailbox_owner(Addressee kind, uint32_t id, uint32_t pid_namespace) {
  return uint64_t{pid_namespace} << 33U | static_cast<uint64_t>(kind) << 32U | id;
}

// Finds or claims a mailbox. Null if all belong to live tasks.
format::Level* open_mailbox(format::Control& control, uint64_t owner);

// Moves all mail to the mailboxes of another control file.
void forward_mail(format::Control& from, format::Control& to, format::Process& process);
// The mail stays where it is.
void copy_mailed_name(format::Control& control, uint64_t owner, format::Level& level);
// Moves what waits in the owner's mailbox to its own level in `process`.
void deliver_mail(format::Control& control, uint64_t owner, format::Process& process,
                  format::Level& level);

}  // namespace callcap
