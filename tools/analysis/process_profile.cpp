#include "tools/analysis/process_profile.h"

#include <fmt/format.h>

#include <algorithm>

#include "tools/analysis/collected.h"
#include "tools/analysis/durations.h"
#include "tools/analysis/extra_values.h"
#include "tools/analysis/folds.h"
#include "tools/analysis/hook_cost.h"
#include "tools/analysis/library_rows.h"
#include "tools/analysis/stalls.h"
#include "tools/analysis/timeline.h"
#include "tools/analysis/trace.h"
#include "tools/analysis/work.h"
#include "tools/model/code.h"

namespace callcap::analysis {
namespace {

Process describe(const RawProcess& raw, const Lifetime& lifetime) {
  Process process = raw.about;
  process.fate = lifetime.fate;
  process.status = lifetime.status;
  process.run_start_ns = process.start_ns = lifetime.ns_at(raw.start.ticks);
  process.end_ns = lifetime.ns_at(lifetime.end_ticks);
  process.end_is_known = lifetime.end_is_known;
  process.has_cases = std::ranges::any_of(raw.nodes, &RawNode::is_case);
  process.sample_interval_ns = raw.sample_interval_ns();
  if (raw.sampler && process.end_ns > process.start_ns)
    process.sampling_rate =
        1e9 * raw.sampler->rounds / static_cast<double>(process.end_ns - process.start_ns);
  for (const reader::RawCounter& counter : raw.counters) {
    if (!counter.broke_its_type) continue;
    process.counter_faults.push_back(
        fmt::format("the counter {} broke its type by moving the wrong way; register it as RandomI",
                    counter.name));
  }
  return process;
}

// Empty if nobody has named it: the kernel's name is then just the program's. Empty also for a tree
// of several names, none of which has a right to all its calls.
std::string thread_name(const RawThread& thread, const Process& process) {
  if (thread.has_mixed_names) return "";
  if (!thread.given_name.empty()) return thread.given_name;
  if (thread.tid == process.pid) return "main";
  return process.program.starts_with(thread.kernel_name) ? "" : thread.kernel_name;
}

std::vector<Values> counted_values(const RawProcess& process) {
  std::vector<Values> values(process.nodes.size());
  for (size_t index = 0; index < values.size(); ++index)
    values[index].calls = process.nodes[index].calls;
  for (const reader::RawLink& link : process.links) values[link.to].recursive = true;
  return values;
}

// Also adds what `threads` say of the hooks, the samples and the kernel's accounts.
Times add_times(const RawProcess& process, const Lifetime& lifetime, const WorkFindings& found,
                std::vector<Values>& values, std::vector<Thread>& threads) {
  std::vector<double> work;
  work.reserve(found.nodes.size());
  for (size_t node = 0; node < found.nodes.size(); ++node)
    work.push_back(
        static_cast<double>(values[node].extras[Metric::kWork] - found.nodes[node].prices));
  Times times = estimate_times(process, lifetime, work);
  const HookCost cost = estimate_hook_cost(process, lifetime.ns_per_tick, times);
  for (size_t index = 0; index < threads.size(); ++index) {
    const Account& account = times.threads[index].account;
    Thread& thread = threads[index];
    thread.hook_ns = cost.by_thread[index];
    thread.removed_ns = to_whole_ns(times.threads[index].hook_cpu_ns);
    thread.user_ns = to_whole_ns(account.ns[kRunning] * (1 - account.system_share));
    thread.system_ns = to_whole_ns(account.ns[kRunning] * account.system_share);
  }
  for (NodeIndex index = 0; index < values.size(); ++index) {
    const RawNode& node = process.nodes[index];
    Values& value = values[index];
    value.self_sampled = times.nodes[index].is_sampled;
    value.total_sampled = node.untimed;
    value.ns = times.nodes[index].ns;
    value.doubt.time = times.nodes[index].variance;
    value.hook_ns = static_cast<float>(cost.by_node[index]);
    if (value.self_sampled) {
      threads[node.thread].sampled_ns += value.ns;
      threads[node.thread].samples += node.samples;
      threads[node.thread].sample_weight_ns += node.sample_weight;
    }
  }
  for (const TimeShare& share : times.shares) {
    values[share.node].cpu_ns += share.cpu_ns;
    values[share.node].wait_ns += share.blocked_ns;
    values[share.node].doubt.state += share.doubt.state;
  }
  return times;
}

void add_states(const RawProcess& raw, const Times& times, const std::vector<PathIndex>& paths,
                std::vector<Thread>& threads) {
  for (const TimeShare& share : times.shares) {
    if (paths[share.node] == CallTree::kRoot) continue;
    Thread& thread = threads[raw.nodes[share.node].thread];
    thread.cpu_ns += share.cpu_ns;
    thread.unknown_ns += share.unknown_ns;
    thread.queued_ns += share.ns - share.cpu_ns - share.blocked_ns - share.unknown_ns;
  }
}

// It stands for all that has run outside the functions with hooks, and is no thread of its own.
void add_outside_thread(CallTree tree, ProcessProfile& result) {
  if (tree.empty()) return;
  Thread& thread = result.threads.emplace_back();
  thread.threads = 0;
  thread.name = "[outside]";
  thread.first_function = FunctionTable::kOutside;
  thread.is_finished = true;
  thread.total_ns = thread.cpu_ns = thread.user_ns = total_of_thread(tree).cost.ns;
  result.trees.push_back(std::move(tree));
}

void add_library_calls(const std::vector<LibraryCalls>& calls, const RawProcess& raw,
                       const std::vector<PathIndex>& paths, Vocabulary& names,
                       std::vector<CallTree>& trees) {
  for (const LibraryCalls& one : calls) {
    if (paths[one.node] == CallTree::kRoot) continue;
    Values row;
    row.calls = one.calls;
    row.is_library = true;
    trees[raw.nodes[one.node].thread].append(
        paths[one.node],
        names.functions.intern(
            {.symbol = one.symbol, .file = "", .library = Function::kUnknownLibrary}),
        row);
  }
}

// Paths through which nothing was recorded are left out. Returns each node's path.
std::vector<PathIndex> build_trees(const RawProcess& raw, const std::vector<Values>& values,
                                   std::span<const reader::RawLink> shared_calls,
                                   ProcessProfile& result) {
  std::vector<bool> recorded(raw.nodes.size());
  for (const reader::RawLink& link : shared_calls) {
    recorded[link.from] = recorded[link.to] = true;
    result.threads[raw.nodes[link.to].thread].calls += link.calls;
  }
  for (size_t index = raw.nodes.size(); index-- > 0;) {
    if (!values[index].is_zero()) recorded[index] = true;
    if (recorded[index]) recorded[raw.nodes[index].parent] = true;
  }
  std::vector<size_t> sizes(raw.threads.size());
  for (const RawNode& node : raw.nodes) ++sizes[node.thread];
  for (size_t thread = 0; thread < sizes.size(); ++thread)
    result.trees[thread].reserve(sizes[thread] + sizes[thread] / 16);
  std::vector<PathIndex> paths(raw.nodes.size(), CallTree::kRoot);
  for (size_t index = 0; index < raw.nodes.size(); ++index) {
    const RawNode& node = raw.nodes[index];
    paths[index] = paths[node.parent];
    if (!recorded[index]) continue;
    CallTree& tree = result.trees[node.thread];
    Thread& thread = result.threads[node.thread];
    if (node.function != RawNode::kNoFunction && !node.unwanted) {
      // A thread may outlive the case that started it, and then serves others.
      paths[index] = tree.append(node.is_case ? CallTree::kRoot : paths[node.parent], node.function,
                                 values[index]);
      thread.calls += values[index].calls;
    } else if (paths[index] != CallTree::kRoot) {
      tree.values(paths[index]).absorb(values[index]);
    } else if (values[index].extras[Metric::kAllocs] != 0) {
      tree.values(tree.append(CallTree::kRoot, FunctionTable::kOutside, {})).extras +=
          values[index].extras;
    }
    if (paths[index] != CallTree::kRoot) thread.total_ns += values[index].ns;
  }
  return paths;
}

void describe_thread(const RawProcess& raw, const RawThread& about, Thread& thread) {
  thread.tid = about.tid;
  thread.threads = about.threads;
  thread.has_mixed_names = about.has_mixed_names;

  thread.is_finished = about.is_finished;
  thread.is_recording = about.is_recording;
  if (!about.current || thread.is_finished) return;
  CallTree path;
  thread.current_path = functions_on(path, raw.add_path_to(*about.current, path));
  thread.current_call = about.current_call;
}

// A call in a fiber or a coroutine also lasts while it is suspended. That shows where half of a
// path's calls take far longer than all the time that was measured in it.
std::vector<std::set<PathIndex>> find_suspended(const RawProcess& raw, double ns_per_tick,
                                                const std::vector<Values>& values,
                                                const std::vector<PathIndex>& paths) {
  std::vector<std::set<PathIndex>> suspended(raw.threads.size());
  if (raw.durations.empty()) return suspended;
  std::vector<uint64_t> ticks(raw.nodes.size());
  for (size_t index = raw.nodes.size(); index-- > 0;) {
    const RawNode& node = raw.nodes[index];
    ticks[index] += node.self_ticks;
    if (node.parent != index) ticks[node.parent] += ticks[index];
    const Durations& durations = *values[index].durations;
    if (durations.calls() == 0) continue;
    const auto measured = static_cast<double>(ticks[index] + raw.threads[node.thread].growth_ticks);
    const uint64_t least_ns = durations.percentile(50) * ((durations.calls() + 1) / 2);
    if (static_cast<double>(least_ns) > 1.5 * measured * ns_per_tick)
      suspended[node.thread].insert(paths[index]);
  }
  return suspended;
}

// The longest call was measured with the hooks' cost, which the totals are without. And a call that
// is still open has time, but no length yet.
void cap_longest_calls(CallTree& tree, const std::set<PathIndex>& suspended) {
  std::vector<uint64_t> totals(tree.size());
  std::vector<float> folded(tree.size());
  for (PathIndex index = tree.size() - 1; index > 0; --index) {
    Values& values = tree.values(index);
    totals[tree[index].parent] += totals[index] += values.ns;
    folded[tree[index].parent] += folded[index] += values.doubt.folded;
    if (folded[index] > static_cast<float>(totals[index]) / 100 || values.recursive ||
        suspended.contains(index))
      continue;
    values.longest_ns = std::min(values.longest_ns, totals[index]);
    if (values.calls == 0 || values.longest_ns == 0 ||
        values.longest_ns >= totals[index] / values.calls)
      continue;
    values.longest_ns = values.total_sampled ? 0 : totals[index] / values.calls;
  }
}

// Constructors run before main, but a thread is not known by those. Nor is it known by the code of
// the standard library that calls its function, unless several `threads` have run different ones.
std::optional<FunctionIndex> first_function(const CallTree& tree, const FunctionTable& functions,
                                            uint64_t threads) {
  std::optional<PathIndex> first;
  for (const PathIndex path : tree.indexes()) {
    const Path& caller = tree[tree[path].parent];
    if ((tree[path].parent == CallTree::kRoot || functions[caller.function].is_case) &&
        !functions[tree[path].function].is_case &&
        (!first || tree[*first].function < FunctionTable::kFirstReal ||
         functions[tree[path].function].symbol == "main"))
      first = path;
  }
  if (!first) return std::nullopt;
  const auto is_standard = [&](PathIndex path) {
    return plainest_name(functions[tree[path].function]).starts_with("std::");
  };
  if (!is_standard(*first)) return tree[*first].function;
  const std::vector<Cost> totals = sum_subtrees(tree);
  std::set<PathIndex> standard{*first};
  std::map<std::pair<uint64_t, uint64_t>, FunctionIndex> own;  // By their time and their calls.
  for (const PathIndex path : tree.indexes()) {
    if (!standard.contains(tree[path].parent) || tree[path].values.is_library) continue;
    if (is_standard(path)) {
      standard.insert(path);
    } else {
      own[{totals[path].ns, totals[path].calls}] = tree[path].function;
    }
  }
  return own.empty() || (threads > 1 && own.size() > 1) ? tree[*first].function
                                                        : own.rbegin()->second;
}

}  // namespace

ProcessProfile interpret(const RawProcess& raw, Vocabulary& names, Details details) {
  const FunctionTable& functions = names.functions;
  const Lifetime lifetime = find_lifetime(raw);
  ProcessProfile result;
  result.process = describe(raw, lifetime);
  result.compilers = raw.compilers;
  result.events.marks = raw.marks;
  result.threads.resize(raw.threads.size());
  result.trees.resize(raw.threads.size());
  std::vector<Values> values = counted_values(raw);
  add_extra_values(raw, names, values);
  const WorkFindings work = add_work(raw, names, details.lines, values);
  result.process.has_impossible_counts = work.has_impossible_counts;
  result.process.has_older_work = work.has_older_work;
  if (details.lines) add_checks_of_work(raw, work, values);
  FunctionTable* library_rows = details.library_rows ? &names.functions : nullptr;
  const Times times = raw.about.mode != Mode::kCounts
                          ? add_times(raw, lifetime, work, values, result.threads)
                          : Times{{}, {}, {}, KernelProfile(raw)};
  if (raw.about.mode != Mode::kCounts)
    add_durations(raw, lifetime, values, library_rows, result.events);
  for (const reader::RawBlockCounts& counts : raw.block_counts)
    result.compiler_flags.insert(counts.code->flags);
  // Work and times are estimated from each entry, but a coroutine is called only once.
  for (size_t index = 0; index < values.size(); ++index) {
    if (raw.nodes[index].continues) values[index].calls = 0;
  }
  const std::vector<reader::RawLink> shared_calls = take_shared_calls(raw, values);
  result.process.has_folds = !shared_calls.empty();
  const std::vector<PathIndex> paths = build_trees(raw, values, shared_calls, result);
  add_states(raw, times, paths, result.threads);
  LibraryRows rows(raw, times.kernel, names.functions);
  if (raw.about.mode == Mode::kAdaptive && raw.was_sampled) {
    names.add(Metric(Metric::kWait));
    find_stalls(raw, paths, result.trees, result.events);
    for (const TimeShare& share : times.shares) {
      if (details.library_rows && paths[share.node] != CallTree::kRoot)
        rows.add(share, paths[share.node], result.trees[raw.nodes[share.node].thread]);
    }
    result.line_times = find_line_times(raw, times, library_rows);
    if (details.timeline) add_spans(raw, times, library_rows, result.events);
  }
  measure_missing_work(raw, values, times.shares, result.threads);
  if (details.library_rows) add_library_calls(work.library_calls, raw, paths, names, result.trees);
  add_folds(raw, shared_calls, paths, result.trees);
  if (details.trace) add_traced_calls(raw, lifetime, result.events);
  const auto suspended = find_suspended(raw, lifetime.ns_per_tick, values, paths);
  result.collected = interpret_collected(raw, lifetime, names);
  for (size_t index = 0; index < raw.threads.size(); ++index) {
    Thread& thread = result.threads[index];
    cap_longest_calls(result.trees[index], suspended[index]);
    describe_thread(raw, raw.threads[index], thread);
    thread.first_function = first_function(result.trees[index], functions, thread.threads);
    thread.name = thread_name(raw.threads[index], result.process);
    if (thread.name.empty()) {
      thread.name =
          thread.first_function ? plainest_name(functions[*thread.first_function]) : "unnamed";
    }
  }
  add_outside_thread(rows.outside_time(details.library_rows), result);
  return result;
}

}  // namespace callcap::analysis
