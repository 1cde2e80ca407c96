#include "common/recording/shared/clock.h"
#include "common/recording/store/remove.h"
#include "common/support/failure.h"
#include "common/support/strings.h"
#include "common/support/units.h"
#include "tools/commands/record_steps.h"
#include "tools/launch/options.h"
#include "tools/launch/stop_signals.h"
#include "tools/window/window.h"

namespace callcap::commands {
namespace {

uint64_t read_duration_ns(const std::string& given) {
  constexpr double kLongestNs = 1e18;
  if (given.empty()) return static_cast<uint64_t>(kLongestNs);
  static const std::map<std::string, double> kNsByUnit{
      {"ms", 1e6}, {"", 1e9}, {"s", 1e9}, {"sec", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
  char* rest = nullptr;
  const double amount = std::strtod(given.c_str(), &rest);
  const auto unit = kNsByUnit.find(lowercase(std::string(trimmed(rest))));
  if (unit == kNsByUnit.end() || !(amount > 0))
    throw Failure("--for cannot be '{}'; it must be a time such as 500ms, 10s or 2min", given);
  return static_cast<uint64_t>(std::min(amount * unit->second, kLongestNs));
}

// Those that a process in standby reads as its window opens.
std::vector<std::string> settings_for_window(const RecordOptions& options) {
  using Use = launch::RuntimeOption::InWindow;
  std::vector<std::string> settings;
  for (const launch::RuntimeOption& option : launch::runtime_options()) {
    const char* value = find_variable(environ, option.variable);
    if (option.in_window == Use::kRefused && options.variables.contains(option.variable))
      throw Failure(
          "{} does not work with -p; leave it out, or start the program under `callcap record`",
          option.flag);
    if (option.in_window == Use::kForProgram && value != nullptr)
      settings.push_back(fmt::format("{}={}", option.variable, value));
  }
  return settings;
}

void sample_for(uint64_t duration_ns, window::Window& window, const launch::StopSignals& signals) {
  const uint64_t end_ns = monotonic_ns() + duration_ns;
  for (uint64_t now_ns = 0; (now_ns = monotonic_ns()) < end_ns && !window.is_over();) {
    if (signals.wait(std::min(window.sample(), end_ns - now_ns))) return;
  }
}

}  // namespace

int record_window(const RecordOptions& options) {
  const uint64_t duration_ns = read_duration_ns(options.duration);
  const std::vector<std::string> settings = settings_for_window(options);
  const Mode mode = setting(kModeVariable, parse_mode, Mode::kAdaptive);
  if (mode == Mode::kNever) throw Failure("mode never records nothing; choose another for -p");
  const launch::StopSignals signals;
  const uint32_t frequency = setting(kFrequencyVariable, parse_count, 0U);
  // These two must outlive the window.
  std::optional<recording::Run> run;
  std::optional<sampler::KernelSampler> kernel;
  window::Window window(options.pid);

  run.emplace(find_variable(environ, kOutputVariable), window.program(),
              setting(kMaxSizeVariable, parse_size, kDefaultMaxSize));
  if (run->error() != 0)
    throw Failure("cannot write to {}: {}; give -o another directory", run->directory().string(),
                  why_not_opened(run->error()));
  if (!run->is_new())
    throw Failure("{} holds another recording; give -o a new directory", run->directory().string());
  if (window.has_recorders() && !settings.empty())
    tell_user(
        "warning: processes that were not built for standby keep the options that they were "
        "started with");
  if (mode == Mode::kAdaptive && !options.no_kernel_samples) kernel.emplace(frequency);
  try {
    window.open(*run, settings, frequency, kernel ? &*kernel : nullptr);
  } catch (const Failure&) {
    recording::remove_recording(run->directory());
    throw;
  }
  if (options.duration.empty()) tell_user("recording; press Ctrl-C to end");
  sample_for(duration_ns, window, signals);
  const bool has_calls = window.close();

  const format::Command command{.wait_status = 0,
                                .has_ended = 0,
                                .hooks = has_calls ? format::Command::Hooks::kUnknown
                                                   : format::Command::Hooks::kNotCalledInWindow};
  const std::vector<std::string> obstacles = window.obstacles();
  run->control().processes_out_of_reach += obstacles.size();
  run->note_end(command);
  if (!has_calls && !obstacles.empty()) {
    recording::remove_recording(run->directory());
    throw Failure("{}", obstacles.front());
  }
  if (!obstacles.empty())
    tell_user(fmt::format("warning: left out {}: {}", counted(obstacles.size(), "process"),
                          obstacles.front()));
  say_what_next(*run, command, has_calls);
  return 0;
}

}  // namespace callcap::commands
