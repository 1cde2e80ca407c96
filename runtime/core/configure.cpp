#include "core/configure.h"

#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <cstring>

#include "collect/patterns.h"
#include "common/atomics.h"
#include "common/directory.h"
#include "core/rings.h"
#include "core/state.h"
#include "core/threads.h"
#include "core/warn.h"
#include "format/start_note.h"

extern "C" void* __libc_stack_end;

namespace callcap::runtime {
namespace {

// glibc keeps the values of this many keys in the thread itself, and calls calloc for the rest.
constexpr pthread_key_t kKeysWithoutAllocation = 32;

constinit format::Control private_control{};

// The initial stack: the argument count, the arguments, a null, then the environment.
char** initial_environment() {
  auto* start = static_cast<char**>(__libc_stack_end);
  return start + reinterpret_cast<uintptr_t>(start[0]) + 2;
}

// A .preinit_array function runs before libc has set `environ`; later, null means clearenv.
char** find_environment() {
  return environ == nullptr && program_invocation_name[0] == '\0' ? initial_environment() : environ;
}

template <class T>
void read_option(const char* variable, bool (*parse)(const char*, T&), const char* choices,
                 T& value) {
  const char* text = find_variable(find_environment(), variable);
  if (text == nullptr || parse(text, value)) return;
  Warning warning;
  warn(warning << variable << " must be " << choices << "; using the default");
}

bool has_start_note(const char* notes, size_t size, size_t alignment) {
  static constexpr format::StartNote kWanted;
  const auto padded = [&](size_t length) { return (length + alignment - 1) & ~(alignment - 1); };
  for (size_t offset = 0; offset + sizeof kWanted <= size;) {
    const auto* note = reinterpret_cast<const format::StartNote*>(notes + offset);
    if (note->name_size == kWanted.name_size && note->type == kWanted.type &&
        text::equal(note->name, kWanted.name)) {
      return true;
    }
    offset = padded(padded(offset + sizeof(ElfW(Nhdr)) + note->name_size) + note->description_size);
  }
  return false;
}

int check_module_for_start_note(dl_phdr_info* module, size_t /*size*/, void* /*data*/) {
  for (int index = 0; index < module->dlpi_phnum; ++index) {
    const ElfW(Phdr)& segment = module->dlpi_phdr[index];
    if (segment.p_type == PT_NOTE &&
        has_start_note(reinterpret_cast<const char*>(module->dlpi_addr + segment.p_vaddr),
                       segment.p_memsz, segment.p_align == 8 ? 8 : 4)) {
      return 1;
    }
  }
  return 0;
}

bool begins_waiting() {
  StartRule rule = find_variable(find_environment(), kStartAtVariable) != nullptr
                       ? StartRule::kWait
                       : StartRule::kWaitIfProgramCallsStart;
  read_option(kStartVariable, parse_start, kStartChoices, rule);
  if (rule != StartRule::kWaitIfProgramCallsStart) return rule == StartRule::kWait;
  return dl_iterate_phdr(check_module_for_start_note, nullptr) != 0;
}

void read_collector_options() {
  read_option(kProfVariable, parse_prof, kProfChoices, image.prof);
  if (image.mode != Mode::kCounts) image.prof |= format::kProfCalls | format::kCallTimes;
  read_option(kTraceEventsVariable, parse_count, kCountChoices, image.trace_events);
  image.trace_events = power_of_two_for(image.trace_events);
  read_option(kCounterVariable, parse_counters, kCounterChoices, image.kernel_counters);
  read_patterns(find_environment());
}

int tell_of_module(dl_phdr_info* module, size_t /*size*/, void* /*data*/) {
  Warning line;
  tell_if_verbose(
      line << "module "
           << (*module->dlpi_name != '\0' ? module->dlpi_name : program_invocation_name));
  return 0;
}

void tell_of_options() {
  if ((image.prof & format::kVerbose) == 0) return;
  Warning line;
  tell_if_verbose(line << "mode " << mode_name(image.mode) << ", options 0x"
                       << text::Hex{image.prof} << " ("
                       << find_variable(find_environment(), kProfVariable) << "), budget "
                       << static_cast<uint32_t>(image.budget >> 10U) << " KiB, output "
                       << image.directory.c_str());
  dl_iterate_phdr(tell_of_module, nullptr);
}

void take_over_finished_run(format::Control& control, uint64_t job) {
  store(control.level.state, 0);
  store(control.first_switch, format::FirstSwitch::kNone);
  store(control.mailboxes_used, 0);
  store(control.warned, 0);
  store(control.job, job != 0 ? job : random_id());
  Warning warning;
  warn(warning << image.directory.c_str() << " holds an earlier run, to which this one is added; "
               << "remove it or change " << kOutputVariable << " to keep them apart");
}

format::Control* join_recording() {
  uint64_t max_size = kDefaultMaxSize;
  read_option(kMaxSizeVariable, parse_size, kSizeChoices, max_size);
  const uint64_t job = find_job(find_environment());
  OpenedControl opened{
      .error = make_recording_directory(find_variable(find_environment(), kOutputVariable),
                                        program_invocation_name, image.directory)};
  if (opened.error == 0) opened = open_control(image.directory.c_str(), job, max_size);
  if (opened.error != 0) {
    Warning warning;
    warning << "running unrecorded: cannot write to " << image.directory.c_str() << ": "
            << (opened.error == EPROTO ? "it holds no recording of this callcap version"
                                       : strerrordesc_np(opened.error))
            << "; set " << kOutputVariable << " to another directory";
    warn_of_trouble(warning);
    return nullptr;
  }
  if (!opened.created && holds_finished_run(*opened.control, image.directory.c_str(), job)) {
    take_over_finished_run(*opened.control, job);
  }
  return opened.control;
}

bool names_variable(const char* entry, const char* variable) {
  const char* rest = text::after(entry, variable);
  return rest != nullptr && *rest == '=';
}

}  // namespace

void configure_image() {
  image.configured = true;
  image.first_pid = sys::pid();
  image.control = &private_control;
  image.has_thread_key = pthread_key_create(&image.thread_key, finish_thread) == 0 &&
                         image.thread_key < kKeysWithoutAllocation;
  // Whoever starts a setuid program must not choose where it writes, nor read its memory layout.
  if (getauxval(AT_SECURE) != 0) {
    image.mode = Mode::kNever;
    return;
  }
  read_option(kModeVariable, parse_mode, kModeChoices, image.mode);
  if (image.mode == Mode::kNever) return;
  read_option(kBudgetVariable, parse_size, kSizeChoices, image.budget);
  image.waits = begins_waiting();
  read_collector_options();
  image.rank = find_rank(find_environment());
  if (const char* sampler = find_variable(find_environment(), kSamplerVariable)) {
    image.sampler_id = text::read_number(sampler, 16);
  }
  if (format::Control* control = join_recording()) {
    image.control = control;
    image.clock = control->clock;
    if (image.mode > Mode::kCounts && image.clock == format::ClockSource::kTsc)
      image.times_by_tsc = 1;
    tell_of_options();
  } else {
    image.mode = Mode::kNever;
  }
}

void export_recording_to_children() {
  if (image.mode == Mode::kNever) return;
  const char* output = find_variable(environ, kOutputVariable);
  if (output != nullptr && *output == '/' && find_job(environ) == image.control->job) return;

  // By hand, because setenv calls malloc, which may be the program's own and have hooks.
  static constinit text::Buffer<text::Path::kCapacity + 32> output_entry{nullptr};
  static constinit text::Buffer<48> job_entry{nullptr};
  output_entry << kOutputVariable << '=' << image.directory.c_str();
  job_entry << kJobVariable << '=' << text::Hex{image.control->job};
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
