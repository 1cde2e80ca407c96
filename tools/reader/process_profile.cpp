#include "reader/process_profile.h"

#include "common/kernel_counters.h"
#include "common/members.h"
#include "format/gate.h"
#include "format/hook_abi.h"
#include "model/frame_filter.h"
#include "reader/collected.h"
#include "reader/extra_values.h"
#include "reader/lifetime.h"
#include "reader/records.h"
#include "reader/self_times.h"
#include "reader/waits.h"

namespace callcap::reader {
namespace {

Process describe(const RawProcess& raw, const Lifetime& lifetime) {
  const format::Process& header = raw.header;
  Process process{.pid = header.pid,
                  .rank = header.rank != 0 ? std::optional(header.rank - 1) : std::nullopt,
                  .recording_id = header.recording_id,
                  .serial = header.serial,
                  .name = name_of(header.level),
                  .command = text_in(header.command),
                  .mode = header.mode,
                  .fate = lifetime.fate,
                  .status = lifetime.status,
                  .start_ns = lifetime.ns_at(header.start.ticks),
                  .end_ns = lifetime.ns_at(lifetime.end_ticks),
                  .end_is_known = lifetime.end_is_known,
                  .began_waiting = header.began_waiting != 0,
                  .lost_its_sampler = header.sampled != 0 && lifetime.fate != Fate::kRunning &&
                                      raw.sampler &&
                                      raw.sampler->state == format::Samples::State::kSampling &&
                                      !is_live_task(raw.sampler->pid),
                  .first_switch = header.first_switch,
                  .limit = header.limit,
                  .lost_calls = header.lost_calls,
                  .lost_marks = header.lost_marks,
                  .lost_measures = header.lost_measures,
                  .prof = header.prof,
                  .heap = header.heap};
  if (raw.sampler && process.end_ns > process.start_ns)
    process.sampling_rate =
        1e9 * raw.sampler->rounds / static_cast<double>(process.end_ns - process.start_ns);
  for (const format::Counter& counter : header.counters) {
    const std::string name = text_in(counter.name);
    if (counter.error != 0)
      process.counter_faults.push_back(
          fmt::format("cannot count {}: {}", name, why_counter_failed(counter.error)));
    if (counter.broke_its_type != 0) {
      process.counter_faults.push_back(fmt::format(
          "the counter {} broke its type by moving the wrong way; register it as RandomI", name));
    }
  }
  for (const RawThread& thread : raw.threads) process.lost_calls += thread.record.lost_calls;
  return process;
}

// Empty if nobody has named it: the kernel's name is then just the program's.
std::string thread_name(const format::Thread& thread, const Process& process) {
  if (std::string given = name_of(thread.level); !given.empty()) return given;
  if (thread.tid == process.pid) return "main";
  const std::string kernel_name = text_in(thread.kernel_name);
  return process.program().starts_with(kernel_name) ? "" : kernel_name;
}

// Paths through which nothing was recorded are left out. Returns each node's path.
std::vector<PathIndex> build_trees(const RawProcess& raw, const std::vector<Values>& values,
                                   std::optional<size_t> allocs, ProcessProfile& result) {
  std::vector<bool> recorded(raw.nodes.size());
  for (size_t index = raw.nodes.size(); index-- > 0;) {
    if (!values[index].is_zero()) recorded[index] = true;
    if (recorded[index]) recorded[raw.nodes[index].parent] = true;
  }
  std::vector<size_t> sizes(raw.threads.size());
  for (const RawNode& node : raw.nodes) ++sizes[node.thread];
  for (size_t thread = 0; thread < sizes.size(); ++thread)
    result.trees[thread].reserve(sizes[thread]);
  std::vector<PathIndex> paths(raw.nodes.size(), CallTree::kRoot);
  for (size_t index = 0; index < raw.nodes.size(); ++index) {
    const RawNode& node = raw.nodes[index];
    paths[index] = paths[node.parent];
    if (!recorded[index]) continue;
    CallTree& tree = result.trees[node.thread];
    Thread& thread = result.threads[node.thread];
    if (node.function != RawNode::kNoFunction && !node.unwanted) {
      paths[index] = tree.child(paths[node.parent], node.function);
      tree.values(paths[index]) += values[index];
      thread.calls += values[index].calls;
    } else if (paths[index] != CallTree::kRoot) {
      give_cost_to_caller(values[index], tree.values(paths[index]));
    } else if (allocs && values[index].extras[*allocs] != 0) {
      tree.values(tree.child(CallTree::kRoot, FunctionTable::kOutside)).extras +=
          values[index].extras;
    }
    if (paths[index] != CallTree::kRoot) thread.total_ns += values[index].self_ns;
  }
  return paths;
}

void describe_position(const RawProcess& raw, const RawThread& about, Thread& thread) {
  thread.queued_ns = about.queued_ns;
  thread.is_finished = about.record.finished != 0;
  thread.is_recording = format::gate::is_open(about.record.gate);
  if (!about.current || thread.is_finished) return;
  CallTree path;
  thread.current_path = functions_on(path, raw.add_path_to(*about.current, path));
  const uint32_t number = about.record.external_call & abi::kMostExternalCalls;
  if (about.record.external_call ==
      abi::external_call_word(raw.nodes[*about.current].function_id, number)) {
    thread.current_call = raw.external_symbol(*about.current, number);
  }
}

// The longest call was measured with the hooks' cost, which the totals are without.
void cap_longest_calls(CallTree& tree) {
  const std::vector<Subtree> subtrees = sum_subtrees(tree);
  for (PathIndex index = 1; index < tree.size(); ++index) {
    Values& values = tree.values(index);
    if (!values.recursive)
      values.longest_ns = std::min(values.longest_ns, subtrees[index].total_ns);
  }
}

// Constructors run before main, but a thread is not known by those.
std::optional<FunctionIndex> first_function(const CallTree& tree, const FunctionTable& functions) {
  std::optional<FunctionIndex> first;
  for (PathIndex index = 1; index < tree.size(); ++index) {
    if (tree[index].parent != CallTree::kRoot) continue;
    const FunctionIndex function = tree[index].function;
    if (!first || *first < FunctionTable::kFirstReal || functions[function].symbol == "main") {
      first = function;
    }
  }
  return first;
}

}  // namespace

ProcessProfile interpret(const RawProcess& raw, Profile& names, bool running,
                         bool with_library_rows) {
  const FunctionTable& functions = names.functions;
  std::vector<Metric>& metrics = names.extra_metrics;
  const Lifetime lifetime = find_lifetime(raw, running);
  ProcessProfile result;
  result.process = describe(raw, lifetime);
  for (const uint16_t compiler : raw.compilers) {
    result.compilers.insert(fmt::format("Clang {}{}", compiler >> format::kCompilerShift,
                                        (compiler & format::kUnoptimized) != 0 ? " -O0" : ""));
  }
  result.threads.resize(raw.threads.size());
  result.trees.resize(raw.threads.size());
  std::vector<Values> values = compute_values(raw, lifetime, result.threads);
  add_extra_values(raw, metrics, values);
  const auto allocs = std::ranges::find(metrics, "allocs", &Metric::name);
  const std::vector<PathIndex> paths = build_trees(
      raw, values, allocs != metrics.end() ? std::optional(allocs->extra) : std::nullopt, result);
  add_waits(raw, values, paths, with_library_rows, names, result);
  result.collected = interpret_collected(raw, lifetime, metrics);
  for (size_t index = 0; index < raw.threads.size(); ++index) {
    const format::Thread& record = raw.threads[index].record;
    Thread& thread = result.threads[index];
    cap_longest_calls(result.trees[index]);
    describe_position(raw, raw.threads[index], thread);
    thread.tid = record.tid;
    thread.threads = uint64_t{record.earlier_threads} + 1;
    thread.first_function = first_function(result.trees[index], functions);
    thread.name = thread_name(record, result.process);
    if (thread.name.empty()) {
      thread.name =
          thread.first_function ? plainest_name(functions[*thread.first_function]) : "unnamed";
    }
  }
  for (const RawMark& mark : raw.marks) {
    result.marks.push_back({.time_ns = mark.record.time_ns,
                            .marker = mark.record.marker,
                            .comment = mark.comment,
                            .thread = mark.thread,
                            .tid = mark.record.tid,
                            .live_bytes = mark.record.live_bytes,
                            .phase = mark.record.phase});
  }
  return result;
}

}  // namespace callcap::reader
