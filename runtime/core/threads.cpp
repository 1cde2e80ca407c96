#include "runtime/core/threads.h"

#include <pthread.h>
#include <sys/prctl.h>

#include "common/base/hash.h"
#include "common/recording/shared/switches.h"
#include "common/recording/shared/tasks.h"
#include "runtime/base/guards.h"
#include "runtime/base/warn.h"
#include "runtime/core/current.h"
#include "runtime/core/fork.h"
#include "runtime/core/old_windows.h"
#include "runtime/core/open_pairs.h"
#include "runtime/core/open_scopes.h"
#include "runtime/core/process.h"
#include "runtime/core/records.h"
#include "runtime/core/standby.h"
#include "runtime/core/timing.h"
#include "runtime/core/tree.h"

// In a static program, libgfortran and libstdc++ take the presence of pthread_key_create to mean
// that their weak references to all of these are bound. So whoever brings it in must bring them
// too.
asm(".globl pthread_create, pthread_join, pthread_self, pthread_once, pthread_key_delete\n"
    ".globl pthread_getspecific, pthread_mutex_init, pthread_mutex_destroy, pthread_mutex_lock\n"
    ".globl pthread_mutex_trylock, pthread_mutex_unlock, pthread_cond_init, pthread_cond_destroy\n"
    ".globl pthread_cond_wait, pthread_cond_broadcast");

