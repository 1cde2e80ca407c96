#include "tools/reader/recording_reader.h"

#include "common/recording/shared/clock.h"
#include "common/recording/shared/kernel_counters.h"
#include "common/recording/shared/tasks.h"
#include "common/recording/shared/thread_names.h"
#include "common/recording/store/records.h"
#include "tools/reader/decode.h"

namespace callcap::reader {
namespace {

// Code without hooks may have named them.
void read_present_thread_names(const format::Process& header, std::vector<RawThread>& threads) {
  const uint32_t pid = threads.size() > 1 ? visible_pid(header.pid, header.identity) : 0;
  for (RawThread& thread : threads) {
    if (KernelName name; pid != 0 && !thread.is_finished && read_kernel_name(pid, thread.tid, name))
      thread.kernel_name = name;
  }
}

}  // namespace

RunFacts RecordingReader::facts() const {
  const format::Control& control = recording_.control();
  return {.name = recording::name_of(control.level),
          .first_switch = control.first_switch,
          .processes_past_max_size = control.processes_past_max_size,
          .processes_without_file =
              uint64_t{control.processes_without_file} + control.processes_out_of_reach,
          .command_status = control.command.has_ended != 0
                                ? std::optional(static_cast<int>(control.command.wait_status))
                                : std::nullopt};
}

std::vector<Mark> RecordingReader::outside_marks() const {
  std::vector<Mark> marks;
  for (const format::OutsideMark& mark : recording_.outside_marks()) {
    marks.push_back({.time_ns = mark.time_ns,
                     .marker = mark.marker,
                     .comment = text_in(mark.comment),
                     .recording_id = mark.recording_id,
                     .is_from_outside = true});
  }
  return marks;
}

std::optional<RawProcess> RecordingReader::read(const recording::ProcessFile& file, uint32_t phase,
                                                bool needs_paths) try {
  if (file.archive == nullptr) return read_own_files(file, phase);
  // The key keeps the archive, and so its functions, alive.
  const auto [known, is_new] = archived_functions_.try_emplace(file.archive, functions_);
  const auto contents = file.archive->unpack(file.archive->entries()[file.entry], needs_paths);
  // So that names read the same whichever processes are left out.
  RawProcess nobody;
  for (uint32_t number = 0; is_new && !needs_paths && number < contents.functions->size(); ++number)
    known->second.find(number, (*contents.functions)[number], nobody);
  return completed(decode_format_2(contents, phase, known->second).process);
} catch (const Failure& failure) {
  if (file.archive == nullptr && !std::filesystem::exists(file.path)) {
    if (const auto packed = recording_.find_again(file)) return read(*packed, phase);
  }
  recording_.note_fault(file.archive != nullptr ? file.archive->path() : file.path, failure.what());
  return std::nullopt;
}

std::optional<RawProcess> RecordingReader::read_own_files(const recording::ProcessFile& file,
                                                          uint32_t phase) {
  // Asked first: a process that ends while it is being read has then grown no further.
  const bool is_running = file.is_running();
  // These before the process's, because a packer removes them after it.
  std::optional<MappedFile> samples;
  std::string samples_fault;
  try {
    samples.emplace(file.samples_path());
  } catch (const Failure& failure) {
    samples_fault = failure.what();
  }
  std::optional<MappedFile> mapped(std::in_place, file.path);
  if (phase != 0 && copy_of<format::FileHeader>(mapped->bytes()).version == 1)
    mapped.emplace(file.phase_path(phase));
  const MappedFile& bytes = *mapped;
  std::optional<Decoded> decoded =
      decode({bytes.bytes(), samples ? samples->bytes() : Bytes(), phase}, functions_);
  if (!decoded && recording_.is_live()) return std::nullopt;
  if (!decoded) throw Failure("is empty, as if its process was killed while starting");

  RawProcess& process = decoded->process;
  if (samples || !process.expects_sampler) samples_fault = decoded->samples_fault;
  if (!samples_fault.empty())
    recording_.note_fault(file.samples_path(), samples_fault + ", so sampled times are unreliable");
  // A copy was made while the file grew, so loose ends are no fault.
  if (!process.sampler || process.sampler->state != RawSampler::State::kCopied) {
    if (is_running) {
      process.now = read_clock_pair(process.clock);
      read_present_thread_names(copy_of<format::Process>(bytes.bytes()), process.threads);
    } else {
      check(file, bytes.bytes(), process);
    }
  }
  return completed(std::move(process));
}

RawProcess RecordingReader::completed(RawProcess process) const {
  process.about.lost_its_sampler = process.expects_sampler && process.sampler &&
                                   process.sampler->state == RawSampler::State::kSampling &&
                                   !recording_.has_live_sampler(process.sampler->pid);
  for (const RawCounter& counter : process.counters) {
    if (counter.error == 0) continue;
    process.about.counter_faults.push_back(
        fmt::format("cannot count {}: {}", counter.name, why_counter_failed(counter.error)));
  }
  return process;
}

void RecordingReader::check(const recording::ProcessFile& file, Bytes bytes,
                            const RawProcess& process) {
  if (process.cut_short) {
    recording_.note_fault(file.path, "is cut short, so calls are missing");
  } else if (process.bad_records != 0) {
    recording_.note_fault(file.path, "has damaged records, so calls are missing");
  } else if (process.sampler && process.sampler->checksum != 0 &&
             !recording::matches_checksum(bytes, process.sampler->checksum)) {
    recording_.note_fault(file.path,
                          "has changed since its process ended, so its numbers may be wrong");
  }
}

}  // namespace callcap::reader
