#include "tools/reader/recording_reader.h"

#include "recording/shared/clock.h"
#include "recording/shared/kernel_counters.h"
#include "recording/store/records.h"
#include "tools/reader/decode.h"

namespace callcap::reader {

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

std::optional<RawProcess> RecordingReader::read(const recording::ProcessFile& file,
                                                FunctionTable& functions, uint32_t phase) try {
  // Asked first: a process that ends while it is being read has then grown no further.
  const bool is_running = file.is_running();
  const MappedFile bytes(phase != 0 ? file.phase_path(phase) : file.path);
  std::optional<MappedFile> samples;
  std::string samples_fault;
  try {
    samples.emplace(file.samples_path());
  } catch (const Failure& failure) {
    samples_fault = failure.what();
  }
  std::optional<Decoded> decoded =
      decode({bytes.bytes(), samples ? samples->bytes() : Bytes(), phase}, functions);
  if (!decoded && recording_.is_live()) return std::nullopt;
  if (!decoded) throw Failure("is empty, as if its process was killed while starting");

  RawProcess& process = decoded->process;
  if (samples || !process.expects_sampler) samples_fault = decoded->samples_fault;
  if (!samples_fault.empty())
    recording_.note_fault(file.samples_path(),
                          samples_fault + ", so times marked ~ are unreliable");
  // A copy was made while the file grew, so loose ends are no fault.
  if (!process.sampler || process.sampler->state != RawSampler::State::kCopied) {
    if (is_running) process.now = read_clock_pair(process.clock);
    if (!is_running) check(file, bytes.bytes(), process);
  }
  process.about.lost_its_sampler = process.expects_sampler && process.sampler &&
                                   process.sampler->state == RawSampler::State::kSampling &&
                                   !recording_.has_live_sampler(process.sampler->pid);
  for (const RawCounter& counter : process.counters) {
    if (counter.error == 0) continue;
    process.about.counter_faults.push_back(
        fmt::format("cannot count {}: {}", counter.name, why_counter_failed(counter.error)));
  }
  return std::move(process);
} catch (const Failure& failure) {
  recording_.note_fault(file.path, failure.what());
  return std::nullopt;
}

void RecordingReader::check(const recording::ProcessFile& file, Bytes bytes,
                            const RawProcess& process) {
  if (process.cut_short) {
    recording_.note_fault(file.path, "is cut short, so calls are missing");
  } else if (process.bad_records != 0) {
    recording_.note_fault(file.path, "has damaged records, so calls are missing");
  } else if (process.sampler && process.sampler->checksum != 0 &&
             process.sampler->checksum != recording::checksum_of_process(bytes)) {
    recording_.note_fault(file.path,
                          "has changed since its process ended, so its numbers may be wrong");
  }
}

}  // namespace callcap::reader
