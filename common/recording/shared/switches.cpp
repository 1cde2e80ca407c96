#include "common/recording/shared/switches.h"

#include "common/base/atomics.h"
#include "common/base/sys.h"
#include "common/base/text.h"
#include "common/recording/format/stopwatch.h"
#include "common/recording/shared/block_counts.h"
#include "common/recording/shared/clock.h"
#include "common/recording/shared/rest.h"
#include "common/recording/shared/tasks.h"

namespace callcap {
namespace {

using format::Level;
using format::Mailbox;

bool runs(uint64_t state) {
  const bool suspended = static_cast<int64_t>(state) >= static_cast<int64_t>(Level::kSuspendUnit);
  return (state & Level::kOff) == 0 && !suspended;
}

uint64_t applied(uint64_t state, Action action) {
  switch (action) {
    case Action::kNone:
      break;
    case Action::kStart:
      return (state & ~Level::kOff) | Level::kStarted;
    case Action::kStop:
      return state | Level::kOff;
    case Action::kSuspend:
      return state + Level::kSuspendUnit;
    case Action::kResume:
      return state - Level::kSuspendUnit;
  }
  return state;
}

Mailbox* mailboxes(format::Control& control) {
  return reinterpret_cast<Mailbox*>(reinterpret_cast<char*>(&control) + format::kMailboxOffset);
}

uint32_t mailboxes_used(const format::Control& control) {
  const uint32_t used = load(control.mailboxes_used);
  return used < format::kMailboxes ? used : format::kMailboxes;
}

// Mailboxes are rare, so the file's pages get their blocks only as they are needed.
bool reserve_mailbox(format::Control& control, uint32_t index) {
  const size_t end = format::kMailboxOffset + (index + 1) * sizeof(Mailbox);
  const size_t last_page = sys::round_down_to_page(end - 1);
  return end - last_page > sizeof(Mailbox) ||
         sys::reserve_pages(reinterpret_cast<char*>(&control) + last_page, sys::page_size());
}

Mailbox* append_mailbox(format::Control& control, uint64_t owner) {
  for (uint32_t index = 0; (index = mailboxes_used(control)) < format::kMailboxes;) {
    if (!reserve_mailbox(control, index)) break;
    if (!replace(control.mailboxes_used, index, index + 1)) continue;
    store(mailboxes(control)[index].owner, owner);
    return &mailboxes(control)[index];
  }
  return nullptr;
}

Mailbox* reclaim_mailbox(format::Control& control, uint64_t owner) {
  // Only in the caller's own namespace do the owners' ids say who is gone.
  const uint64_t here = mailbox_owner(Addressee::kThread, 0, own_identity().pid_namespace) >> 33U;
  for (uint32_t index = 0; index < mailboxes_used(control); ++index) {
    Mailbox& mailbox = mailboxes(control)[index];
    const uint64_t previous = load(mailbox.owner);
    if (previous == 0 || previous >> 33U != here || is_live_task(static_cast<uint32_t>(previous)))
      continue;
    if (!replace(mailbox.owner, previous, 0)) continue;
    store(mailbox.level.state, 0);
    store(mailbox.level.name_state, Level::NameState::kUnnamed);
    store(mailbox.owner, owner);
    return &mailbox;
  }
  return nullptr;
}

bool are_hooks_needed(const format::Control& control, const ProcessView& process) {
  const format::Process& header = *process.header();
  bool needed =
      header.keeps_hooks_on != 0 || process.is_outgrown() || should_record(control, header, 0);
  process.for_each_thread([&](const format::Thread& thread) {
    needed = needed || (load(thread.finished) == 0 &&
                        should_record(control, header, load(thread.level.state)));
  });
  // A thread gets its mail at its first hook.
  for (uint32_t index = 0; index < mailboxes_used(control) && !needed; ++index) {
    const uint64_t state =
        load(mailboxes(const_cast<format::Control&>(control))[index].level.state);
    needed = state != 0 && should_record(control, header, state);
  }
  return needed;
}

}  // namespace

void apply(Level& level, Action action) {
  uint64_t state = load(level.state);
  while (!compare_exchange(level.state, state, applied(state, action))) {
  }
}

void note_switch(FirstSwitch& first, Action action) {
  if (load(first) != FirstSwitch::kNone) return;
  if (action == Action::kStart) replace(first, FirstSwitch::kNone, FirstSwitch::kStart);
  if (action == Action::kStop) replace(first, FirstSwitch::kNone, FirstSwitch::kStop);
}

bool set_name(Level& level, const char* name, size_t length) {
  if (!replace(level.name_state, Level::NameState::kUnnamed, Level::NameState::kClaimed)) {
    return false;
  }
  text::copy(level.name, name, length);
  level.name[length] = '\0';
  store(level.name_state, Level::NameState::kNamed);
  return true;
}

bool should_record(const format::Control& control, const format::Process& process,
                   uint64_t thread_state) {
  const uint64_t global_state = load(control.level.state);
  const uint64_t process_state = load(process.level.state);
  const bool started = ((global_state | process_state | thread_state) & Level::kStarted) != 0;
  if (load(process.window) != 0) return true;
  return process.mode != Mode::kNever && (started || process.began_waiting == 0) &&
         runs(global_state) && runs(process_state) && runs(thread_state);
}

void refresh_stopwatch(const format::Control& control, const ProcessView& process,
                       format::Thread& thread) {
  // Checking again after each flip repairs one that was decided on levels that changed meanwhile.
  for (;;) {
    const uint64_t stopwatch = load(thread.stopwatch);
    const bool open = should_record(control, *process.header(), load(thread.level.state));
    if (format::stopwatch::is_running(stopwatch) == open) return;
    if (replace(thread.stopwatch, stopwatch,
                format::stopwatch::flipped(stopwatch, read_ticks(process.header()->clock)))) {
      fetch_add(thread.flips, 1);
      const auto* current = process.at<format::Cell>(thread.cursor.current.address());
      thread.cursor.at_start.set(open ? current : nullptr);
      leave_fast_path(thread);
      for_each_open_block_counts(
          process, thread, process.at<format::Cell>(thread.cursor.current.address()),
          [&](format::BlockCounts& counts) { follow_stopwatch(thread, counts); });
    }
  }
}

void refresh_stopwatches(const format::Control& control, const ProcessView& process,
                         format::Thread* only) {
  format::Process& header = *process.header();
  const auto is_needed = [&] { return are_hooks_needed(control, process); };
  const bool may_rest = load(header.has_plain_bodies) != 0;
  if (may_rest && is_needed() && wake(header.rest)) process.for_each_thread(leave_fast_path);
  if (only != nullptr) {
    refresh_stopwatch(control, process, *only);
  } else {
    process.for_each_thread(
        [&](format::Thread& thread) { refresh_stopwatch(control, process, thread); });
  }
  if (may_rest && rest_unless(header.rest, is_needed)) process.for_each_thread(leave_fast_path);
}

void set_sampled(const ProcessView& process, bool sampled) {
  format::Process& header = *process.header();
  if (const uint32_t phase = next_phase(header); phase != 0)
    header.sampler_changes[phase] = sampled ? 1 : 2;
  exchange(header.sampled, sampled ? 1 : 0);
  process.for_each_thread(leave_fast_path);
}

void leave_window(const format::Control& control, const ProcessView& process, uint32_t witness) {
  if (!replace(process.header()->window, witness, 0)) return;
  refresh_stopwatches(control, process);
  if (load(process.header()->sampled) != 0) set_sampled(process, false);
}

// Whatever the thread arms meanwhile has the old stamp, or was judged by the new state.
void leave_fast_path(format::Thread& thread) {
  constexpr uint32_t kEvenStep = 0x9e3779b6;
  fetch_add(thread.cursor.stamp, kEvenStep);
}

uint32_t next_phase(format::Process& process) {
  for (uint32_t phase = load(process.phase); phase < format::kLastPhase;) {
    if (compare_exchange(process.phase, phase, phase + 1)) return phase + 1;
  }
  return 0;
}

Level* open_mailbox(format::Control& control, uint64_t owner) {
  for (uint32_t index = 0; index < mailboxes_used(control); ++index) {
    if (load(mailboxes(control)[index].owner) == owner) return &mailboxes(control)[index].level;
  }
  Mailbox* mailbox = append_mailbox(control, owner);
  if (mailbox == nullptr) mailbox = reclaim_mailbox(control, owner);
  return mailbox != nullptr ? &mailbox->level : nullptr;
}

void forward_mail(format::Control& from, format::Control& to, format::Process& process) {
  for (uint32_t index = 0; index < mailboxes_used(from); ++index) {
    const uint64_t owner = load(mailboxes(from)[index].owner);
    if (Level* level = owner != 0 ? open_mailbox(to, owner) : nullptr)
      deliver_mail(from, owner, process, *level);
  }
}

void copy_mailed_name(format::Control& control, uint64_t owner, Level& level) {
  for (uint32_t index = 0; index < mailboxes_used(control); ++index) {
    const Mailbox& mailbox = mailboxes(control)[index];
    if (load(mailbox.owner) == owner && load(mailbox.level.name_state) == Level::NameState::kNamed)
      set_name(level, mailbox.level.name, text::length(mailbox.level.name));
  }
}

void deliver_mail(format::Control& control, uint64_t owner, format::Process& process,
                  Level& level) {
  full_fence();  // The record must be visible before the mailboxes are read.
  for (uint32_t index = 0; index < mailboxes_used(control); ++index) {
    if (load(mailboxes(control)[index].owner) != owner) continue;
    Level& mail = mailboxes(control)[index].level;
    const uint64_t state = exchange(mail.state, 0);
    fetch_add(level.state, state & ~(Level::kSuspendUnit - 1));
    const auto replay = [&](Action action) {
      apply(level, action);
      note_switch(process.first_switch, action);
    };
    if ((state & Level::kStarted) != 0) replay(Action::kStart);
    if ((state & Level::kOff) != 0) replay(Action::kStop);
    if (replace(mail.name_state, Level::NameState::kNamed, Level::NameState::kUnnamed)) {
      size_t length = 0;
      while (length < kMaxNameBytes && mail.name[length] != '\0') ++length;
      set_name(level, mail.name, length);
    }
  }
}

}  // namespace callcap
