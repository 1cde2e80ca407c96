// The processes and threads that a recording has seen, and how they ended.
#pragma once

#include <map>
#include <set>

#include "common/recording/terms/collected.h"
#include "common/recording/terms/limits.h"
#include "common/recording/terms/options.h"
#include "tools/model/functions.h"
#include "tools/model/values.h"

namespace callcap {

enum class Fate : uint8_t {
  kRunning,
  kExited,
  kSnapshot,
  kReplaced,  // By exec.
  kKilled,
  kVanished,  // It ended without running its exit handlers, and nobody saw how.
};

struct Process {
  uint32_t pid = 0;
  uint32_t pid_namespace = 0;  // With the pid, these two tell it from any other. 0 if unknown.
  uint64_t start_time = 0;
  std::optional<uint32_t> rank;  // Under mpirun or srun.
  uint64_t recording_id = 0;     // Differs between the parts of a merged recording.
  uint32_t serial = 0;
  std::string name;  // Given by the program; may be empty.
  std::string program;
  std::string command;
  Mode mode = Mode::kExact;
  Fate fate = Fate::kVanished;
  int status = 0;        // The exit status or the signal.
  int64_t start_ns = 0;  // On CLOCK_MONOTONIC.
  int64_t end_ns = 0;
  int64_t run_start_ns = 0;   // A range narrows the two above, but not this.
  bool end_is_known = false;  // If not, `end_ns` is its last sign of life.
  bool is_left_out = false;   // By --process. Its paths have not been read.
  bool began_waiting = false;
  bool lost_its_sampler = false;
  bool has_old_hooks = false;
  bool has_kernel_accounts = false;     // Format 1 has none.
  bool shares_recursive_paths = false;  // As release 2 did, in place of folds.
  bool has_folds = false;
  bool has_untested_switches = false;  // Of fibers. The runtime learnt of each at the next hook.
  bool shares_block_counters = false;  // Between threads, which then lose each other's counts.
  bool has_impossible_counts = false;  // A line counter is higher than any run could make it.
  bool has_cases = false;
  bool has_older_work = false;     // As release 2 counted it, without prices.
  bool was_started_whole = false;  // By a Start at the level of the process.
  double sample_interval_ns = 0;   // 0 without samples.
  FirstSwitch first_switch = FirstSwitch::kNone;
  Limit limit = Limit::kNone;
  uint64_t lost_calls = 0;
  uint64_t lost_marks = 0;
  uint64_t lost_measures = 0;
  uint32_t prof = 0;  // ProfFlags
  Heap heap{};
  double sampling_rate = 0;  // Per second.
  KernelSight kernel_sight = KernelSight::kNone;
  uint64_t lost_kernel_samples = 0;
  std::vector<std::string> counter_faults{};

  [[nodiscard]] std::string label() const;
  // Each program that a process executes has a record of its own, and these share this.
  using Identity = std::tuple<uint64_t, uint32_t, uint32_t, uint64_t>;
  [[nodiscard]] Identity identity() const { return {recording_id, pid_namespace, pid, start_time}; }
};

// What the view of threads needs of a thread's tree.
struct ThreadTotal {
  Cost cost;
  FunctionIndex longest_waiter = 0;
  uint64_t its_wait_ns = 0;
};

struct Thread {
  uint32_t process = 0;  // An index.
  uint32_t tid = 0;
  uint64_t threads = 1;          // More if later threads continued this one's tree.
  bool has_mixed_names = false;  // Those threads had different names.
  bool selected = true;          // By --thread and --process. Only those get into a profile.
  std::string name;  // The program's or the kernel's, "main", or else its first function.
  std::optional<FunctionIndex> first_function;
  std::optional<ThreadTotal> total;  // After the filters, unlike the rest. None without paths.
  uint64_t calls = 0;
  uint64_t total_ns = 0;
  uint64_t hook_ns = 0;     // Estimated.
  uint64_t removed_ns = 0;  // The part of hook_ns that has been taken out of the times.
  uint64_t sampled_ns = 0;  // The part of total_ns that was split by samples.
  uint64_t samples = 0;     // Those that split it, and their weight.
  uint64_t sample_weight_ns = 0;
  uint64_t cpu_ns = 0;  // These three are parts of total_ns, and the rest of it is waiting.
  uint64_t queued_ns = 0;
  uint64_t unknown_ns = 0;  // Nobody saw whether it ran or waited.
  uint64_t user_ns = 0;     // These two are the kernel's, with all of the hooks' cost.
  uint64_t system_ns = 0;
  uint64_t running_ns = 0;          // The part of total_ns in which it did not wait.
  uint64_t ns_without_work = 0;     // Part of running_ns.
  uint64_t calls_without_work = 0;  // Of functions with hooks.
  bool is_finished = false;
  bool is_recording = false;
  std::vector<FunctionIndex> current_path;
  std::string current_call;  // The symbol of the external call that it is in, if any.
};

// What is known of the run as a whole.
struct RunFacts {
  std::string name;  // Given by the program; may be empty.
  FirstSwitch first_switch = FirstSwitch::kNone;
  uint64_t processes_past_max_size = 0;
  uint64_t processes_without_file = 0;
  std::optional<int> command_status{};  // As from wait(), of what `callcap record` ran.
};

struct Execution {
  RunFacts run;
  // What was added to the times of each part of a merged recording, by its id.
  std::map<uint64_t, int64_t> clock_shifts;
  std::vector<Process> processes;  // In the order of their start.
  std::vector<Thread> threads;
  std::set<std::string> compilers;
  std::set<std::string> compiler_flags;  // Of code with line counts.
  bool has_mixed_threads = false;  // Threads that a name or a filter tells apart share a tree.
  uint64_t shortest_sure_ns = 0;   // A call that only samples have measured is unsure below this.
  bool has_states = false;         // A sampler has told running from waiting, in some process.
  bool has_counts = true;          // Not in a range of times.
  bool lacks_calls = false;        // Some were lost, or are in a damaged file.

  [[nodiscard]] const Process& process_of(uint32_t thread) const {
    return processes[threads[thread].process];
  }
  // After an exec, the outcome of a process is that of the last program that it ran.
  [[nodiscard]] const Process& last_program_of(const Process& process) const;

  [[nodiscard]] bool has_times() const;
  [[nodiscard]] bool has_longest() const;
  [[nodiscard]] bool has_option(ProfFlags option) const;

  // Says how much of the run has no `work`. Empty if none of it.
  [[nodiscard]] std::string describe_missing_work() const;

  // On a processor. Without a sampler, all time is taken for that.
  [[nodiscard]] uint64_t busy_ns(const Thread& thread) const;
  // The same of all threads, with the time that has been taken out for the hooks.
  [[nodiscard]] uint64_t spent_ns() const;

  // What moments are counted from, also in a range.
  [[nodiscard]] int64_t run_start_ns() const;
  [[nodiscard]] int64_t start_ns() const;
  [[nodiscard]] int64_t end_ns() const;
  [[nodiscard]] uint64_t sum_over_threads(uint64_t Thread::* field) const;
};

}  // namespace callcap
