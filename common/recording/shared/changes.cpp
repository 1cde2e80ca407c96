#include "common/recording/shared/changes.h"

#include "common/base/atomics.h"
#include "common/base/sys.h"
#include "common/recording/shared/liveness.h"
#include "common/recording/shared/members.h"

namespace callcap {
namespace {

// `task` is an id in the caller's namespace.
Membership find_task(const RecordingHandle& recording, uint32_t task) {
  const format::Process* own = recording.own_process.header();
  if (own != nullptr && sys::call(SYS_tgkill, own->pid, task, 0) == 0)
    return {{own->pid, own->pid, task}, own->identity.pid_namespace, own->serial};
  const Membership member = find_member(recording.directory, recording.control.id, task);
  if (member.ids.own_pid != 0 || own == nullptr || recording.invite == nullptr) return member;
  const TaskIds ids = ids_of(task);
  return ids.visible_pid != 0 && recording.invite(ids.visible_pid)
             ? Membership{ids, own->identity.pid_namespace}
             : member;
}

bool is_own(const RecordingHandle& recording, uint32_t serial) {
  const format::Process* own = recording.own_process.header();
  return own != nullptr && own->serial == serial;
}

// Gives `use` the process with that file, or an empty view if there is no such file.
template <class Use>
void with_process(const RecordingHandle& recording, uint32_t pid, uint32_t serial, Use use) {
  if (is_own(recording, serial)) {
    use(recording.own_process);
    return;
  }
  text::Path path;
  ProcessFileName{pid, serial, recording.control.id}.write_path(recording.directory, path);
  // Threads that it added meanwhile were out of sight, and hid all older ones.
  bool has_missed_threads = false;
  for (int round = 0; round == 0 || (has_missed_threads && round < 16); ++round) {
    const MappedProcess process(path.c_str(), MappedProcess::Access::kChangeWhatIsThere);
    if (round == 0) use(process);
    if (round != 0 && process.header() != nullptr) refresh_stopwatches(recording.control, process);
    has_missed_threads = process.is_outgrown();
  }
}

// `attempt(process, ids, owner, change)` delivers waiting mail to the owner's record and then
// makes the change, if one is given. It returns kNoMailbox while the owner has no record.
template <class Attempt>
Outcome change_or_mail(const RecordingHandle& recording, Addressee kind, uint32_t task,
                       const Change& change, Attempt attempt) {
  uint64_t owner = 0;
  const auto try_to = [&](const Change* wanted) {
    const Membership member = find_task(recording, task);
    const TaskIds& ids = member.ids;
    if (ids.own_pid == 0 || (kind == Addressee::kProcess && ids.own_pid != ids.own_tid))
      return Outcome::kNoSuchId;
    owner = mailbox_owner(kind, ids.own_tid, member.pid_namespace);
    Outcome outcome = Outcome::kNoMailbox;
    with_process(recording, ids.own_pid, member.serial, [&](const ProcessView& process) {
      if (process.header() != nullptr) outcome = attempt(process, ids, owner, wanted);
    });
    // A thread that has been joined stays visible for a moment.
    return outcome == Outcome::kNoMailbox && !is_live_task(task) ? Outcome::kNoSuchId : outcome;
  };
  if (const Outcome outcome = try_to(&change); outcome != Outcome::kNoMailbox) return outcome;
  format::Level* mailbox = open_mailbox(recording.control, owner);
  if (mailbox == nullptr) return Outcome::kNoMailbox;
  const Outcome mailed = change_level(*mailbox, nullptr, change);
  // The owner may have made its record, and looked for mail, in between.
  try_to(nullptr);
  return mailed;
}

format::Thread* find_thread(const ProcessView& process, uint32_t tid) {
  format::Thread* found = nullptr;
  process.for_each_thread([&](format::Thread& thread) {
    if (load(thread.tid) == tid && load(thread.finished) == 0) found = &thread;
  });
  return found;
}

}  // namespace

Outcome change_level(format::Level& level, FirstSwitch* first, const Change& change) {
  if (change.name != nullptr) {
    return set_name(level, change.name, change.name_length) ? Outcome::kDone
                                                            : Outcome::kNamedAlready;
  }
  apply(level, change.action);
  if (first != nullptr) note_switch(*first, change.action);
  return Outcome::kDone;
}

Outcome change_global(const RecordingHandle& recording, const Change& change) {
  format::Control& control = recording.control;
  const Outcome outcome = change_level(control.level, &control.first_switch, change);
  if (change.name != nullptr) return outcome;
  if (recording.invite != nullptr && change.action == Action::kStart) recording.invite(0);

  const auto refresh = [&](const ProcessView& process) {
    if (process.header() == nullptr) return;
    note_switch(process.header()->first_switch, change.action);
    refresh_stopwatches(control, process);
  };
  refresh(recording.own_process);
  DirectoryReader files(recording.directory);
  for (ProcessFileName name; files.next_process_file(name);) {
    // A dead process's stopwatches must stay as they were at its end.
    if (!is_own(recording, name.serial) && is_running(recording.directory, name))
      with_process(recording, name.pid, name.serial, refresh);
  }
  return outcome;
}

Outcome change_process(const RecordingHandle& recording, uint32_t pid, const Change& change) {
  return change_or_mail(
      recording, Addressee::kProcess, pid, change,
      [&](const ProcessView& process, const TaskIds& /*ids*/, uint64_t owner,
          const Change* wanted) {
        deliver_mail(recording.control, owner, *process.header(), process.header()->level);
        return change_process(recording.control, process, wanted != nullptr ? *wanted : Change{});
      });
}

Outcome change_thread(const RecordingHandle& recording, uint32_t tid, const Change& change) {
  return change_or_mail(
      recording, Addressee::kThread, tid, change,
      [&](const ProcessView& process, const TaskIds& ids, uint64_t owner, const Change* wanted) {
        format::Thread* thread = find_thread(process, ids.own_tid);
        if (thread == nullptr) {
          // It must be awake to fetch its mail.
          if (process.header()->has_plain_bodies != 0)
            refresh_stopwatches(recording.control, process);
          return Outcome::kNoMailbox;
        }
        deliver_mail(recording.control, owner, *process.header(), thread->level);
        return change_thread(recording.control, process, *thread,
                             wanted != nullptr ? *wanted : Change{});
      });
}

Outcome change_process(format::Control& control, const ProcessView& process, const Change& change) {
  format::Process& header = *process.header();
  const Outcome outcome = change_level(header.level, &header.first_switch, change);
  refresh_stopwatches(control, process);
  return outcome;
}

Outcome change_thread(format::Control& control, const ProcessView& process, format::Thread& thread,
                      const Change& change) {
  const Outcome outcome = change_level(thread.level, &process.header()->first_switch, change);
  refresh_stopwatches(control, process, &thread);
  return outcome;
}

}  // namespace callcap
