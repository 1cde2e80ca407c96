#include "common/target.h"

#include "common/atomics.h"
#include "common/members.h"
#include "common/sys.h"

namespace callcap {
namespace {

Outcome change_level(format::Level& level, format::FirstSwitch* first, const Change& change) {
  if (change.name != nullptr) {
    return set_name(level, change.name, change.name_length) ? Outcome::kDone
                                                            : Outcome::kNamedAlready;
  }
  apply(level, change.action);
  if (first != nullptr) note_switch(*first, change.action);
  return Outcome::kDone;
}

bool is_own(const RecordingHandle& recording, uint32_t pid) {
  const format::Process* own = recording.own_process.header();
  return own != nullptr && own->pid == pid;
}

// Gives `use` the process that `task` belongs to, or an empty view if that has no file yet.
// Does nothing if the task is no live member.
template <class Use>
void with_process_of(const RecordingHandle& recording, uint32_t task, Use use) {
  const format::Process* own = recording.own_process.header();
  if (own != nullptr && sys::call(SYS_tgkill, own->pid, task, 0) == 0) {
    use(own->pid, recording.own_process);
    return;
  }
  const Membership member = find_member(recording.control.id, task);
  if (member.pid == 0) return;
  const ProcessFileName name{member.pid, member.serial, recording.control.id};
  text::Path path;
  name.write_path(recording.directory, path);
  MappedProcess view(path.c_str(), MappedProcess::Access::kReadWrite);
  use(member.pid, view);
}

// `attempt(change)` delivers waiting mail to the owner's record and then makes the change, if one
// is given. It returns kNoMailbox while the owner has no record.
template <class Attempt>
Outcome change_or_mail(format::Control& control, uint64_t owner, const Change& change,
                       Attempt attempt) {
  const Outcome outcome = attempt(&change);
  if (outcome != Outcome::kNoMailbox) return outcome;
  format::Level* mailbox = open_mailbox(control, owner);
  if (mailbox == nullptr) return Outcome::kNoMailbox;
  const Outcome mailed = change_level(*mailbox, nullptr, change);
  // The owner may have made its record, and looked for mail, in between.
  attempt(nullptr);
  return mailed;
}

format::Thread* find_thread(const ProcessView& process, uint32_t tid) {
  format::Thread* found = nullptr;
  if (process.header() == nullptr) return found;
  process.for_each_thread([&](format::Thread& thread) {
    if (load(thread.tid) == tid && load(thread.finished) == 0) found = &thread;
  });
  return found;
}

}  // namespace

Outcome change_global(const RecordingHandle& recording, const Change& change) {
  format::Control& control = recording.control;
  const Outcome outcome = change_level(control.level, &control.first_switch, change);
  if (change.name != nullptr) return outcome;

  if (recording.own_process.header() != nullptr) refresh_gates(control, recording.own_process);
  DirectoryReader files(recording.directory);
  for (ProcessFileName name; files.next_process_file(name);) {
    // A dead process's clocks must stay as they were at its end.
    if (is_own(recording, name.pid) || sys::call(SYS_kill, name.pid, 0) == -ESRCH) continue;
    text::Path path;
    name.write_path(recording.directory, path);
    MappedProcess process(path.c_str(), MappedProcess::Access::kReadWrite);
    if (process.header() != nullptr && load(process.header()->ending) == format::Ending::kUnknown) {
      refresh_gates(control, process);
    }
  }
  return outcome;
}

Outcome change_process(const RecordingHandle& recording, uint32_t pid, const Change& change) {
  format::Control& control = recording.control;
  const uint64_t owner = format::Mailbox::kProcessOwner + pid;
  return change_or_mail(control, owner, change, [&](const Change* wanted) {
    Outcome outcome = Outcome::kNoSuchId;
    with_process_of(recording, pid, [&](uint32_t found_pid, const ProcessView& process) {
      if (found_pid != pid) return;  // The id is that of a thread.
      format::Process* header = process.header();
      outcome = header != nullptr ? Outcome::kDone : Outcome::kNoMailbox;
      if (header == nullptr) return;
      deliver_mail(control, owner, *header, header->level);
      if (wanted != nullptr) outcome = change_level(header->level, &header->first_switch, *wanted);
      refresh_gates(control, process);
    });
    return outcome;
  });
}

Outcome change_thread(const RecordingHandle& recording, uint32_t tid, const Change& change) {
  format::Control& control = recording.control;
  return change_or_mail(control, tid, change, [&](const Change* wanted) {
    Outcome outcome = Outcome::kNoSuchId;
    with_process_of(recording, tid, [&](uint32_t /*pid*/, const ProcessView& process) {
      format::Thread* thread = find_thread(process, tid);
      if (thread == nullptr) {
        // A thread that has been joined stays visible for a moment.
        outcome = is_live_task(tid) ? Outcome::kNoMailbox : Outcome::kNoSuchId;
        return;
      }
      deliver_mail(control, tid, *process.header(), thread->level);
      if (wanted != nullptr) outcome = change_thread(control, process, *thread, *wanted);
      refresh_gate(control, process, *thread);
    });
    return outcome;
  });
}

Outcome change_thread(format::Control& control, const ProcessView& process, format::Thread& thread,
                      const Change& change) {
  const Outcome outcome = change_level(thread.level, &process.header()->first_switch, change);
  refresh_gate(control, process, thread);
  return outcome;
}

}  // namespace callcap
