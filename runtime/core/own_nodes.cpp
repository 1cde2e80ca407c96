#include "runtime/core/own_nodes.h"

#include "common/base/hash.h"
#include "common/base/utf8.h"
#include "runtime/core/histograms.h"
#include "runtime/core/timing.h"

namespace callcap::runtime {
namespace {

constexpr uint32_t kMostScopeNames = 1000;

struct ScopeNames {
  uint32_t count;
};

}  // namespace

Node* find_scope(Thread& thread, Node& caller, const char* given) {
  char name[kMaxCommentBytes + 1];
  if (given == nullptr || *given == '\0') given = "(unnamed)";
  const size_t length = utf8_prefix_length(given, kMaxCommentBytes);
  text::copy(name, given, length);
  name[length] = '\0';
  Description scope{.id = hash_text(name, 1), .name = name, .file = "", .flags = abi::kTimed};
  if (find_function(scope.id) == nullptr &&
      (load(per_recording<ScopeNames>().count) >= kMostScopeNames ||
       fetch_add(per_recording<ScopeNames>().count, 1) >= kMostScopeNames)) {
    scope.name = "[other scopes]";
    scope.id = hash_text(scope.name, 1);
  }
  return find_or_add_path(thread, caller, as_callee(scope));
}

void note_length(Thread& thread, Node& node, uint64_t start, uint64_t now) {
  if (config.mode <= Mode::kCounts) return;
  note_duration(thread, target_of(node), start, now);
  if (const int64_t ticks = format::stopwatch::ticks_between(start, now); ticks >= 0)
    count_duration(thread, target_of(node), static_cast<uint64_t>(ticks));
}

void count_call(Thread& thread, Node& node) {
  prepare_change(thread, node);
  add_unlocked(node.calls, is_recording(thread) ? 1 : 0);
}

}  // namespace callcap::runtime
