#include "runtime/core/standby.h"

#include "common/recording/shared/clock.h"
#include "common/recording/shared/rest.h"
#include "common/recording/shared/segments.h"
#include "common/recording/shared/tasks.h"
#include "runtime/base/environment.h"
#include "runtime/base/guards.h"
#include "runtime/base/on_demand.h"
#include "runtime/core/configure.h"
#include "runtime/core/door.h"
#include "runtime/core/flag_pages.h"
#include "runtime/core/idle.h"
#include "runtime/core/old_windows.h"
#include "runtime/core/process.h"
#include "runtime/core/process_file.h"
#include "runtime/core/threads.h"

namespace callcap::runtime {
namespace {

// A child that was made without the fork handlers finds zeroes here.
struct DoorOwner {
  bool is_known;
  uint32_t pid;
};

struct OpenWindow {
  uint64_t id;
  uint32_t witness;
  int segment;
};
constinit OpenWindow open_window{};
constinit uint64_t last_check_ticks = 0;
constinit bool has_lost_recorder = false;

// Switches and names wait in its mailboxes.
union StandbyControl {
  format::Control control;
  char file[format::kControlFileSize];
};
constinit OnDemand<StandbyControl> standby_control;

format::Control* own_control() {
  StandbyControl* whole = standby_control.make();
  if (whole == nullptr) return nullptr;
  whole->control.warned = 1;  // The program's output is not a window's to write to.
  return &whole->control;
}

template <void (*Action)()>
void under_lock() {
  const BlockedSignals blocked;
  if (ProcessLock::is_held_by_caller()) return;
  const ProcessLock lock(blocked);
  call_on_large_stack(lock, [](void* /*unused*/) {
    const IgnoredHooks ignored;
    Action();
  });
}

// A vfork child shares its parent's memory.
bool is_another_process(uint32_t pid) { return pid != 0 && pid != per_process<DoorOwner>().pid; }

// It asks the kernel only every few hundredths of a second.
bool is_still_wanted(uint32_t witness, bool asks_now) {
  constexpr uint64_t kShortCallsBetweenChecks = 10'000;
  const uint64_t now = read_ticks(config.clock);
  if (!asks_now &&
      now - load(last_check_ticks) < kShortCallsBetweenChecks * (timing.short_call_ticks + 1))
    return true;
  store(last_check_ticks, now);
  return is_window_wanted(witness);
}

void withdraw_request(uint64_t id) {
  replace(door.request.id, id, 0);
  rest_if_unasked();
}

// Whoever owns the segment can corrupt the program, so it must not be a user whose id is borrowed.
bool has_borrowed_user() {
  uint32_t real = 0;
  uint32_t effective = 0;
  uint32_t saved = 0;
  sys::call(arch::kGetresuidCall, &real, &effective, &saved);
  return effective != 0 && (effective != real || effective != saved);
}

void read_settings(uint64_t id) {
  constexpr size_t kMostSettings = 8;
  static constinit char text[sizeof door.request.settings + 2] = {};
  text::copy(text, door.request.settings, sizeof door.request.settings);
  char* settings[kMostSettings + 1];
  size_t count = 0;
  for (char* next = text; *next != '\0' && count < kMostSettings; next += text::length(next) + 1)
    settings[count++] = next;
  settings[count] = nullptr;
  window_settings = settings;
  configure_window(door.request.clock, id);
  window_settings = nullptr;
}

// Returns 0 or an error number.
int open_window_for(uint64_t id, uint32_t witness) {
  if (has_borrowed_user()) return EACCES;
  format::Control* control = own_control();
  if (control == nullptr) return ENOMEM;
  config.control = control;
  read_settings(id);
  format::Process* header = nullptr;
  int segment = -1;
  if (const int error = create_window_memory(header, segment); error != 0) return error;
  open_window = {id, witness, segment};
  note_new_window(*header, process.capacity);
  header->recording_id = id;
  header->rest = kOneWaking;
  copy_mailed_name(*control,
                   mailbox_owner(Addressee::kProcess, header->pid, header->identity.pid_namespace),
                   header->level);
  start_window(*header, witness);
  return 0;
}

void open_wanted_window() {
  const uint64_t id = load(door.request.id);
  const uint32_t witness = load(door.request.witness);
  if (config.stage != Stage::kUnasked || id == 0) return;
  const uint32_t pid = sys::pid();
  if (is_another_process(pid)) {
    knock(door);  // Or its parent would find the idle cells armed, and never look.
    return;
  }
  int error = pid == 0 ? EPERM : ECANCELED;
  if (pid != 0 && is_window_wanted(witness)) error = open_window_for(id, witness);
  if (error == 0) {
    store(config.stage, Stage::kInWindow);
    knock(door);
    return;
  }
  if (error == ECANCELED) remove_abandoned_windows();
  config.mode = Mode::kNever;
  store(door.error, static_cast<uint32_t>(error));
  withdraw_request(id);
}

void return_to_standby() {
  retire_window();
  forget_recording();
  config.mode = Mode::kNever;
  store(config.stage, Stage::kUnasked);
}

void release_window() {
  if (config.stage != Stage::kClosingWindow || has_visitors(door)) return;
  remove_segment(open_window.segment);
  if (exchange(has_lost_recorder, false)) remove_abandoned_windows();
  return_to_standby();
}

// For a thread that is visiting it.
void close_window_if_unwanted(bool asks_kernel) {
  if (load(door.request.id) == open_window.id && is_still_wanted(open_window.witness, asks_kernel))
    return;
  if (!replace(config.stage, Stage::kInWindow, Stage::kClosingWindow)) return;
  store(has_lost_recorder, load(door.request.id) == open_window.id);
  withdraw_request(open_window.id);
  own_process_view().for_each_thread(leave_fast_path);
}

void begin_own_recording() {
  if (config.stage != Stage::kUnasked) return;
  configure_own_recording(true);
  if (!start_own_recording()) fix_flag(true);
  store(config.stage, Stage::kOwnRecording);
  shut_door();
}

void accept_invitation() {
  under_lock<begin_own_recording>();
  static constinit bool has_announced = false;
  if (load(config.stage) == Stage::kOwnRecording && !exchange(has_announced, true))
    call_into_libc([](void* /*unused*/) { announce_own_recording(); });
}

void renew_door_for_user() {
  if (config.stage == Stage::kUnasked && !is_another_process(sys::pid()) && !has_borrowed_user())
    renew_door();
}

void notice_raw_clone() {
  if (!per_process<DoorOwner>().is_known) stand_by_in_child();
}

}  // namespace

void Visit::begin(Purpose purpose) {
  ThreadState& state = local();
  if (state.ignores_hooks || state.has_ended) return;
  if (!load(per_process<DoorOwner>().is_known)) under_lock<notice_raw_clone>();
  if (state.visit_frame != 0) {
    close_window_if_unwanted(false);
    return;
  }
  // One window may end and the next begin, in so many steps.
  for (int steps = 0; steps < 4; ++steps) {
    const Stage stage = load(config.stage);
    if (stage == Stage::kInWindow) {
      fetch_add(door.slots[own_idle_row()].visits, 1);
      if (load(config.stage) == Stage::kInWindow) close_window_if_unwanted(purpose == kEndsProcess);
      if (load(config.stage) == Stage::kInWindow) {
        store(state.visit_frame, reinterpret_cast<uintptr_t>(this));
        is_outermost_ = true;
        return;
      }
      end();
    } else if (stage == Stage::kClosingWindow && !has_visitors(door)) {
      under_lock<release_window>();
    } else if (stage != Stage::kUnasked || purpose != kRecords) {
      return;
    } else if (load(door.is_invited) != 0) {
      accept_invitation();
    } else if (load(door.request.id) != 0) {
      under_lock<open_wanted_window>();
    } else {
      rest_if_unasked();
      return;
    }
  }
}

void Visit::end() {
  store(local().visit_frame, 0);
  fetch_add(door.slots[own_idle_row()].visits, UINT32_MAX);
  if (load(config.stage) == Stage::kClosingWindow && !has_visitors(door))
    under_lock<release_window>();
}

void Visit::end_abandoned() {
  const uintptr_t frame = local().visit_frame;
  if (frame != 0 && frame < reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) + 256) end();
}

