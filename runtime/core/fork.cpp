#include "runtime/core/fork.h"

#include <pthread.h>

#include "common/recording/shared/clock.h"
#include "common/recording/shared/rest.h"
#include "runtime/core/block_counts.h"
#include "runtime/core/current.h"
#include "runtime/core/flag_pages.h"
#include "runtime/core/process_file.h"
#include "runtime/core/standby.h"
#include "runtime/core/threads.h"

namespace callcap::runtime {
namespace {

constinit const format::Process* ancestor = nullptr;
constinit uint64_t fork_ticks = 0;
constinit bool has_inherited_switches = false;
constinit InheritedSwitches inherited_switches{};

void read_switches(const format::Process& header, InheritedSwitches& switches) {
  switches.process_state = load(header.level.state);
  switches.first_switch = load(header.first_switch);
  switches.rest = load(header.rest);
  switches.window = load(header.window);
}

// The parent's file is shared and keeps changing, so the child's copy is taken before the fork.
void before_fork() {
  store(process.is_forking, true);
  if (load(config.stage) != Stage::kOwnRecording) return;
  ThreadState& state = local();
  state.current_at_fork =
      state.cursor != &dormant_cursor ? state.cursor->current.get() : &no_path.start;
  if (is_attached(*state.thread)) state.at_fork.thread_state = load(state.thread->level.state);
  if (process.header != nullptr) {
    read_switches(*process.header, state.at_fork);
  } else {
    const uint64_t thread_state = state.at_fork.thread_state;
    state.at_fork = inherited_switches;
    state.at_fork.thread_state = thread_state;
  }
}

void in_forked_child() {
  // Kernels before 4.14, and some emulators, do not wipe it.
  if (process.is_forking) {
    for (size_t index = 0; index < sizeof process; ++index)
      reinterpret_cast<char*>(&process)[index] = 0;
  }
  if (config.stage != Stage::kOwnRecording) {
    stand_by_in_child();
    return;
  }
  // Its first call makes its file, which then says whether it rests.
  if (config.has_plain_bodies) fix_flag(config.mode == Mode::kNever);
  ThreadState& state = local();
  if (state.current_at_fork == nullptr) state.current_at_fork = &no_path.start;
  if (ancestor != nullptr && let_go_of_ancestor(process_file_path()))
    inherit_block_counts(*const_cast<format::Process*>(ancestor), *state.thread,
                         *state.current_at_fork);
  newborn_cursor.current.set(state.current_at_fork);
  newborn_cursor.stamp = new_stamp();
  state.thread = &dormant_thread;
  state.lacks_record = false;
  if (config.mode != Mode::kNever) set_cursor(&newborn_cursor);
  inherited_switches = state.at_fork;
  has_inherited_switches = true;
  fork_ticks = read_ticks(config.clock);
}

}  // namespace

constinit Cursor newborn_cursor{};

void watch_for_forks() { pthread_atfork(before_fork, nullptr, in_forked_child); }

void pass_on_to_children(const format::Process& header) { ancestor = &header; }

const format::Process* nearest_ancestor() { return ancestor; }

void inherit_from_ancestor(format::Process& header) {
  if (!has_inherited_switches) read_switches(*ancestor, inherited_switches);
  has_inherited_switches = false;
  header.level.state = inherited_switches.process_state;
  header.first_switch = inherited_switches.first_switch;
  header.rest = inherited_switches.rest;
  wake(header.rest);
  header.window = inherited_switches.window;
  header.timed_event_cost = ancestor->timed_event_cost;
  header.untimed_call_cost = ancestor->untimed_call_cost;
  header.bare_call_cost = ancestor->bare_call_cost;
  header.clock_read_cost = ancestor->clock_read_cost;
  text::copy(header.command, ancestor->command, sizeof header.command);
  text::copy(header.program, ancestor->program, sizeof header.program);
}

uint64_t ticks_at_fork() { return fork_ticks; }

}  // namespace callcap::runtime
