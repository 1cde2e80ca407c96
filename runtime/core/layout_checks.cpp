// Holds the offsets that the thunks use to the structs.
#include "common/recording/format/stopwatch.h"
#include "runtime/arch/layout.h"
#include "runtime/core/callee_table.h"
#include "runtime/core/fast_path.h"

namespace callcap::runtime {

constexpr size_t kCursorOffset = offsetof(Thread, cursor);

static_assert(offsetof(Cursor, stamp) == CURSOR_STAMP &&
              offsetof(Cursor, timing_stamp) == CURSOR_TIMING_STAMP &&
              offsetof(Cursor, thread_number) == CURSOR_THREAD_NUMBER);
static_assert(offsetof(Thread, stopwatch) == kCursorOffset + THREAD_STOPWATCH &&
              offsetof(Thread, process) == kCursorOffset + THREAD_PROCESS &&
              offsetof(Thread, last_event) == kCursorOffset + THREAD_LAST_EVENT &&
              offsetof(Thread, phase) == kCursorOffset + THREAD_PHASE &&
              offsetof(Thread, ticks_to_stack_sample) ==
                  kCursorOffset + THREAD_TICKS_TO_STACK_SAMPLE);
static_assert(offsetof(format::Record, kind) == NODE_KIND && offsetof(Node, flags) == NODE_FLAGS &&
              offsetof(Node, external_call) == NODE_EXTERNAL_CALL &&
              offsetof(Node, phase) == NODE_PHASE && offsetof(Node, parent) == NODE_PARENT &&
              offsetof(Node, function) == NODE_FUNCTION &&
              offsetof(Node, callees) == NODE_CALLEES &&
              offsetof(Node, older_sibling) == NODE_OLDER_SIBLING &&
              offsetof(Node, calls) == NODE_CALLS &&
              offsetof(Node, self_ticks) == NODE_SELF_TICKS &&
              offsetof(Node, longest) == NODE_LONGEST && offsetof(Node, hash) == NODE_HASH);
static_assert(offsetof(Function, id) == FUNCTION_ID && offsetof(CalleeTable, mask) == TABLE_MASK &&
              sizeof(CalleeTable) == TABLE_SLOTS);
static_assert(Cell::kInChunk == IS_NO_NODE && Node::kLink == IS_LINK &&
              Node::kAlwaysTimed == IS_ALWAYS_TIMED && Node::kMustJump == MUST_JUMP &&
              format::stopwatch::kShift == STOPWATCH_SHIFT);
static_assert(offsetof(abi::Descriptor, parts) == DESCRIPTOR_PARTS &&
              1U << static_cast<int>(abi::Part::kLineTable) == HAS_LINE_TABLE);
static_assert(offsetof(Node, heat) == NODE_HEAT && kCallsToProveHot == TRUSTED_HEAT);
static_assert(offsetof(ProcessState, header) == 0);

}  // namespace callcap::runtime
