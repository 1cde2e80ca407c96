#include "runtime/core/process.h"

#include <cerrno>

#include "common/base/utf8.h"
#include "common/recording/shared/clock.h"
#include "common/recording/shared/switches.h"
#include "common/recording/shared/tasks.h"
#include "runtime/base/guards.h"
#include "runtime/base/seccomp.h"
#include "runtime/base/warn.h"
#include "runtime/core/block_counts.h"
#include "runtime/core/calibrate.h"
#include "runtime/core/collector.h"
#include "runtime/core/configure.h"
#include "runtime/core/fork.h"
#include "runtime/core/process_file.h"
#include "runtime/core/stack_room.h"
#include "runtime/core/standby.h"
#include "runtime/core/threads.h"

// Clang rejects <cstdlib> where floating point is turned off.
extern "C" int on_exit(void (*)(int, void*), void*) noexcept;

namespace callcap::runtime {
namespace {

constexpr uint64_t kShortCallNs = 2000;

struct Life {
  bool has_failed;  // Not even private memory was to be had.
  bool is_writing_clock_pair;
};

using ExitAction = void (*)();
constinit ExitAction exit_actions[4] = {};

void write_clock_pair(format::Process& header) {
  Life& life = per_recording<Life>();
  if (exchange(life.is_writing_clock_pair, true)) return;
  const uint32_t index = 1 - header.latest_index;
  header.latest[index] = read_clock_pair(header.clock);
  if (header.latest[index].ns != 0) store(header.latest_index, index);
  store(life.is_writing_clock_pair, false);
}

void read_command(format::Process& header) {
  const size_t length = sys::read_text("/proc/self/cmdline", header.command);
  // Before libc has started, its copy of the first argument is empty.
  const char* first = *program_invocation_name != '\0' ? program_invocation_name : header.command;
  const char* program = text::after_last(first, '/');
  text::copy(header.program, program, utf8_prefix_length(program, sizeof header.program - 1));
  for (size_t index = 0; index + 1 < length; ++index) {
    if (header.command[index] == '\0') header.command[index] = ' ';
  }
}

void begin_program(format::Process& header) {
  read_command(header);
  header.first_switch = load(config.control->first_switch);
  if (header.mode > Mode::kCounts) calibrate(header);
  write_clock_pair(header);
  const ClockPair& latest = header.latest[header.latest_index];
  timing.short_call_ticks =
      kShortCallNs * (latest.ticks - header.start.ticks) / (latest.ns - header.start.ns + 1);
}

void set_up_program() {
  if (config.control != nullptr) return;
  sys::call(SYS_madvise, &process, sizeof process, MADV_WIPEONFORK);
  watch_for_thread_ends();
  find_cursor_copy();
  configure();
}

// `ancestor` may be null.
void fill_header(format::Process& header, ClockPair start, const format::Process* ancestor) {
  process.header = &header;
  header.clock = config.clock;
  header.start = header.latest[0] = start;
  header.began_waiting = config.waits ? 1 : 0;
  header.sampler_id = config.sampler_id;
  header.rank = config.rank;
  header.prof = config.prof;
  tell_collectors(&Collector::start_process, header);
  if (ancestor != nullptr) {
    inherit_from_ancestor(header);
    write_clock_pair(header);
  } else {
    begin_program(header);
  }
}

void publish_header(format::Process& header) {
  header.file.version = format::kVersion;
  header.file.size = sizeof header;
  store(header.file.magic, format::kProcessMagic);
}

void end_process(abi::Ending ending, int status) {
  const Visit visit(Visit::kEndsProcess);
  if (!is_admitted()) return;
  if (ending != abi::Ending::kUnknown) collect_inherited_counts();
  // A vfork child shares its parent's memory, and must not end its parent's recording.
  format::Process* header = process.header;
  const uint32_t pid = find_own_pid();
  if (header == nullptr || (pid != 0 && pid != header->pid)) return;
  const BlockedSignals blocked;
  tell_collectors(&Collector::end_process);
  write_clock_pair(*header);
  header->exit_status = static_cast<uint32_t>(status) & 0xffU;
  store(header->end_ticks, read_ticks(header->clock));
  store(header->ending, ending);
  if (ProcessLock::is_held_by_caller()) return;
  const ProcessLock lock(blocked);
  end_process_file(ending);
}

// A program executed under another user or root cannot reach even the control file to say so.
void count_if_out_of_reach(abi::Ending ending) {
  if (config.mode == Mode::kNever || config.control == nullptr || ending == abi::Ending::kExit ||
      config.stage != Stage::kOwnRecording)
    return;
  if (sys::File(config.directory.c_str(), O_RDONLY | O_DIRECTORY).error() == 0) return;
  fetch_add(config.control->processes_out_of_reach, ending == abi::Ending::kExec ? 1 : UINT32_MAX);
}

void tell_of_losses() {
  if ((config.prof & kVerbose) == 0 || process.header == nullptr) return;
  uint64_t calls = process.header->lost_calls;
  own_process_view().for_each_thread([&](const Thread& thread) { calls += thread.lost_calls; });
  Warning line;
  tell_if_verbose(line << "process " << process.header->pid << " lost "
                       << static_cast<uint32_t>(calls) << " calls and "
                       << static_cast<uint32_t>(process.header->lost_marks) << " marks");
}

void at_exit(int status, void* /*unused*/) {
  for (const ExitAction action : exit_actions) {
    if (action != nullptr) action();
  }
  tell_of_losses();
  end_process(abi::Ending::kExit, status);
}

void with_process_lock(void (*action)()) {
  const BlockedSignals blocked;
  if (ProcessLock::is_held_by_caller()) return;
  const ProcessLock lock(blocked);
  action();
}

void take_all_addresses() {
  if (config.stage == Stage::kOwnRecording && process.header != nullptr &&
      process.header->mode != Mode::kNever)
    with_process_lock(grow_mapping_to_capacity);
}

// Before the program's own constructors in a static link, so that our fork handlers enclose theirs.
void construct() {
  const int saved_errno = errno;
  {
    const BlockedSignals blocked;
    const ProcessLock lock(blocked);
    const IgnoredHooks ignored;
    start_process();
  }
  make_stack_room();
  if (config.stage == Stage::kOwnRecording) announce_own_recording();
  watch_for_forks();
  on_exit(at_exit, nullptr);
  errno = saved_errno;
}
[[gnu::used, gnu::section(".init_array.00099")]] void (*constructor)() = construct;

}  // namespace

bool start_process() {
  set_up_program();
  if (process.header != nullptr || cannot_start_process()) return process.header != nullptr;
  if (config.stage != Stage::kOwnRecording) return false;
  return start_own_recording();
}

bool start_own_recording() {
  if (config.mode != Mode::kNever) find_clock_offset();
  const format::Process* ancestor = nearest_ancestor();
  const ClockPair start = ancestor != nullptr ? ancestor->start : read_clock_pair(config.clock);
  if (ancestor != nullptr) let_go_of_ancestor(process_file_path());
  format::Process* header = create_process_file();
  per_recording<Life>().has_failed = header == nullptr;
  if (header == nullptr) return false;
  fill_header(*header, start, ancestor);
  if (config.stage != Stage::kOwnRecording) take_over_from_standby(*header);
  join_window_of_ancestor(*header);
  pass_on_to_children(*header);
  publish_header(*header);
  deliver_mail(*config.control,
               mailbox_owner(Addressee::kProcess, header->pid, header->identity.pid_namespace),
               *header, header->level);
  show_own_flag();
  return true;
}

void start_window(format::Process& header, uint32_t witness) {
  find_clock_offset();
  fill_header(header, read_clock_pair(config.clock), nullptr);
  header.window = witness;
  publish_header(header);
}

void announce_own_recording() {
  export_recording_to_children();
  if (config.mode != Mode::kNever) tell_collectors(&Collector::start_program);
}

bool cannot_start_process() { return per_recording<Life>().has_failed; }

void run_at_exit(void (*action)()) {
  for (ExitAction& slot : exit_actions) {
    if (replace(slot, nullptr, action) || load(slot) == action) return;
  }
}

void refresh_tick_rate() {
  format::Process& header = *process.header;
  const uint64_t span = header.latest[load(header.latest_index)].ticks - header.start.ticks;
  if (read_ticks(header.clock) - header.start.ticks <= 2 * span) return;
  const BlockedSignals blocked;
  write_clock_pair(header);
}

// The plugin calls this before each call that may install a seccomp filter, limit memory or clone.
extern "C" [[gnu::visibility("default")]] void __callcap_before_filter_v3(abi::FilterCall call,
                                                                          long a, long b, long c,
                                                                          long d) {
  if (call == abi::FilterCall::kMemoryLimit) with_process_lock(shrink_ancestors);
  if (call == abi::FilterCall::kClone) take_all_addresses();
  if (call > abi::FilterCall::kOpaque) return;
  if (!expect_filter(call, {a, b, c, d}, take_all_addresses)) return;
  timing.uses_counter = 0;
  config.clock = ClockSource::kMonotonic;
  if (config.mode > Mode::kCounts) config.mode = Mode::kCounts;
  const Visit visit(Visit::kOpensNothing);
  if (!is_admitted() || process.header == nullptr) return;
  own_process_view().for_each_thread(leave_fast_path);
  process.header->clock = config.clock;
  if (process.header->mode > Mode::kCounts) process.header->mode = Mode::kCounts;
}

}  // namespace callcap::runtime

// The plugin calls this before _exit and exec, which run no exit handler, and with kUnknown after
// an exec that failed.
extern "C" [[gnu::visibility("default")]] void __callcap_leaving_v3(callcap::abi::Ending ending,
                                                                    int status) {
  callcap::runtime::count_if_out_of_reach(ending);
  callcap::runtime::end_process(ending, status);
}
