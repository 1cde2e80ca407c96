// The marks of cecap.h.
#include <ctime>

#include "common/base/utf8.h"
#include "common/recording/shared/switches.h"
#include "runtime/api/exported.h"
#include "runtime/api/mode.h"
#include "runtime/core/phases.h"
#include "runtime/core/records.h"
#include "runtime/core/timing.h"

namespace callcap::runtime {
namespace {

struct Marks {
  uint32_t count;
};

bool store_mark(Thread& thread, int64_t time_ns, long marker, const char* comment, size_t length) {
  uint32_t& count = per_recording<Marks>().count;
  if (load(count) >= kMaxMarks || load(process.low_on_memory)) return false;
  if (fetch_add(count, 1) >= kMaxMarks) return false;
  const BlockedSignals blocked;
  auto* mark = allocate<format::Mark>(thread, Need::kExtra, length + 1);
  if (mark == nullptr) return false;
  mark->time_ns = time_ns;
  mark->marker = marker;
  mark->thread.set(&thread);
  mark->tid = thread.tid;
  mark->live_bytes = load(process.header->heap.live_bytes);
  mark->comment_offset = sizeof *mark;
  text::copy(reinterpret_cast<char*>(mark + 1), comment, length);
  charge(thread, current_node(thread));
  mark->phase = begin_phase(thread);
  if (mark->phase != 0) mark->moment = read_clock_pair(config.clock);
  skip_own_time(thread);
  publish(*mark);
  return true;
}

int add_mark(int64_t time_ns, long marker, const char* comment) {
  if (is_mode_never()) return MARK_ERROR_MODE_NEVER;
  if (marker <= 0) return MARK_ERROR_MARKER_RESERVED;
  const Visit visit;
  if (!is_admitted()) return MARK_ERROR_MODE_OFF;
  Thread* thread = own_thread();
  if (thread != nullptr ? !is_recording(*thread)
                        : !should_record(*config.control, *process.header, 0)) {
    return MARK_ERROR_MODE_OFF;
  }
  if (comment == nullptr) comment = "";
  const size_t length = utf8_prefix_length(comment, kMaxCommentBytes);
  time_ns = static_cast<int64_t>(static_cast<uint64_t>(time_ns) - clock_offset_ns);
  if (thread == nullptr || !store_mark(*thread, time_ns, marker, comment, length)) {
    fetch_add(process.header->lost_marks, 1);
  }
  return comment[length] == '\0' ? MARK_OK : MARK_TEXTTOOLONG;
}

// As the program sees it. Where a seccomp filter forbids the system call, libc can still read the
// processor's counter.
int64_t now_ns() {
  if (config.clock != kCounter) return static_cast<int64_t>(monotonic_ns() + clock_offset_ns);
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

}  // namespace
}  // namespace callcap::runtime

namespace runtime = callcap::runtime;

int MarkProfile(long lMarker) { return runtime::add_mark(runtime::now_ns(), lMarker, nullptr); }

int CommentMarkProfile(long lMarker, const char* szComment) {
  return runtime::add_mark(runtime::now_ns(), lMarker, szComment);
}

int CommentMarkAtProfile(long long dnTimestamp, long lMarker, const char* szComment) {
  return runtime::add_mark(dnTimestamp, lMarker, szComment);
}