void stand_by() {
  config.mode = Mode::kNever;
  per_process<DoorOwner>() = {true, sys::pid()};
  open_first_door();
  store(config.stage, Stage::kUnasked);
}

void stand_by_in_child() {
  const BlockedSignals blocked;
  // One that a signal handler has made in the middle of a visit must go on with its parent's.
  if (local().visit_frame != 0) return;
  forget_other_threads();
  return_to_standby();
  per_process<DoorOwner>() = {true, sys::pid()};
  renew_door();
}

uint32_t pid_in_standby() { return per_process<DoorOwner>().pid; }

bool change_in_standby(Addressee kind, uint32_t id, const Change& change, Outcome& outcome) {
  if (load(config.stage) == Stage::kOwnRecording) return false;
  const Visit visit(Visit::kOpensNothing);
  const BlockedSignals blocked;
  const ProcessLock lock(blocked);
  if (config.stage == Stage::kOwnRecording) return false;
  const uint32_t pid = per_process<DoorOwner>().pid;
  const bool is_own =
      kind == Addressee::kThread ? sys::call(SYS_tgkill, pid, id, 0) == 0 : id == 0 || id == pid;
  format::Control* control = own_control();
  static constinit uint32_t pid_namespace = 0;
  if (pid_namespace == 0) pid_namespace = own_identity().pid_namespace;
  format::Level* mailbox = is_own && control != nullptr
                               ? open_mailbox(*control, mailbox_owner(kind, id, pid_namespace))
                               : nullptr;
  outcome = mailbox != nullptr ? change_level(*mailbox, nullptr, change) : Outcome::kNoSuchId;
  return true;
}

