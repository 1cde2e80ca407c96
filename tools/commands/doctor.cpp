#include <gnu/libc-version.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>

#include "common/recording/shared/clock.h"
#include "common/recording/shared/kernel_counters.h"
#include "common/recording/shared/settings.h"
#include "common/support/failure.h"
#include "common/support/output.h"
#include "common/support/strings.h"
#include "tools/commands/commands.h"
#include "tools/sampler/kernel_events.h"
#include "tools/sampler/task_files.h"
#include "tools/toolchain/installation.h"

namespace callcap::commands {
namespace {

namespace fs = std::filesystem;

struct Finding {
  enum class Kind : uint8_t { kOk, kLimit, kFault } kind;
  std::string text;
};
using enum Finding::Kind;

Finding check_compiler() {
  if (access(CALLCAP_CLANG, X_OK) == 0) return {kOk, CALLCAP_CLANG};
  return {kFault,
          fmt::format("{} is missing; install Clang {}", CALLCAP_CLANG, CALLCAP_LLVM_VERSION)};
}

using Version = std::pair<int, int>;
constexpr Version kOldestGlibc{2, 35};   // Has _dl_find_object.
constexpr Version kOldestKernel{4, 14};  // Has MADV_WIPEONFORK.

Finding check_version(const char* text, Version oldest) {
  char* rest = nullptr;
  const auto major = static_cast<int>(std::strtol(text, &rest, 10));
  const Version found{major, std::atoi(rest + (*rest == '.' ? 1 : 0))};
  if (found >= oldest)
    return {kOk, fmt::format("{} ({}.{} or later is needed)", text, oldest.first, oldest.second)};
  return {kFault, fmt::format("{} is too old; use a system with {}.{} or later", text, oldest.first,
                              oldest.second)};
}

Finding check_kernel() {
  utsname system{};
  uname(&system);
  return check_version(system.release, kOldestKernel);
}

// Returns the first line of what went wrong, or nothing.
std::optional<std::string> try_small_program(const char* flags) {
  std::string directory = fs::temp_directory_path() / "callcap-doctor-XXXXXX";
  if (mkdtemp(directory.data()) == nullptr) return "cannot make a temporary directory";
  std::ofstream(directory + "/a.c") << "#include <errno.h>\nint main(void) { return 0; }\n";
  const int status = std::system(
      fmt::format("cd {0} && exec >log 2>&1 && {1} cc {2} a.c && env -i CALLCAP_OUTPUT=r ./a.out "
                  "&& {1} export r --format folded --metric calls | grep -q main",
                  shell_quoted(directory),
                  shell_quoted(fs::read_symlink("/proc/self/exe").string()), flags)
          .c_str());
  std::string first_line;
  std::getline(std::ifstream(directory + "/log"), first_line);
  fs::remove_all(directory);
  return status == 0 ? std::nullopt : std::optional(first_line);
}

Finding check_plugin() {
  const std::optional<std::string> fault = try_small_program("");
  if (!fault) return {kOk, "a small program compiles, runs and is recorded"};
  return {kFault, fmt::format("a small program fails ({}); install callcap again, whole, under {}",
                              *fault, toolchain::prefix().string())};
}

Finding check_32_bit() {
  if (toolchain::kOwnArchitectures.size() == 1) return {kLimit, "this processor has no -m32"};
  if (const auto fault = try_small_program("-m32"))
    return {kLimit, fmt::format("-m32 fails ({}); install g++-multilib", *fault)};
  return {kOk, "-m32 works"};
}

Finding check_clock() {
  if (best_clock_source() == kCounter) return {kOk, "the processor's counter"};
  return {kLimit,
          "the kernel does not trust the processor's counter, so each timed call costs two system "
          "calls; use mode adaptive or counts"};
}

Finding check_counter(const char* name) {
  KernelCounters counters;
  parse_counters(name, counters);
  if (const int error = try_counter(*counters.chosen[0]); error != 0)
    return {kLimit, fmt::format("cannot count {}: {}", name, why_counter_failed(error))};
  return {kOk, fmt::format("--counter {} works", name)};
}

Finding check_kernel_samples() {
  sampler::raise_descriptor_limit();
  sampler::KernelEvents events(0);
  if (const int error = events.follow(getpid()); error != 0) {
    return {kLimit, "no kernel samples, so no times by line or inside libraries: " +
                        sampler::why_kernel_refuses(error)};
  }
  if (events.sight() == KernelSight::kAll) return {kOk, "kernel samples work"};
  return {kLimit,
          "kernel samples work, but do not see into the kernel itself; for that, set "
          "kernel.perf_event_paranoid to 1 and kernel.kptr_restrict to 0"};
}

Finding check_output() {
  const char* requested = find_variable(environ, kOutputVariable);
  fs::path place = fs::absolute(requested != nullptr ? requested : kDefaultParentDirectory);
  for (std::error_code ignored; !fs::exists(place, ignored);) place = place.parent_path();
  struct statfs status{};
  constexpr const char* kRemedy =
      "record elsewhere, such as /dev/shm, with -o DIR or CALLCAP_OUTPUT";
  if (access(place.c_str(), W_OK) != 0 || statfs(place.c_str(), &status) != 0 ||
      status.f_blocks == 0) {
    return {kFault, fmt::format("cannot write to {}; {}", place.string(), kRemedy)};
  }
  const auto room = static_cast<double>(status.f_bavail) * static_cast<double>(status.f_bsize);
  const std::string text = fmt::format("{} has {} free", place.string(), format_bytes(room));
  return room < kDefaultBudget
             ? Finding{kLimit, text + ", less than one process's budget; " + kRemedy}
             : Finding{kOk, text};
}

}  // namespace

int doctor(const DoctorOptions& /*options*/) {
  const std::pair<const char*, Finding> findings[] = {
      {"glibc", check_version(gnu_get_libc_version(), kOldestGlibc)},
      {"kernel", check_kernel()},
      {"compiler", check_compiler()},
      {"plugin", check_plugin()},
      {"32-bit", check_32_bit()},
      {"clock", check_clock()},
      {"samples", check_kernel_samples()},
      {"counters", check_counter("cpu-migrations")},
      {"counters", check_counter("instructions")},
      {"output", check_output()}};
  int status = 0;
  write_output("", [&](std::ostream& out) {
    for (const auto& [subject, finding] : findings) {
      constexpr const char* kLabels[] = {"ok", "limit", "FAULT"};
      out << fmt::format("{:<6}{:<10}{}\n", kLabels[static_cast<size_t>(finding.kind)], subject,
                         printable(finding.text));
      if (finding.kind == kFault) status = kExitBadInput;
    }
  });
  return status;
}

}  // namespace callcap::commands
