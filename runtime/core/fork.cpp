#include "runtime/core/fork.h"

#include <pthread.h>

#include "recording/shared/clock.h"
#include "runtime/core/current.h"
#include "runtime/core/threads.h"

namespace callcap::runtime {
namespace {

struct Switches {
  uint64_t level_state = 0;
  FirstSwitch first_switch = FirstSwitch::kNone;
};

constinit const format::Process* ancestor = nullptr;
constinit uint64_t fork_ticks = 0;
constinit bool has_inherited_switches = false;
constinit Switches inherited_switches;
[[gnu::tls_model("initial-exec")]] __thread Switches switches_for_child;

Switches switches_of(const format::Process& header) {
  return {.level_state = load(header.level.state), .first_switch = load(header.first_switch)};
}

// The parent's file is shared and keeps changing, so the child's copy is taken before the fork.
void before_fork() {
  const Thread& thread = *__callcap_thread_v1;
  if (is_attached(thread)) {
    local.inherited_current = &current_node(thread);
    local.inherited_level_state = load(thread.level.state);
  }
  switches_for_child =
      process.header != nullptr ? switches_of(*process.header) : inherited_switches;
}

void in_forked_child() {
  // Kernels before 4.14, and some emulators, do not wipe it.
  if (process.header != nullptr) {
    for (size_t index = 0; index < sizeof process; ++index)
      reinterpret_cast<char*>(&process)[index] = 0;
  }
  set_own_thread(&dormant_thread);
  local.lacks_record = false;
  inherited_switches = switches_for_child;
  has_inherited_switches = true;
  fork_ticks = read_ticks(config.clock);
}

}  // namespace

void watch_for_forks() { pthread_atfork(before_fork, nullptr, in_forked_child); }

void pass_on_to_children(const format::Process& header) { ancestor = &header; }

const format::Process* nearest_ancestor() { return ancestor; }

void inherit_from_ancestor(format::Process& header) {
  if (!has_inherited_switches) inherited_switches = switches_of(*ancestor);
  has_inherited_switches = false;
  header.level.state = inherited_switches.level_state;
  header.first_switch = inherited_switches.first_switch;
  header.timed_event_cost = ancestor->timed_event_cost;
  header.untimed_call_cost = ancestor->untimed_call_cost;
  header.bare_call_cost = ancestor->bare_call_cost;
  text::copy(header.command, ancestor->command, sizeof header.command);
  text::copy(header.program, ancestor->program, sizeof header.program);
}

uint64_t ticks_at_fork() { return fork_ticks; }

}  // namespace callcap::runtime
