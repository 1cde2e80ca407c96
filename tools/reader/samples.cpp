#include "recording/format/samples.h"

#include "tools/reader/index.h"

namespace callcap::reader {
namespace {

void add_stall(const Index& index, const format::Stall& stall, RawProcess& process) {
  const auto node = index.node_at(stall.node);
  const auto culprit = index.node_at(stall.culprit);
  if (!node || !culprit) return;
  process.stalls.push_back({*node, *culprit, stall.tid, stall.start_ns, stall.duration_ns,
                            stall.blocked_ns, index.external_symbol(*culprit, stall.culprit_call)});
}

void add_node_samples(const Index& index, const format::NodeSamples& samples, RawProcess& process) {
  const auto node = index.node_at(samples.node);
  if (!node) return;
  process.samples.push_back({*node, samples.weight_ns, samples.blocked_ns,
                             index.external_symbol(*node, samples.call), text_in(samples.library)});
  process.nodes[*node].samples += samples.count;
  process.nodes[*node].sample_weight += samples.weight_ns;
}

}  // namespace

void decode_samples(const Index& index, Bytes file, uint32_t phase, RawProcess& process) {
  const auto header = recording::read_header<format::Samples>(file, format::kSamplesMagic);
  if (!header) return;
  process.sampler = {.state = static_cast<RawSampler::State>(header->state),
                     .last_look = header->last_look,
                     .pid = header->pid,
                     .rounds = header->rounds,
                     .wait_status = static_cast<int>(header->wait_status),
                     .checksum = header->checksum};
  recording::for_each_record(file, header->file.size, [&](const auto& record, uint64_t /*offset*/) {
    if (record.kind == format::Kind::kStall) {
      add_stall(index, copy_of<format::Stall>(record.bytes), process);
    } else if (record.kind == format::Kind::kThreadSamples) {
      const auto queue = copy_of<format::ThreadSamples>(record.bytes);
      if (const auto thread = index.thread_at(queue.thread))
        process.threads[*thread].queued_ns += queue.queued_ns;
    } else if (record.kind == format::Kind::kNodeSamples) {
      const auto samples = copy_of<format::NodeSamples>(record.bytes);
      if (phase == 0 || samples.phase < phase) add_node_samples(index, samples, process);
    }
  });
}

}  // namespace callcap::reader
