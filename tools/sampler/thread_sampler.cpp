#include "tools/sampler/thread_sampler.h"

#include <utility>

#include "recording/format/stopwatch.h"
#include "recording/shared/tasks.h"
#include "recording/store/external_symbol.h"
#include "tools/sampler/libraries.h"

namespace callcap::sampler {
namespace {

constexpr uint64_t kQueueCheckIntervalNs = 10'000'000;

}  // namespace

unsigned ThreadSampler::sample(uint64_t now_ns, uint64_t weight_ns) {
  ++file_.header().rounds;
  unsigned running = 0;
  process_.for_each_thread([&](const format::Thread& thread) {
    Watched& watched = threads_[&thread];
    const uint32_t tid = load(thread.tid);
    Sample sample{.now_ns = now_ns, .weight_ns = weight_ns};
    if (load(thread.finished) == 0 && format::stopwatch::is_running(load(thread.stopwatch))) {
      if (!watched.task || watched.own_tid != tid) {
        watched.own_tid = tid;
        watched.task.emplace(visible_pid_, visible_tid(visible_pid_, tid));
      }
      const ProcessView::Position position = process_.position_of(thread);
      if (position.node == nullptr) return;
      sample.node = process_.address_of(position.node);
      sample.call = position.external_call;
      sample.blocked = watched.task->is_blocked();
      running += sample.blocked ? 0 : 1;
      watched.stalls.note(sample, tid, process_, file_);
      count(sample);
      check_queue(watched, thread, now_ns);
    } else if (watched.task) {
      watched.stalls.note(sample, tid, process_, file_);
      watched.task.reset();
      watched.queued_ns.reset();
    }
  });
  return running;
}

void ThreadSampler::end_open_calls() {
  for (auto& [thread, watched] : threads_) watched.stalls.note({}, 0, process_, file_);
}

std::string ThreadSampler::library_of(uint64_t node, uint32_t call) {
  const auto* function = process_.record_at<format::Function>(
      process_.address_of(process_.record_at<format::Node>(node)->function.get()));
  if (function == nullptr) return "";
  const std::string symbol = recording::external_symbol(
      {reinterpret_cast<const char*>(function), function->record.size}, call);
  const auto [entry, is_new] = libraries_.try_emplace(symbol);
  if (is_new) entry->second = library_defining(symbol, live_thread_of(visible_pid_));
  return entry->second;
}

void ThreadSampler::count(const Sample& sample) {
  const uint32_t phase = load(process_.header()->phase);
  const auto [entry, is_new] = records_.try_emplace({sample.node, sample.call, phase});
  if (is_new) entry->second = file_.add<format::NodeSamples>();
  auto& record = file_.change<format::NodeSamples>(entry->second);
  if (is_new && sample.call != 0)
    library_of(sample.node, sample.call).copy(record.library, sizeof record.library - 1);
  record.node = sample.node;
  record.call = sample.call;
  record.phase = phase;
  ++record.count;
  record.weight_ns += sample.weight_ns;
  record.blocked_ns += sample.blocked ? sample.weight_ns : 0;
}

void ThreadSampler::check_queue(Watched& watched, const format::Thread& thread, uint64_t now_ns) {
  if (now_ns < watched.next_queue_check_ns) return;
  watched.next_queue_check_ns = now_ns + kQueueCheckIntervalNs;
  const std::optional<uint64_t> before =
      std::exchange(watched.queued_ns, watched.task->queued_ns());
  if (!before || !watched.queued_ns || *watched.queued_ns <= *before) return;
  if (!watched.record) watched.record = file_.add<format::ThreadSamples>();
  auto& record = file_.change<format::ThreadSamples>(*watched.record);
  record.thread = process_.address_of(&thread);
  record.queued_ns += *watched.queued_ns - *before;
}

}  // namespace callcap::sampler
