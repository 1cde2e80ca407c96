#include "runtime/core/configure.h"

#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <ctime>

#include "common/recording/shared/clock.h"
#include "common/recording/shared/directory.h"
#include "common/recording/shared/live_directory.h"
#include "common/recording/shared/liveness.h"
#include "runtime/base/environment.h"
#include "runtime/base/guards.h"
#include "runtime/base/notes.h"
#include "runtime/base/seccomp.h"
#include "runtime/base/warn.h"
#include "runtime/core/collector.h"
#include "runtime/core/standby.h"
#include "runtime/core/thread_state.h"

namespace callcap::runtime {
namespace {

constinit format::Control private_control{};

// What a program in standby settles at its start, so that all its forks come to one recording.
struct Planned {
  text::Path directory{nullptr};
  uint64_t job = 0;
};
constinit Planned planned;

bool has_note(abi::NoteType type) {
  bool found = false;
  for_each_note([&](const abi::Note& note) { found |= note.type == type; });
  return found;
}

// Only `callcap record` and a recorded ancestor set that variable, and it may have outlived them.
bool has_recording_ancestor() {
  const char* directory = find_variable(find_environment(), kOutputVariable);
  const Launch launch = find_launch(find_environment());
  if (directory == nullptr || !launch.is_inherited) return false;
  format::Control control;
  text::Path live;
  return open_control_file(directory).read(&control, sizeof control) == sizeof control &&
         control.job == launch.job &&
         (has_live_member(directory) ||
          (find_live_directory(directory, live) && has_live_member(live.c_str())));
}

bool begins_waiting() {
  StartRule rule = find_variable(find_environment(), kStartAtVariable) != nullptr
                       ? StartRule::kWait
                       : StartRule::kWaitIfProgramCallsStart;
  read_option(kStartVariable, parse_start, kStartChoices, rule);
  if (rule != StartRule::kWaitIfProgramCallsStart) return rule == StartRule::kWait;
  return has_note(abi::NoteType::kCallsStart);
}

int tell_of_module(dl_phdr_info* module, size_t /*size*/, void* /*data*/) {
  Warning line;
  tell_if_verbose(
      line << "module "
           << (*module->dlpi_name != '\0' ? module->dlpi_name : program_invocation_name));
  return 0;
}

void tell_of_options() {
  if ((config.prof & kVerbose) == 0) return;
  Warning line;
  tell_if_verbose(line << "mode " << mode_name(config.mode) << ", options 0x"
                       << text::Hex{config.prof} << " ("
                       << find_variable(find_environment(), kProfVariable) << "), budget "
                       << static_cast<uint32_t>(config.budget >> 10U) << " KiB, output "
                       << config.directory.c_str());
  dl_iterate_phdr(tell_of_module, nullptr);
}

format::Control* open_recording(const Launch& launch) {
  uint64_t max_size = kDefaultMaxSize;
  read_option(kMaxSizeVariable, parse_size, kSizeChoices, max_size);
  const char* requested = planned.directory.size() != 0
                              ? planned.directory.c_str()
                              : find_variable(find_environment(), kOutputVariable);
  OpenedControl opened{
      .error = make_recording_directory(requested, program_invocation_name, config.directory)};
  if (opened.error == 0)
    opened = join_recording(config.directory.c_str(), launch, max_size, config.live_directory);
  if (opened.error != 0) {
    Warning warning;
    warning << "running unrecorded: cannot write to " << config.directory.c_str() << ": "
            << why_not_opened(opened.error) << "; set " << kOutputVariable
            << " to another directory";
    warn_of_trouble(warning);
    return nullptr;
  }
  if (opened.holds_finished_run) {
    take_over_finished_run(*opened.control, launch);
    Warning warning;
    warn(warning << config.directory.c_str()
                 << " holds an earlier run, to which this one is added; "
                 << "remove it or change " << kOutputVariable << " to keep them apart");
  }
  return opened.control;
}

// libc mostly needs no system call for it. But it may, so not if a filter would kill for that.
uint64_t ask_libc_for_time() {
  if (!sys::may_call(SYS_clock_gettime, {CLOCK_MONOTONIC})) return 0;
  timespec now{};
  const IgnoredHooks ignored;
  call_into_libc([](void* time) { clock_gettime(CLOCK_MONOTONIC, static_cast<timespec*>(time)); },
                 &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
}

void read_mode_and_budget() {
  config.mode = Mode::kAdaptive;
  config.budget = kDefaultBudget;
  read_option(kModeVariable, parse_mode, kModeChoices, config.mode);
  read_option(kBudgetVariable, parse_size, kSizeChoices, config.budget);
}

// Under an emulator, the recording's may be another processor's counter.
void use_clock(ClockSource clock) {
  config.clock = clock == kCounter ? clock : ClockSource::kMonotonic;
  timing.uses_counter = config.mode > Mode::kCounts && clock == kCounter ? 1 : 0;
}

bool names_variable(const char* entry, const char* variable) {
  const char* rest = text::after(entry, variable);
  return rest != nullptr && *rest == '=';
}

}  // namespace

void configure() {
  config.first_pid = sys::pid();
  config.control = &private_control;
  config.has_plain_bodies = has_note(abi::NoteType::kStandby);
  if (const char* mode = find_variable(find_environment(), kModeVariable))
    parse_mode(mode, config.mode);
  // Whoever starts a setuid program must not choose where it writes, nor read its memory layout.
  if (getauxval(AT_SECURE) != 0) config.mode = Mode::kNever;
  if (config.mode == Mode::kNever) return;
  watch_for_filters();
  spare_clock = ask_libc_for_time;
  tell_collectors(&Collector::inspect_program);

  const bool is_standby = config.has_plain_bodies && !has_note(abi::NoteType::kOrdinaryMain);
  if (!is_standby || has_recording_ancestor()) {
    const bool is_under_record = find_variable(find_environment(), kSamplerVariable) != nullptr;
    configure_own_recording(begins_waiting() || (is_standby && !is_under_record));
    return;
  }
  if (name_recording_directory(find_variable(find_environment(), kOutputVariable),
                               program_invocation_name, planned.directory) != 0)
    planned.directory.clear();
  planned.job = random_id();
  stand_by();
}

void configure_window(ClockSource clock, uint64_t id) {
  config.is_for_window = true;
  read_mode_and_budget();
  config.prof = config.mode != Mode::kCounts ? kProfCalls | kCallTimes : 0;
  config.sampler_id = id;
  use_clock(clock);
  tell_collectors(&Collector::configure);
}

void configure_own_recording(bool waits) {
  config.is_for_window = false;
  read_mode_and_budget();
  if (config.mode == Mode::kNever) return;
  config.waits = waits;
  config.prof = 0;
  read_option(kProfVariable, parse_prof, prof_choices().c_str(), config.prof);
  if (config.mode != Mode::kCounts) config.prof |= kProfCalls | kCallTimes;
  Launch launch = find_launch(find_environment());
  if (planned.job != 0 && (launch.job == 0 || launch.is_inherited)) {
    launch.job = planned.job;
    launch.is_inherited = true;
  }
  config.rank = launch.rank;
  const char* sampler = find_variable(find_environment(), kSamplerVariable);
  config.sampler_id = sampler != nullptr && planned.job == 0 ? text::read_number(sampler, 16) : 0;
  if (format::Control* control = open_recording(launch)) {
    config.control = control;
    use_clock(control->clock);
    tell_collectors(&Collector::configure);
    tell_of_options();
    if (state_offset == 0) {
      Warning warning;
      warn(warning << "the program has no static TLS left, so every call takes a slow way; to "
                      "avoid that, start it with LD_PRELOAD naming libcallcap.so");
    }
  } else {
    config.mode = Mode::kNever;
  }
}

void export_recording_to_children() {
  if (config.mode == Mode::kNever) return;
  const char* output = find_variable(environ, kOutputVariable);
  if (output != nullptr && *output == '/' && find_launch(environ).job == config.control->job)
    return;

  // By hand, because setenv calls malloc, which may be the program's own and have hooks.
  static constinit text::Buffer<text::Path::kCapacity + 32> output_entry{nullptr};
  static constinit text::Buffer<48> job_entry{nullptr};
  output_entry << kOutputVariable << '=' << config.directory.c_str();
  job_entry << kJobVariable << '=' << text::Hex{config.control->job};
  size_t count = 0;
  while (environ != nullptr && environ[count] != nullptr) ++count;
  auto** entries = static_cast<const char**>(sys::map_anonymous((count + 3) * sizeof(char*)));
  if (entries == nullptr) return;
  size_t kept = 0;
  for (size_t index = 0; index < count; ++index) {
    const char* entry = environ[index];
    if (!names_variable(entry, kOutputVariable) && !names_variable(entry, kJobVariable)) {
      entries[kept++] = entry;
    }
  }
  entries[kept++] = output_entry.c_str();
  entries[kept] = job_entry.c_str();
  store(environ, const_cast<char**>(entries));
}

}  // namespace callcap::runtime
