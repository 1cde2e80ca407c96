#include "common/recording/format/samples.h"
#include "common/recording/format/histogram.h"
#include "tools/reader/index.h"

namespace callcap::reader {
namespace {

class SamplesDecoder {
 public:
  SamplesDecoder(const Index& index, uint32_t phase, RawProcess& process)
      : index_(index), end_phase_(phase != 0 ? phase : UINT32_MAX), process_(process) {}

  void add(const recording::RecordView& record) {
    using format::Kind;
    if (record.kind == Kind::kStall) add_stall(copy_of<format::Stall>(record.bytes));
    if (record.kind == Kind::kThreadSamples)
      add_account(copy_of<format::ThreadSamples>(record.bytes));
    if (record.kind == Kind::kSlowSamples)
      add_slow_samples(copy_of<format::SlowSamples>(record.bytes));
    if (record.kind == Kind::kSlice) add_slice(copy_of<format::Slice>(record.bytes));
    if (record.kind == Kind::kNodeSamples || record.kind == Kind::kQueuedSamples ||
        record.kind == Kind::kUnknownSamples)
      add_node_samples(copy_of<format::NodeSamples>(record.bytes));
    if (record.kind == Kind::kLibraryName && last_samples_)
      process_.samples[*last_samples_].library =
          text_in(copy_of<format::LibraryName>(record.bytes).name);
  }

 private:
  std::optional<uint32_t> samples_at(uint64_t address, uint32_t call) {
    const auto node = index_.node_at(address);
    if (!node) return std::nullopt;
    const auto [entry, is_new] = indexes_.try_emplace({*node, call}, process_.samples.size());
    if (is_new)
      process_.samples.push_back(
          {.node = *node, .call = call, .external_call = index_.external_symbol(*node, call)});
    return entry->second;
  }

  void add_node_samples(const format::NodeSamples& record) {
    last_samples_ = samples_at(record.node, record.call);
    if (!last_samples_) return;
    RawSamples& samples = process_.samples[*last_samples_];
    samples.library = text_in(record.library);
    if (record.phase >= end_phase_) return;
    if (const format::Kind kind = record.record.kind; kind != format::Kind::kNodeSamples) {
      (kind == format::Kind::kQueuedSamples ? samples.queued_ns : samples.unknown_ns) +=
          record.weight_ns;
      return;
    }
    samples.weight_ns += record.weight_ns;
    samples.blocked_ns += record.blocked_ns;
    process_.nodes[samples.node].samples += record.count;
    process_.nodes[samples.node].sample_weight += record.weight_ns;
  }

  void add_slice(const format::Slice& slice) {
    constexpr int64_t kLatestNs = INT64_MAX / 4;
    const auto index = samples_at(slice.node, slice.call);
    if (!index || slice.start_ns < 0 || slice.end_ns <= slice.start_ns || slice.end_ns > kLatestNs)
      return;
    const uint64_t weight_ns = std::min<uint64_t>(slice.weight_ns, slice.end_ns - slice.start_ns);
    process_.timeline.push_back({*index, slice.tid, slice.draws, slice.blocked != 0, slice.start_ns,
                                 slice.end_ns, weight_ns, std::min(slice.queued_ns, weight_ns)});
  }

  void add_stall(const format::Stall& stall) {
    const auto node = index_.node_at(stall.node);
    const auto culprit = index_.node_at(stall.culprit);
    if (!node || !culprit) return;
    process_.stalls.push_back({*node, *culprit, stall.tid, stall.start_ns, stall.duration_ns,
                               stall.blocked_ns,
                               index_.external_symbol(*culprit, stall.culprit_call)});
  }

  void add_account(const format::ThreadSamples& record) {
    const auto thread = index_.thread_at(record.thread);
    if (!thread || record.phase >= end_phase_) return;
    RawAccount& account = process_.threads[*thread].account;
    account.watched_ns += record.watched_ns;
    account.cpu_ns += record.cpu_ns;
    account.system_ns += record.system_ns;
    account.queued_ns += record.queued_ns;
    account.in_thunks_ns += uint64_t{record.in_thunks_us} * 1000;
    account.blocked_in_runtime_ns += record.blocked_in_runtime_ns;
  }

  void add_slow_samples(const format::SlowSamples& record) {
    const auto node = index_.node_at(record.node);
    const auto place = samples_at(record.place, static_cast<uint32_t>(record.call));
    if (node && place && record.phase < end_phase_ && record.octave < format::kOctaves)
      process_.slow_samples[{*node, format::start_of_bucket(record.octave, 0), *place}] +=
          record.weight_ns;
  }

  const Index& index_;
  uint32_t end_phase_;  // The first that is left out.
  RawProcess& process_;
  std::optional<uint32_t> last_samples_;
  std::map<std::pair<NodeIndex, uint32_t>, uint32_t> indexes_;  // In samples, by node and call.
};

}  // namespace

void decode_samples(const Index& index, Bytes file, uint32_t phase, RawProcess& process) {
  const auto header = recording::read_header<format::Samples>(file, format::kSamplesMagic);
  if (!header) return;
  process.was_sampled = true;
  process.sampler = {.state = static_cast<RawSampler::State>(header->state),
                     .last_look = header->last_look,
                     .pid = header->pid,
                     .rounds = header->rounds,
                     .wait_status = static_cast<int>(header->wait_status),
                     .checksum = header->checksum};
  SamplesDecoder decoder(index, phase, process);
  recording::for_each_record(file, header->file.size,
                             [&](const auto& record, uint64_t /*offset*/) { decoder.add(record); });
  if (header->kernel_sight != KernelSight::kUser && header->kernel_sight != KernelSight::kAll)
    return;
  process.about.kernel_sight = header->kernel_sight;
  process.about.lost_kernel_samples = header->lost_kernel_samples;
  process.kernel_interval_ns = header->kernel_interval_ns;
  decode_kernel_samples(index, file.subspan(header->file.size), phase != 0 ? phase : UINT32_MAX,
                        process);
}

}  // namespace callcap::reader