namespace callcap::runtime {
namespace {

constexpr size_t kFirstBlockSize = 2048;
constexpr uint32_t kFinishedThreadsKeptApart = 256;
// glibc keeps the values of this many keys in the thread itself, and calls calloc for the rest.
constexpr pthread_key_t kKeysWithoutAllocation = 32;

struct FinishedThreads {
  uint32_t count;
  Thread* reusable;
};

constinit pthread_key_t thread_key = 0;
constinit bool has_thread_key = false;
constinit uint32_t threads_built = 0;  // A forked child goes on from its parent's number.

template <class T>
T* carve(char*& cursor) {
  auto* record = reinterpret_cast<T*>(cursor);
  record->record.size = record_size(sizeof(T));
  cursor += record->record.size;
  return record;
}

Thread* create_thread(uint32_t tid) {
  auto* block = reinterpret_cast<char*>(allocate_block(kFirstBlockSize, Need::kEssential));
  if (block == nullptr) return nullptr;
  Thread* thread = build_thread(block + kBlockHeaderSize, block + kFirstBlockSize);
  thread->tid = tid;
  thread->first_function = local().first_function;
  thread->older.set(process.header->newest_thread.get());
  process.header->newest_thread.set(thread);
  return thread;
}

// Only one that began in the same function, since reports sum threads by that.
Thread* take_reusable(uint32_t tid) {
  for (Thread** link = &per_recording<FinishedThreads>().reusable; *link != nullptr;
       link = &(*link)->next_reusable.pointer) {
    Thread* thread = *link;
    if (thread->first_function != local().first_function && !process.low_on_memory) continue;
    // Other keys' destructors may run hooks after ours, so only the kernel knows when it is free.
    if (thread->tid != tid && sys::call(SYS_tgkill, process.header->pid, thread->tid, 0) != -ESRCH)
      continue;
    *link = thread->next_reusable.get();
    return thread;
  }
  return nullptr;
}

Thread* reuse_thread(uint32_t tid) {
  Thread* thread = take_reusable(tid);
  if (thread == nullptr) return nullptr;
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
  if (!start_process() || !is_admitted()) return nullptr;
  const uint32_t tid = find_own_tid();
  Thread* thread = reuse_thread(tid);
  return thread != nullptr ? thread : create_thread(tid);
}

// The time between a fork and the child's first hook belongs to the function that forked.
void backdate_to_fork(Thread& thread) {
  if (is_recording(thread) && ticks_at_fork() != 0) {
    store(thread.last_event, format::stopwatch::reading(load(thread.stopwatch), ticks_at_fork()));
  }
}

void note_name(Thread& thread) {
  sys::call(SYS_prctl, PR_GET_NAME, thread.kernel_name);
  const bool is_named = load(thread.level.name_state) == format::Level::NameState::kNamed;
  const uint64_t hash = hash_text(is_named ? thread.level.name : thread.kernel_name, 1);
  if (thread.earlier_threads != 0 && hash != thread.name_hash) thread.has_mixed_names = 1;
  thread.name_hash = hash;
}

void finish_record() {
  const Visit visit(Visit::kOpensNothing);
  Thread& thread = *local().thread;
  if (!is_admitted() || !is_attached(thread)) return;
  const BlockedSignals blocked;
  // pthread_exit and cancellation leave frames open.
  charge(thread, current_node(thread));
  set_current(thread, *thread.root.get());
  note_name(thread);
  store(thread.finished, 1);
  tell_collectors(&Collector::finish_thread);
  if (config.has_plain_bodies) refresh_stopwatches(*config.control, own_process_view(), &thread);
  const ProcessLock lock(blocked);
  FinishedThreads& finished = per_recording<FinishedThreads>();
  if (++finished.count > kFinishedThreadsKeptApart || process.low_on_memory)
    thread.next_reusable.set(exchange(finished.reusable, &thread));
}

// Other keys' destructors may still run hooks, so windows are let go of in the next round.
void finish_thread(void* round) {
  ThreadState& state = local();
  release_open_pairs();
  release_open_scopes();
  if (round != &state.has_ended) {
    finish_record();
    if (state.old_windows != 0) pthread_setspecific(thread_key, &state.has_ended);
    return;
  }
  const BlockedSignals blocked;
  state.has_ended = true;
  if (load(config.stage) != Stage::kOwnRecording || !is_attached(*state.thread)) {
    state.thread = &dormant_thread;
    set_cursor(&dormant_cursor);
  }
  let_go_of_windows(state.old_windows);
}

void attach_with_libc(void* /*unused*/) {
  const BlockedSignals blocked;
  ThreadState& state = local();
  if (is_attached(*state.thread)) return;  // A signal handler was quicker.
  // After a fork that ran no handler the parent has moved on, but this is the best that is known.
  const bool is_forked = state.cursor == &newborn_cursor || state.thread != &dormant_thread;
  Cell* inherited = is_forked ? state.cursor->current.get() : nullptr;
  if (state.thread != &dormant_thread) state.at_fork.thread_state = load(state.thread->level.state);
  state.thread = &dormant_thread;
  if (is_forked) set_cursor(&dormant_cursor);

  const IgnoredHooks ignored;
  Thread* thread = claim_thread(blocked);
  state.lacks_record = thread == nullptr;
  if (thread == nullptr) return;
  sys::call(SYS_prctl, PR_GET_NAME, thread->kernel_name);
  tell_collectors(&Collector::start_thread, *thread);
  if (thread->earlier_threads != 0) skip_vacancy(*thread);
  Warning line;
  tell_if_verbose(line << "thread " << thread->tid << " of process " << process.header->pid);
  watch_for_own_end();
  if (is_forked && state.at_fork.thread_state != 0)
    store(thread->level.state, state.at_fork.thread_state);
  const uint64_t owner =
      mailbox_owner(Addressee::kThread, thread->tid, process.header->identity.pid_namespace);
  if (load(config.stage) == Stage::kOwnRecording) {
    deliver_mail(*config.control, owner, *process.header, thread->level);
  } else {
    copy_mailed_name(*config.control, owner, thread->level);
    hold_on_to_window();
  }
  state.seen_wakings = 0;
  refresh_stopwatches(*config.control, own_process_view(), thread);
  store(thread->cursor.at_start.distance, 0);
  catch_up(*thread);
  skip_own_time(*thread);
  if (inherited != nullptr) {
    backdate_to_fork(*thread);
    set_current(*thread, adopt_path(*thread, node_of(*inherited)));
  }
  state.thread = thread;
  if (process.header->mode != Mode::kNever) set_cursor(&thread->cursor);
  let_go_of_unused_windows();
}

}  // namespace

void watch_for_thread_ends() {
  has_thread_key =
      pthread_key_create(&thread_key, finish_thread) == 0 && thread_key < kKeysWithoutAllocation;
}

void watch_for_own_end() {
  if (has_thread_key) pthread_setspecific(thread_key, &thread_key);
}

Thread* build_thread(char* begin, char* end) {
  char* cursor = begin;
  auto* thread = carve<Thread>(cursor);
  Node* root = carve<Node>(cursor);
  Node* other_paths = carve<Node>(cursor);
  set_current(*thread, *root);
  thread->cursor.stamp = new_stamp();
  thread->cursor.thread_number = fetch_add(threads_built, 1) % 0xffffffU + 1;
  thread->phase = static_cast<uint8_t>(load(process.header->phase));
  thread->process.set(process.header);
  thread->root.set(root);
  thread->other_paths.set(other_paths);
  thread->room.cursor.set(cursor);
  thread->room.end.set(end);
  thread->ticks_to_stack_sample = INT64_MAX;
  thread->next_block_size = 2 * kFirstBlockSize;
  publish(*thread);
  publish_node(*thread, *root, nullptr, nullptr, Node::kFirstAppearance);
  publish_node(*thread, *other_paths, root, nullptr, Node::kAlwaysTimed | Node::kMustJump);
  return thread;
}

Thread* attach_thread() {
  // A function of the program that stands in for one of libc's may have hooks of its own.
  const bool is_in_vain = local().lacks_record && process.header != nullptr &&
                          (load(config.stage) == Stage::kOwnRecording || process.low_on_memory);
  if (local().ignores_hooks || is_in_vain || cannot_start_process()) {
    return nullptr;
  }
  call_into_libc(attach_with_libc);
  return local().lacks_record ? nullptr : local().thread;
}

}  // namespace callcap::runtime
