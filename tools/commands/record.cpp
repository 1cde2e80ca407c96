#include <llvm/Support/Program.h>
#include <unistd.h>

#include "common/recording/shared/kernel_counters.h"
#include "common/recording/shared/settings.h"
#include "common/recording/store/remove.h"
#include "common/recording/store/run.h"
#include "common/support/failure.h"
#include "tools/commands/commands.h"
#include "tools/commands/record_steps.h"
#include "tools/launch/child.h"
#include "tools/sampler/sampler.h"
#include "tools/toolchain/installation.h"

namespace callcap::commands {
namespace {

constexpr uint32_t kDefaultFrequency = 10'000;

void try_counters() {
  const KernelCounters counters = setting(kCounterVariable, parse_counters, KernelCounters());
  for (const KernelCounter* counter : std::span(counters.chosen, counters.count)) {
    if (const int error = try_counter(*counter); error != 0)
      throw Failure("cannot count {}: {}", counter->name, why_counter_failed(error));
  }
}

// By name and search path, so that the loader picks the one for each program's architecture.
void preload_interposers() {
  const auto get = [](const char* name) {
    return std::string(getenv(name) != nullptr ? getenv(name) : "");
  };
  std::string search_path = get("LD_LIBRARY_PATH");
  for (const toolchain::Architecture& architecture : toolchain::kOwnArchitectures)
    search_path +=
        (search_path.empty() ? "" : ":") + toolchain::runtime_directory(architecture).string();
  set_variable("LD_LIBRARY_PATH", search_path);
  set_variable("LD_PRELOAD", "libcallcap_heap.so " + get("LD_PRELOAD"));
  // A shared AddressSanitizer refuses to come second, though the interposers only pass calls on to
  // it.
  set_variable("ASAN_OPTIONS", "verify_asan_link_order=0:" + get("ASAN_OPTIONS"));
}

int run_unrecorded(const Words& program) {
  set_variable(kModeVariable, "never");
  launch::Child child(program);
  for (;;) {
    if (const auto status = child.wait_for(UINT32_MAX)) return child.end_alike(*status);
  }
}

launch::Child start_or_clean_up(const Words& program, const recording::Run& run,
                                sampler::KernelSampler* kernel) try {
  return launch::Child(program, [&](pid_t pid) {
    sampler::raise_descriptor_limit();
    if (kernel != nullptr) kernel->follow_child(pid);
  });
} catch (const Failure&) {
  if (run.is_new()) recording::remove_recording(run.directory());
  throw;
}

format::Command::Hooks find_hooks_in(const std::string& program) try {
  const auto path = llvm::sys::findProgramByName(program);
  const MappedFile file(path ? *path : program);
  const std::string_view bytes(file.bytes().data(), file.bytes().size());
  return bytes.find("__callcap_enter") != std::string_view::npos ? format::Command::Hooks::kSome
                                                                 : format::Command::Hooks::kNone;
} catch (const Failure&) {
  return format::Command::Hooks::kUnknown;
}

// Returns the program's wait status, and whether any process recorded.
std::pair<int, bool> sample_until_end(launch::Child& child, const recording::Run& run,
                                      uint64_t sampler_id, uint32_t frequency,
                                      sampler::KernelSampler* kernel) {
  recording::Packer packer(run.directory(), run.control());
  sampler::Sampler sampler(
      run.live_directory(), run.control(), frequency,
      [&](const sampler::WatchedProcess& one) { return one.header()->sampler_id == sampler_id; },
      kernel, &packer);
  sampler.expect_to_reap(child.pid());
  std::optional<int> status;
  while (!status) status = child.wait_for(sampler.sample());
  sampler.note_reaped(*status);
  return {*status, sampler.has_seen_a_process()};
}

}  // namespace

int record(const RecordOptions& options) {
  if (options.pid != 0 && !options.program.empty())
    throw Failure("record takes a program to run, or -p and a running one, but not both");
  if (options.pid == 0 && (options.program.empty() || !options.duration.empty()))
    throw Failure("name a PROGRAM after --, or a running one with -p PID; only that takes --for");
  export_options(options);
  if (options.pid != 0) return record_window(options);
  const Mode mode = setting(kModeVariable, parse_mode, Mode::kAdaptive);
  if (mode == Mode::kNever) return run_unrecorded(options.program);
  try_counters();
  const recording::Run run(find_variable(environ, kOutputVariable), options.program.front(),
                           setting(kMaxSizeVariable, parse_size, kDefaultMaxSize));
  if (run.error() != 0) {
    tell_user(
        fmt::format("warning: running unrecorded: cannot write to {}: {}; give -o another "
                    "directory",
                    run.directory().string(), why_not_opened(run.error())));
    return run_unrecorded(options.program);
  }
  const uint64_t sampler_id = random_id();
  set_variable(kOutputVariable, run.directory());
  set_variable(kJobVariable, fmt::format("{:x}", run.control().job));
  set_variable(kSamplerVariable, fmt::format("{:x}", sampler_id));

  const uint32_t prof = setting(kProfVariable, parse_prof, 0U);
  if ((prof & (kProfAlloc | kProfGc)) != 0) preload_interposers();
  const uint32_t frequency =
      setting(kFrequencyVariable, parse_count, (prof & kSample) != 0 ? kDefaultFrequency : 0);

  std::unique_ptr<sampler::KernelSampler> kernel;
  if (mode == Mode::kAdaptive && !options.no_kernel_samples)
    kernel = std::make_unique<sampler::KernelSampler>(setting(kFrequencyVariable, parse_count, 0U));

  launch::Child child = start_or_clean_up(options.program, run, kernel.get());
  const auto [status, has_calls] =
      sample_until_end(child, run, sampler_id, frequency, kernel.get());
  const format::Command command{.wait_status = static_cast<uint32_t>(status),
                                .has_ended = 1,
                                .hooks = has_calls ? format::Command::Hooks::kUnknown
                                                   : find_hooks_in(options.program.front())};
  run.note_end(command);
  say_what_next(run, command, has_calls);
  return child.end_alike(status);
}

}  // namespace callcap::commands