void ask_for_own_recording() {
  store(door.is_invited, 1);
  knock(door);
  const Visit visit;
}

void take_over_from_standby(format::Process& header) {
  header.rest = kOneWaking;
  StandbyControl* waiting = standby_control.get();
  if (waiting == nullptr || header.mode == Mode::kNever) return;
  deliver_mail(waiting->control,
               mailbox_owner(Addressee::kProcess, 0, header.identity.pid_namespace), header,
               config.control->level);
  forward_mail(waiting->control, *config.control, header);
}

void show_own_flag() {
  format::Process* header = process.header;
  if (!config.has_plain_bodies || header == nullptr) return;
  if (header->mode == Mode::kNever) {
    fix_flag(true);
    return;
  }
  if (exchange(header->has_plain_bodies, 1) != 0) return;
  refresh_stopwatches(*config.control, own_process_view());
  share_flag(header);
}

void join_window_of_ancestor(format::Process& header) {
  const uint32_t witness = load(config.control->window);
  if (header.mode == Mode::kNever || header.window != 0 || witness == 0 ||
      !is_window_wanted(witness))
    return;
  uint32_t pid = header.pid;
  while (pid != 0 && pid != config.control->first_in_window) pid = parent_of(pid);
  if (pid != 0) header.window = witness;
}

void leave_unwanted_window() {
  const uint32_t witness = load(process.header->window);
  if (witness != 0 && !is_still_wanted(witness, false))
    leave_window(*config.control, own_process_view(), witness);
}

#pragma GCC visibility push(default)
extern "C" {

void __callcap_module_loaded_v3(char* flag_page) {
  const BlockedSignals blocked;
  const ProcessLock lock(blocked);
  if (!exchange(config.has_plain_bodies, true)) show_own_flag();
  add_flag_page(flag_page);
}

void __callcap_module_unloaded_v3(char* flag_page) {
  const BlockedSignals blocked;
  if (ProcessLock::is_held_by_caller()) return;
  const ProcessLock lock(blocked);
  remove_flag_page(flag_page);
}

void __callcap_user_changed_v3() {
  if (load(config.stage) == Stage::kUnasked) under_lock<renew_door_for_user>();
}
}
#pragma GCC visibility pop

}  // namespace callcap::runtime
