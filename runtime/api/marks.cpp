// The marks of cecap.h.
#include "api/exported.h"
#include "api/mode.h"
#include "api/phases.h"
#include "api/utf8.h"
#include "common/switches.h"
#include "core/records.h"
#include "core/timing.h"

namespace callcap::runtime {
namespace {

bool store_mark(Thread& thread, int64_t time_ns, long marker, const char* comment, size_t length) {
  if (load(process.marks) >= format::kMaxMarks || load(process.low_on_memory)) return false;
  if (fetch_add(process.marks, 1) >= format::kMaxMarks) return false;
  const BlockedSignals blocked;
  auto* mark = allocate<format::Mark>(thread, Need::kDetail, length + 1);
  if (mark == nullptr) return false;
  mark->time_ns = time_ns;
  mark->marker = marker;
  mark->thread.set(&thread);
  mark->tid = thread.tid;
  mark->live_bytes = load(process.header->heap.live_bytes);
  mark->comment_offset = sizeof *mark;
  text::copy(reinterpret_cast<char*>(mark + 1), comment, length);
  charge(thread, current_node(thread));
  mark->phase = save_phase();
  skip_own_time(thread);
  publish(*mark);
  return true;
}

int add_mark(int64_t time_ns, long marker, const char* comment) {
  if (is_mode_never()) return MARK_ERROR_MODE_NEVER;
  if (marker <= 0) return MARK_ERROR_MARKER_RESERVED;
  Thread* thread = own_thread();
  if (thread != nullptr ? !is_recording(*thread)
                        : !should_record(*image.control, *process.header, 0)) {
    return MARK_ERROR_MODE_OFF;
  }
  if (comment == nullptr) comment = "";
  const size_t length = utf8_prefix_length(comment, format::kMaxCommentBytes);
  if (thread == nullptr || !store_mark(*thread, time_ns, marker, comment, length)) {
    fetch_add(process.header->lost_marks, 1);
  }
  return comment[length] == '\0' ? MARK_OK : MARK_TEXTTOOLONG;
}

int64_t now_ns() { return static_cast<int64_t>(monotonic_ns()); }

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
