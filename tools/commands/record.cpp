#include <unistd.h>

#include <cstring>

#include "commands/commands.h"
#include "common/atomics.h"
#include "common/directory.h"
#include "common/kernel_counters.h"
#include "common/settings.h"
#include "format/collected.h"
#include "record/child.h"
#include "record/options.h"
#include "record/sampler.h"
#include "support/failure.h"
#include "support/strings.h"
#include "toolchain/installation.h"

namespace callcap::commands {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kDefaultFrequency = 10'000;

void set_variable(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

void export_options(const RecordOptions& options) {
  for (const record::RuntimeOption& option : record::runtime_options()) {
    const auto given = options.variables.find(option.variable);
    const bool is_flag = given != options.variables.end();
    if (is_flag) set_variable(option.variable, given->second);
    const char* value = is_flag ? given->second.c_str() : find_variable(environ, option.variable);
    if (value != nullptr && !option.is_valid(value)) {
      throw Failure("{} cannot be '{}'; it must be {}", is_flag ? option.flag : option.variable,
                    value, option.choices);
    }
  }
  if (find_variable(environ, kModeVariable) == nullptr) set_variable(kModeVariable, "adaptive");
}

template <class T>
T setting(const char* variable, bool (*parse)(const char*, T&), T value) {
  if (const char* text = find_variable(environ, variable)) parse(text, value);
  return value;
}

void try_counters() {
  const KernelCounters counters = setting(kCounterVariable, parse_counters, KernelCounters());
  for (const KernelCounter* counter : std::span(counters.chosen, counters.count)) {
    const int fd = open_counter(*counter);
    if (fd < 0) throw Failure("cannot count {}: {}", counter->name, why_counter_failed(-fd));
    close(fd);
  }
}

// By name and search path, so that the loader picks the one for each program's architecture.
void preload_interposers() {
  using toolchain::Architecture;
  const auto get = [](const char* name) {
    return std::string(getenv(name) != nullptr ? getenv(name) : "");
  };
  const std::string search_path = get("LD_LIBRARY_PATH");
  set_variable("LD_LIBRARY_PATH",
               fmt::format("{}{}{}:{}", search_path, search_path.empty() ? "" : ":",
                           toolchain::runtime_directory(Architecture::kX86_64).string(),
                           toolchain::runtime_directory(Architecture::kI386).string()));
  set_variable("LD_PRELOAD", "libcallcap_heap.so " + get("LD_PRELOAD"));
}

void refuse_foreign_directory(const fs::path& directory) {
  // In this order, because another rank of the same job may be making the control file just now.
  std::error_code error;
  const bool is_empty = fs::is_empty(directory, error);
  if (!is_empty && !error && !fs::exists(directory / format::kControlName, error)) {
    throw Failure("{} holds other files; give -o a new or empty directory", directory.string());
  }
}

struct OpenedRecording {
  fs::path directory;
  OpenedControl opened;
};

OpenedRecording open_recording(const std::string& program) {
  text::Path path;
  const int error =
      make_recording_directory(find_variable(environ, kOutputVariable), program.c_str(), path);
  if (error != 0) return {path.c_str(), {.error = error}};
  refuse_foreign_directory(path.c_str());
  const uint64_t job = find_job(environ);
  const OpenedControl opened =
      open_control(path.c_str(), job, setting(kMaxSizeVariable, parse_size, kDefaultMaxSize));
  if (opened.error == EPROTO || (opened.error == 0 && !opened.created &&
                                 holds_finished_run(*opened.control, path.c_str(), job))) {
    throw Failure("{} holds an earlier recording; remove it, or give -o another directory",
                  path.c_str());
  }
  return {path.c_str(), opened};
}

int run_unrecorded(const Words& program) {
  set_variable(kModeVariable, "never");
  record::Child child(program);
  for (;;) {
    if (const auto status = child.wait_for(UINT32_MAX)) return record::exit_status_of(*status);
  }
}

record::Child start_or_clean_up(const Words& program, const OpenedRecording& recording) {
  try {
    return record::Child(program);
  } catch (const Failure&) {
    std::error_code ignored;
    if (recording.opened.created) {
      fs::remove(recording.directory / format::kControlName, ignored);
      fs::remove(recording.directory, ignored);
    }
    throw;
  }
}

void say_what_next(const OpenedRecording& recording, const std::string& program, bool has_calls) {
  const format::Control& control = *recording.opened.control;
  std::error_code error;
  if (!fs::exists(recording.directory / format::kControlName, error)) {
    if (load(control.warned) == 0)
      tell_user(
          fmt::format("warning: {} was deleted during the run", recording.directory.string()));
  } else if (has_calls) {
    const fs::path relative = fs::proximate(recording.directory, error);
    const fs::path& shown =
        error || relative.native().starts_with("..") ? recording.directory : relative;
    // Of several ranks, the one that made the recording speaks.
    if (recording.opened.created) {
      tell_user(
          fmt::format("recorded; read it with: callcap report {}", shell_quoted(shown.native())));
    }
  } else if (load(control.warned) == 0) {
    tell_user(
        fmt::format("nothing was recorded, because {} has no callcap hooks; rebuild it with "
                    "`callcap cc` or `callcap c++`",
                    program));
  }
}

}  // namespace

int record(const RecordOptions& options) {
  export_options(options);
  if (setting(kModeVariable, parse_mode, format::Mode::kAdaptive) == format::Mode::kNever) {
    return run_unrecorded(options.program);
  }
  try_counters();
  const OpenedRecording recording = open_recording(options.program.front());
  if (recording.opened.error != 0) {
    tell_user(
        fmt::format("warning: running unrecorded: cannot write to {}: {}; give -o another "
                    "directory",
                    recording.directory.string(), std::strerror(recording.opened.error)));
    return run_unrecorded(options.program);
  }
  const uint64_t sampler_id = random_id();
  set_variable(kOutputVariable, recording.directory);
  set_variable(kJobVariable, fmt::format("{:x}", recording.opened.control->job));
  set_variable(kSamplerVariable, fmt::format("{:x}", sampler_id));

  const uint32_t prof = setting(kProfVariable, parse_prof, 0U);
  if ((prof & (format::kProfAlloc | format::kProfGc)) != 0) preload_interposers();
  const uint32_t frequency = setting(kFrequencyVariable, parse_count,
                                     (prof & format::kSample) != 0 ? kDefaultFrequency : 0);

  record::Child child = start_or_clean_up(options.program, recording);
  record::Sampler sampler(
      recording.directory, *recording.opened.control, frequency,
      [&](const record::WatchedProcess& one) { return one.header()->sampler_id == sampler_id; });
  sampler.expect_to_reap(child.pid());
  std::optional<int> status;
  while (!status) status = child.wait_for(sampler.sample());
  sampler.note_reaped(*status);
  say_what_next(recording, options.program.front(), sampler.has_seen_a_process());
  return record::exit_status_of(*status);
}

}  // namespace callcap::commands
