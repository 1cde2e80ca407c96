#include "core/process.h"

#include <cerrno>

#include "collect/allocations.h"
#include "collect/counters.h"
#include "common/atomics.h"
#include "common/clock.h"
#include "common/switches.h"
#include "core/calibrate.h"
#include "core/configure.h"
#include "core/current.h"
#include "core/guards.h"
#include "core/process_file.h"
#include "core/threads.h"
#include "core/warn.h"

// Clang rejects <cstdlib> where floating point is turned off.
extern "C" int on_exit(void (*)(int, void*), void*) noexcept;

namespace callcap::runtime {
namespace {

constexpr uint64_t kShortCallNs = 2000;

constinit uint32_t writing_clock_pair = 0;

void write_clock_pair(format::Process& header) {
  if (exchange(writing_clock_pair, 1) != 0) return;
  const uint32_t index = 1 - header.latest_index;
  header.latest[index] = read_clock_pair(header.clock);
  store(header.latest_index, index);
  store(writing_clock_pair, 0);
}

Heritage heritage_of(const format::Process& header) {
  return {.level_state = load(header.level.state), .first_switch = load(header.first_switch)};
}

void read_command(format::Process& header) {
  const size_t length = sys::read_text("/proc/self/cmdline", header.command);
  for (size_t index = 0; index + 1 < length; ++index) {
    if (header.command[index] == '\0') header.command[index] = ' ';
  }
}

void begin_new_image(format::Process& header) {
  read_command(header);
  if (header.mode > Mode::kCounts) calibrate(header);
  if (header.mode != Mode::kNever) {
    image.extra_work = ((image.prof & format::kCallTrace) != 0 ? kTraceCalls : 0) |
                       (image.kernel_counters.count != 0 ? kReadCounters : 0);
  }
  write_clock_pair(header);
  const format::ClockPair& latest = header.latest[header.latest_index];
  image.short_call_ticks =
      kShortCallNs * (latest.ticks - header.start.ticks) / (latest.ns - header.start.ns + 1);
}

void continue_from(const format::Process& parent, format::Process& header) {
  if (!image.has_heritage) image.heritage = heritage_of(parent);
  image.has_heritage = false;
  header.level.state = image.heritage.level_state;
  header.first_switch = image.heritage.first_switch;
  header.timed_event_cost = parent.timed_event_cost;
  header.untimed_call_cost = parent.untimed_call_cost;
  header.bare_call_cost = parent.bare_call_cost;
  text::copy(header.command, parent.command, sizeof header.command);
  writing_clock_pair = 0;
  write_clock_pair(header);
}

// The parent's file is shared and keeps changing, so the child's copy is taken before the fork.
void before_fork() {
  const Thread& thread = *__callcap_thread_v1;
  if (is_attached(thread)) {
    local.inherited_current = &current_node(thread);
    local.inherited_level_state = load(thread.level.state);
  }
  local.heritage_for_child =
      process.header != nullptr ? heritage_of(*process.header) : image.heritage;
}

// The child makes no file yet: most only call exec.
void in_forked_child() {
  // Kernels before 4.14, and some emulators, do not wipe it.
  if (process.header != nullptr) sys::call(SYS_madvise, &process, sizeof process, MADV_DONTNEED);
  set_own_thread(&dormant_thread);
  local.homeless = false;
  image.heritage = local.heritage_for_child;
  image.heritage.fork_ticks = read_ticks(image.clock);
  image.has_heritage = true;
}

void end_process(format::Ending ending, int status) {
  // A vfork child shares its parent's memory, and must not end its parent's recording.
  format::Process* header = process.header;
  if (header == nullptr || header->pid != sys::pid()) return;
  const BlockedSignals blocked;
  write_clock_pair(*header);
  header->exit_status = static_cast<uint32_t>(status) & 0xffU;
  store(header->end_ticks, read_ticks(header->clock));
  store(header->ending, ending);
  const ProcessLock lock(blocked);
  trim_process_file();
}

// A program executed under another user or root cannot reach even the control file to say so.
void count_if_out_of_reach(format::Ending ending) {
  if (image.mode == Mode::kNever || image.control == nullptr || ending == format::Ending::kExit)
    return;
  if (sys::File(image.directory.c_str(), O_RDONLY | O_DIRECTORY).error() == 0) return;
  fetch_add(image.control->processes_out_of_reach,
            ending == format::Ending::kExec ? 1 : UINT32_MAX);
}

void tell_of_losses() {
  if ((image.prof & format::kVerbose) == 0 || process.header == nullptr) return;
  uint64_t calls = process.header->lost_calls;
  own_process_view().for_each_thread([&](const Thread& thread) { calls += thread.lost_calls; });
  Warning line;
  tell_if_verbose(line << "process " << process.header->pid << " lost "
                       << static_cast<uint32_t>(calls) << " calls and "
                       << static_cast<uint32_t>(process.header->lost_marks) << " marks");
}

void at_exit(int status, void* /*unused*/) {
  for (void (*const action)() : image.exit_actions) {
    if (action != nullptr) action();
  }
  tell_of_losses();
  end_process(format::Ending::kExit, status);
}

// Before the program's own constructors in a static link, so that our fork handlers enclose theirs.
void construct() {
  const int saved_errno = errno;
  {
    const BlockedSignals blocked;
    const ProcessLock lock(blocked);
    local.attaching = true;
    start_process();
    local.attaching = false;
  }
  export_recording_to_children();
  start_counting_allocations();
  pthread_atfork(before_fork, nullptr, in_forked_child);
  on_exit(at_exit, nullptr);
  errno = saved_errno;
}
[[gnu::used, gnu::section(".init_array.00099")]] void (*constructor)() = construct;

}  // namespace

bool start_process() {
  if (process.header != nullptr || process.failed) return !process.failed;
  const format::Process* parent = image.latest_header;
  if (!image.configured) {
    sys::call(SYS_madvise, &process, sizeof process, MADV_WIPEONFORK);
    configure_image();
  }
  const format::ClockPair start = parent != nullptr ? parent->start : read_clock_pair(image.clock);
  format::Process* header = create_process_file();
  process.failed = header == nullptr;
  if (process.failed) return false;

  process.header = header;
  image.latest_header = header;
  header->clock = image.clock;
  header->start = start;
  header->began_waiting = image.waits ? 1 : 0;
  header->sampler_id = image.sampler_id;
  header->rank = image.rank;
  header->prof = image.prof;
  header->heap.sight = image.heap_sight;
  describe_counters(*header);
  if (parent != nullptr) {
    continue_from(*parent, *header);
  } else {
    begin_new_image(*header);
  }
  header->file.version = format::kVersion;
  header->file.size = sizeof *header;
  store(header->file.magic, format::kProcessMagic);
  deliver_mail(*image.control, format::Mailbox::kProcessOwner + header->pid, *header,
               header->level);
  return true;
}

void refresh_tick_rate() {
  format::Process& header = *process.header;
  const uint64_t span = header.latest[load(header.latest_index)].ticks - header.start.ticks;
  if (read_ticks(header.clock) - header.start.ticks <= 2 * span) return;
  const BlockedSignals blocked;
  write_clock_pair(header);
}

}  // namespace callcap::runtime

// The plugin calls this before _exit and exec, which run no exit handler, and with kUnknown after
// an exec that failed.
extern "C" [[gnu::visibility("default")]] void __callcap_leaving_v1(callcap::format::Ending ending,
                                                                    int status) {
  callcap::runtime::count_if_out_of_reach(ending);
  callcap::runtime::end_process(ending, status);
}
