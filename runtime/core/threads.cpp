#include "core/threads.h"

#include <sys/prctl.h>

#include "collect/patterns.h"
#include "common/switches.h"
#include "core/current.h"
#include "core/guards.h"
#include "core/open_pairs.h"
#include "core/process.h"
#include "core/records.h"
#include "core/timing.h"
#include "core/tree.h"
#include "core/warn.h"

namespace callcap::runtime {
namespace {

constexpr size_t kFirstBlockSize = 2048;
constexpr uint32_t kFinishedThreadsKeptApart = 256;

template <class T>
T* carve(char*& cursor) {
  auto* record = reinterpret_cast<T*>(cursor);
  record->record.size = record_size(sizeof(T));
  cursor += record->record.size;
  return record;
}

Node* build_empty_node(char*& cursor, Thread& thread, Node* parent) {
  Node* node = carve<Node>(cursor);
  node->slots.set(no_node.slots.get());
  node->thread.set(&thread);
  node->parent.set(parent);
  node->flags = parent != nullptr ? format::kOtherPaths : 0;
  return node;
}

Thread* create_thread(uint32_t tid) {
  auto* block = reinterpret_cast<char*>(allocate_block(kFirstBlockSize, Need::kEssential));
  if (block == nullptr) return nullptr;
  Thread* thread = build_thread(block + kBlockHeaderSize, block + kFirstBlockSize);
  thread->tid = tid;
  thread->older.set(process.header->newest_thread.get());
  process.header->newest_thread.set(thread);
  return thread;
}

void queue_for_reuse(Thread& thread) {
  thread.next_reusable.set(nullptr);
  if (process.oldest_reusable == nullptr) {
    process.oldest_reusable = &thread;
  } else {
    process.newest_reusable->next_reusable.set(&thread);
  }
  process.newest_reusable = &thread;
}

Thread* reuse_thread(uint32_t tid) {
  Thread* thread = process.oldest_reusable;
  if (thread == nullptr) return nullptr;
  process.oldest_reusable = thread->next_reusable.get();
  // Other keys' destructors may run hooks after ours, so only the kernel knows when it is free.
  if (thread->tid != tid && sys::call(SYS_tgkill, process.header->pid, thread->tid, 0) != -ESRCH) {
    queue_for_reuse(*thread);
    return nullptr;
  }
  ++thread->earlier_threads;
  set_current(*thread, *thread->root.get());
  store(thread->level.state, 0);
  store(thread->level.name_state, format::Level::NameState::kUnnamed);
  store(thread->tid, tid);
  store(thread->finished, 0);
  return thread;
}

Thread* claim_thread(const BlockedSignals& blocked) {
  const ProcessLock lock(blocked);
  if (!start_process()) return nullptr;
  const uint32_t tid = sys::tid();
  Thread* thread = reuse_thread(tid);
  return thread != nullptr ? thread : create_thread(tid);
}

// The time between a fork and the child's first hook belongs to the function that forked.
void backdate_to_fork(Thread& thread) {
  if (is_recording(thread) && image.heritage.fork_ticks != 0) {
    store(thread.last_event, format::gate::reading(load(thread.gate), image.heritage.fork_ticks));
  }
}

void attach_with_libc() {
  const BlockedSignals blocked;
  Thread* previous = __callcap_thread_v1;
  if (is_attached(*previous)) return;  // A signal handler was quicker.
  local.attaching = true;
  if (previous != &dormant_thread) {
    // No fork handler ran. The parent has moved on since, but this is the best that is known.
    local.inherited_current = &current_node(*previous);
    local.inherited_level_state = load(previous->level.state);
    set_own_thread(&dormant_thread);
  }
  Thread* thread = claim_thread(blocked);
  local.homeless = thread == nullptr;
  if (thread != nullptr) {
    sys::call(SYS_prctl, PR_GET_NAME, thread->kernel_name);
    thread->first_counters =
        ~0U << format::kMaxUserCounters | ((1U << image.user_counter_count) - 1);
    publish_patterns(*thread);
    Warning line;
    tell_if_verbose(line << "thread " << thread->tid << " of process " << process.header->pid);
    if (image.has_thread_key) pthread_setspecific(image.thread_key, thread);
    if (local.inherited_level_state != 0) store(thread->level.state, local.inherited_level_state);
    deliver_mail(*image.control, thread->tid, *process.header, thread->level);
    refresh_gate(*image.control, own_process_view(), *thread);
    skip_own_time(*thread);
    if (local.inherited_current != nullptr) {
      backdate_to_fork(*thread);
      set_current(*thread, *adopt_path(*thread, *local.inherited_current));
    }
    local.inherited_current = nullptr;
    set_own_thread(thread);
  }
  local.attaching = false;
}

}  // namespace

Thread* build_thread(char* begin, char* end) {
  char* cursor = begin;
  auto* thread = carve<Thread>(cursor);
  Node* root = build_empty_node(cursor, *thread, nullptr);
  Node* other_paths = build_empty_node(cursor, *thread, root);
  set_current(*thread, *root);
  thread->process.set(process.header);
  thread->root.set(root);
  thread->other_paths.set(other_paths);
  thread->block_cursor.set(cursor);
  thread->block_end.set(end);
  thread->next_block_size = 2 * kFirstBlockSize;
  publish(*thread);
  publish(*root);
  publish(*other_paths);
  return thread;
}

Thread* attach_thread() {
  // A function of the program that stands in for one of libc's may have hooks of its own.
  if (local.attaching || (local.homeless && process.header != nullptr) || process.failed) {
    return nullptr;
  }
  call_into_libc(attach_with_libc);
  return local.homeless ? nullptr : __callcap_thread_v1;
}

void finish_thread(void* /*unused*/) {
  release_open_pairs();
  Thread& thread = *__callcap_thread_v1;
  if (!is_attached(thread)) return;
  const BlockedSignals blocked;
  // pthread_exit and cancellation leave frames open.
  charge(thread, current_node(thread));
  set_current(thread, *thread.root.get());
  sys::call(SYS_prctl, PR_GET_NAME, thread.kernel_name);
  store(thread.finished, 1);
  release_counters();
  const ProcessLock lock(blocked);
  if (++process.finished_threads > kFinishedThreadsKeptApart || process.low_on_memory) {
    queue_for_reuse(thread);
  }
}

}  // namespace callcap::runtime
