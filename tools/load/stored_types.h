// How the model is written to a summary. Only the same program reads that back, so the layout is
// free to change.
#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/unordered_map.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "tools/load/packed_profile.h"
#include "tools/model/code.h"
#include "tools/queries/filter.h"

namespace callcap {

template <class T>
  requires std::is_aggregate_v<T> && std::is_class_v<T> && std::is_trivially_copyable_v<T>
void serialize(auto& archive, T& value) {
  archive(cereal::binary_data(&value, sizeof value));
}

// It does not compile unless it names every field.
// NOLINTBEGIN(bugprone-macro-parentheses): its argument is a type.
#define CALLCAP_STORED(Type, ...)                                 \
  void serialize(auto& archive, std::same_as<Type> auto& value) { \
    auto& [__VA_ARGS__] = value;                                  \
    archive(__VA_ARGS__);                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)

CALLCAP_STORED(Durations, counts, inner_calls)
CALLCAP_STORED(SourceLine, id, file, md5, number, caller, inlined)
CALLCAP_STORED(LineTime, line, call, ns, variance)
CALLCAP_STORED(LineTimes, functions, as_compiled)
CALLCAP_STORED(LineCounts, all)
CALLCAP_STORED(CodeCounts, code, scope, items, was_running)
CALLCAP_STORED(Folded, calls, elsewhere)
CALLCAP_STORED(Path, parent, function, values)
CALLCAP_STORED(Function, symbol, file, line, defined_once, member, library, is_case)
CALLCAP_STORED(FunctionNames, brief, qualified, full)
CALLCAP_STORED(Metric, id, name, unit, has_shares, is_column)
CALLCAP_STORED(Vocabulary, functions, names, optional_metrics, refactorings)
CALLCAP_STORED(Process, pid, pid_namespace, start_time, rank, recording_id, serial, name, program,
               command, mode, fate, status, start_ns, end_ns, run_start_ns, end_is_known,
               is_left_out, began_waiting, lost_its_sampler, has_old_hooks, has_kernel_accounts,
               shares_recursive_paths, has_folds, has_untested_switches, shares_block_counters,
               has_impossible_counts, has_cases, has_older_work, was_started_whole,
               sample_interval_ns, first_switch, limit, lost_calls, lost_marks, lost_measures, prof,
               heap, sampling_rate, kernel_sight, lost_kernel_samples, counter_faults)
CALLCAP_STORED(ThreadTotal, cost, longest_waiter, its_wait_ns)
CALLCAP_STORED(Thread, process, tid, threads, has_mixed_names, selected, name, first_function,
               total, calls, total_ns, hook_ns, removed_ns, sampled_ns, samples, sample_weight_ns,
               cpu_ns, queued_ns, unknown_ns, user_ns, system_ns, running_ns, ns_without_work,
               calls_without_work, is_finished, is_recording, current_path, current_call)
CALLCAP_STORED(RunFacts, name, first_switch, past_max_size, without_file, command_status)
CALLCAP_STORED(Execution, run, clock_shifts, processes, threads, compilers, compiler_flags,
               has_mixed_threads, shortest_sure_ns, has_states, has_counts, lacks_calls)
CALLCAP_STORED(Mark, time_ns, marker, comment, recording_id, thread, tid, live_bytes, phase,
               is_from_outside)
CALLCAP_STORED(Stall, thread, tid, start_ns, duration_ns, blocked_ns, mean_ns, call, path,
               external_call, waits_for_lock, is_in_hidden_call)
CALLCAP_STORED(TracedCall, start_ns, end_ns, thread, tid, fiber, depth, path, has_entry, end,
               arguments, result)
CALLCAP_STORED(Events, event_paths, marks, stalls, slow_samples, spans, trace)
CALLCAP_STORED(Measure, name, unit, description, source, higher_is_better, statistics)
CALLCAP_STORED(LoggedValue, time_ns, thread, tid, measure, type, number, exact_value)
CALLCAP_STORED(HeapDump, label, tree)
CALLCAP_STORED(Collected, measures, log, lost_trace_events, has_signatures, types, heap_dumps, heap,
               patterns)
CALLCAP_STORED(Warning, id, text, is_about_times)
CALLCAP_STORED(Remarks, warnings, notes, filters)
CALLCAP_STORED(ThreadSet, label, threads, run)
CALLCAP_STORED(FunctionTotal, function, caller, values, subtree, folded_calls)
CALLCAP_STORED(SortKey, metric, scope, percent)
CALLCAP_STORED(Spread, key, labels, functions, whole)
CALLCAP_STORED(Phase, whole, busiest, its_cost)
CALLCAP_STORED(FrameFilterOptions, focus, hide, only, collapse, merge_templates, inlined)
CALLCAP_STORED(PackedTree::Block, shape, numbers)
CALLCAP_STORED(PackedTree, size, blocks, rare)
CALLCAP_STORED(PackedProfile, rest, trees, spread)

void serialize(auto& archive, std::same_as<Facts> auto& facts) {
  archive(static_cast<Execution&>(facts), static_cast<Vocabulary&>(facts),
          static_cast<Events&>(facts), static_cast<Remarks&>(facts), facts.collected,
          facts.line_times, facts.runs);
}

void serialize(auto& archive, std::same_as<Profile> auto& profile) {
  archive(static_cast<Facts&>(profile), profile.groups);
}

template <class Group>
  requires std::same_as<Group, Profile::Group> || std::same_as<Group, Query::Group>
void serialize(auto& archive, Group& group) {
  archive(static_cast<ThreadSet&>(group), group.tree);
}

void save(auto& archive, const Code& code) { archive(code.id, code.text); }

void load(auto& archive, Code& code) {
  archive(code.id, code.text);
  code = *Code::decode(code.id, code.text);
}

std::string to_bytes(const auto&... values) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive{bytes}(values...);
  return std::move(bytes).str();
}

template <class T>
T from_bytes(std::string bytes) {
  std::istringstream stream(std::move(bytes));
  T value{};
  cereal::BinaryInputArchive{stream}(value);
  return value;
}

}  // namespace callcap
