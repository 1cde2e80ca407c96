// The functions of callcap/case.h.
#include "common/base/hash.h"
#include "common/base/utf8.h"
#include "common/recording/shared/switches.h"
#include "runtime/api/exported.h"
#include "runtime/api/mode.h"
#include "runtime/core/carried_scopes.h"
#include "runtime/core/hooks.h"
#include "runtime/core/process.h"
#include "runtime/core/timing.h"

namespace callcap::runtime {
namespace {

Thread* thread_for_case() { return is_mode_never() ? nullptr : own_thread(); }

// Its record has room for any name. The zeroes after it make the other strings empty.
void write_name(Function& function, const char* name) {
  auto* room = const_cast<char*>(function.strings());
  const size_t length = utf8_prefix_length(name, kMaxCommentBytes);
  for (size_t index = 0; index < kMaxCommentBytes; ++index)
    room[index] = index < length ? name[index] : '\0';
}

// Readers sum those of one name, so each can have an id of its own.
Function* add_case(Thread& thread) {
  static constinit uint32_t count = 0;
  char longest[kMaxCommentBytes + 1];
  for (char& one : longest) one = '?';
  longest[kMaxCommentBytes] = '\0';
  const uint64_t id =
      scramble(scramble(process.header->start.ns + process.header->pid) + fetch_add(count, 1));
  const Description description{
      .id = id | 1U, .name = longest, .file = "", .flags = abi::kTimed | abi::kCase};
  return intern_function(thread, as_callee(description), Need::kEssential);
}

void switch_case(Thread& thread, Function* next) {
  store(has_cases, true);
  store(open_case, next);
  own_process_view().for_each_thread(leave_fast_path);
  follow_carried_scopes(thread);
}

}  // namespace
}  // namespace callcap::runtime

namespace runtime = callcap::runtime;

void callcap_case_begin(const char* name) {
  runtime::Thread* thread = runtime::thread_for_case();
  if (thread == nullptr) return;
  runtime::Function* function = runtime::add_case(*thread);
  if (function == nullptr) runtime::count_lost_call(thread);
  if (function != nullptr)
    runtime::write_name(*function, name != nullptr && *name != '\0' ? name : "(unnamed)");
  runtime::switch_case(*thread, function);
}

void callcap_case_name(const char* name) {
  const runtime::Function* open = callcap::load(runtime::open_case);
  if (open == nullptr || name == nullptr || *name == '\0' || runtime::thread_for_case() == nullptr)
    return;
  // A forked child's copy has no room to spare.
  if (runtime::Function* own = runtime::find_function(open->id); own == open)
    runtime::write_name(*own, name);
}

void callcap_case_count(unsigned long long runs) {
  runtime::Thread* thread = runtime::thread_for_case();
  if (thread == nullptr || callcap::load(runtime::open_case) == nullptr) return;
  runtime::charge(*thread, runtime::current_node(*thread));
  runtime::follow_carried_scopes(*thread);
  runtime::Node* node = runtime::innermost_case(runtime::current_node(*thread));
  if (node == nullptr) return;
  runtime::prepare_change(*thread, *node);
  callcap::add_unlocked(node->calls, runs);
}

void callcap_case_end() {
  if (runtime::Thread* thread = runtime::thread_for_case()) runtime::switch_case(*thread, nullptr);
}
