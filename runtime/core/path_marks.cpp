// The functions on one path are marked. New paths come close to each other, so few steps move the
// marks from the last to the next.
#include "runtime/core/path_marks.h"

#include "runtime/core/tree.h"
#include "runtime/core/workspace.h"

namespace callcap::runtime {

// A count follows for each function's number. None wraps, since recursion is folded long before.
struct PathMarks {
  format::Record record;
  const Node* end;
  uint32_t capacity;
  uint32_t is_in_use;  // For good, if a signal handler has jumped out.

  uint16_t* counts() { return reinterpret_cast<uint16_t*>(this + 1); }
};

namespace {

// A small tree is walked quickly enough, and many threads have one.
constexpr uint32_t kFewestPaths = 256;

// Returns 0, or a function's number that it has no room for.
uint32_t move_to(PathMarks& marks, const Node& end) {
  // A node lies after its parent, so the later of two is never the one where their paths meet.
  for (const Node *left = marks.end, *entered = &end; left != entered;) {
    const bool leaves = left > entered;
    const Node*& node = leaves ? left : entered;
    if (const Function* function = node->function.get()) {
      if (function->number >= marks.capacity) return function->number;
      marks.counts()[function->number] += leaves ? -1 : 1;
    }
    node = node->parent.get();
  }
  marks.end = &end;
  return 0;
}

PathMarks* add_marks(Thread& thread, uint32_t highest_number) {
  const uint32_t capacity = 2 * highest_number + kFewestPaths;
  auto* marks = allocate_scratch<PathMarks>(thread, capacity * sizeof(uint16_t));
  if (marks == nullptr) return nullptr;
  marks->end = thread.root.get();
  marks->capacity = capacity;
  return marks;
}

enum class Marked : uint8_t { kNo, kYes, kUnknown };

Marked is_marked(Thread& thread, const Node& end, const Function& function) {
  Workspace* workspace = thread.paths >= kFewestPaths ? workspace_of(thread) : nullptr;
  if (workspace == nullptr) return Marked::kUnknown;
  PathMarks* marks = workspace->path_marks;
  uint32_t number_without_room = function.number;
  if (marks != nullptr) {
    if (!replace_unlocked(marks->is_in_use, 0, 1)) return Marked::kUnknown;
    number_without_room = move_to(*marks, end);
    if (number_without_room == 0) {
      const bool has_mark =
          function.number < marks->capacity && marks->counts()[function.number] != 0;
      store(marks->is_in_use, 0);
      return has_mark ? Marked::kYes : Marked::kNo;
    }
  }
  workspace->path_marks = add_marks(thread, number_without_room);
  return Marked::kUnknown;
}

}  // namespace

bool is_on_path(Thread& thread, const Node& end, const Function& function) {
  if (const Marked known = is_marked(thread, end, function); known != Marked::kUnknown)
    return known == Marked::kYes;
  const Node* node = &end;
  while (node != nullptr && !is_call_of(*node, function.id)) node = node->parent.get();
  return node != nullptr;
}

}  // namespace callcap::runtime
