#include "tools/reader/header.h"

#include "common/recording/store/records.h"

namespace callcap::reader {
namespace {

// The first release kept only the command, with spaces between its arguments.
std::string program_of(const format::Process& header) {
  if (header.program[0] != '\0') return text_in(header.program);
  const std::string command = text_in(header.command);
  const std::string path = command.substr(0, command.find(' '));
  return path.substr(path.rfind('/') + 1);
}

}  // namespace

RawProcess process_from(const format::Process& header) {
  RawProcess process;
  process.about = {
      .pid = header.pid,
      .pid_namespace = header.identity.pid_namespace,
      .start_time = header.identity.start_time,
      .rank = header.rank != 0 ? std::optional(header.rank - 1) : std::nullopt,
      .recording_id = header.recording_id,
      .serial = header.serial,
      .name = recording::name_of(header.level),
      .program = program_of(header),
      .command = text_in(header.command),
      .mode = header.mode,
      .began_waiting = header.began_waiting != 0,
      .has_old_hooks = header.has_old_hooks != 0,
      .shares_recursive_paths = header.shares_recursive_paths != 0,
      .has_untested_switches = header.has_untested_switches != 0,
      .shares_block_counters = header.counts_blocks != 0 && header.has_moved_fibers != 0,
      .was_started_whole = (header.level.state & format::Level::kStarted) != 0,
      .first_switch = header.first_switch,
      .limit = header.limit,
      .lost_calls = header.lost_calls,
      .lost_marks = header.lost_marks,
      .lost_measures = header.lost_measures,
      .prof = header.prof,
      .heap = header.heap};
  process.clock = header.clock;
  process.start = header.start;
  process.latest = header.latest[header.latest_index];
  if (header.ending != abi::Ending::kUnknown) {
    process.ending =
        header.ending == abi::Ending::kExec ? RawProcess::Ending::kExec : RawProcess::Ending::kExit;
  }
  process.end_ticks = header.end_ticks;
  process.exit_status = static_cast<int>(header.exit_status);
  process.expects_sampler = header.sampled != 0;
  const auto ticks = [](uint64_t cost) { return static_cast<double>(cost) / format::kCostScale; };
  process.costs = {.timed_event = ticks(header.timed_event_cost),
                   .fast_hooks = ticks(header.untimed_call_cost),
                   .bare_call = ticks(header.bare_call_cost),
                   .clock_read = ticks(header.clock_read_cost)};
  process.times_inner_calls = header.file.version < 3;
  for (const format::Counter& counter : header.counters) {
    process.counters.push_back(
        {text_in(counter.name), counter.type, counter.broke_its_type != 0, counter.error});
  }
  process.collected.heap.peak_bytes = header.heap.peak_bytes;
  return process;
}

}  // namespace callcap::reader
