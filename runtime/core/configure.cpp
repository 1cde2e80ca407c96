#include "runtime/core/configure.h"

#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <ctime>

#include "common/recording/shared/clock.h"
#include "common/recording/shared/directory.h"
#include "runtime/base/environment.h"
#include "runtime/base/guards.h"
#include "runtime/base/notes.h"
#include "runtime/base/seccomp.h"
#include "runtime/base/warn.h"
#include "runtime/core/collector.h"
#include "runtime/core/thread_state.h"

namespace callcap::runtime {
namespace {

constinit format::Control private_control{};

bool calls_start() {
  bool found = false;
  for_each_note([&](const abi::Note& note) { found |= note.type == abi::NoteType::kCallsStart; });
  return found;
}

bool begins_waiting() {
  StartRule rule = find_variable(find_environment(), kStartAtVariable) != nullptr
                       ? StartRule::kWait
                       : StartRule::kWaitIfProgramCallsStart;
  read_option(kStartVariable, parse_start, kStartChoices, rule);
  if (rule != StartRule::kWaitIfProgramCallsStart) return rule == StartRule::kWait;
  return calls_start();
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
  OpenedControl opened{
      .error = make_recording_directory(find_variable(find_environment(), kOutputVariable),
                                        program_invocation_name, config.directory)};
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

bool names_variable(const char* entry, const char* variable) {
  const char* rest = text::after(entry, variable);
  return rest != nullptr && *rest == '=';
}

}  // namespace

void configure() {
  config.first_pid = sys::pid();
  config.control = &private_control;
  // Whoever starts a setuid program must not choose where it writes, nor read its memory layout.
  if (getauxval(AT_SECURE) != 0) {
    config.mode = Mode::kNever;
    return;
  }
  read_option(kModeVariable, parse_mode, kModeChoices, config.mode);
  if (config.mode == Mode::kNever) return;
  watch_for_filters();
  spare_clock = ask_libc_for_time;
  read_option(kBudgetVariable, parse_size, kSizeChoices, config.budget);
  config.waits = begins_waiting();
  read_option(kProfVariable, parse_prof, prof_choices().c_str(), config.prof);
  if (config.mode != Mode::kCounts) config.prof |= kProfCalls | kCallTimes;
  const Launch launch = find_launch(find_environment());
  config.rank = launch.rank;
  if (const char* sampler = find_variable(find_environment(), kSamplerVariable)) {
    config.sampler_id = text::read_number(sampler, 16);
  }
  if (format::Control* control = open_recording(launch)) {
    config.control = control;
    config.clock = control->clock;
    if (config.mode > Mode::kCounts && config.clock == ClockSource::kTsc) timing.uses_tsc = 1;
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
