// The offsets that the thunks use. The runtime's C++ checks them against the structs.
#pragma once

// NOLINTBEGIN(modernize-macro-to-enum)
#define THREAD_STATE_SIZE 224

// From a thread's cursor.
#define CURSOR_STAMP 8
#define CURSOR_TIMING_STAMP 16
#define CURSOR_THREAD_NUMBER 20
#define THREAD_STOPWATCH 24
#define THREAD_PROCESS 40
#define THREAD_LAST_EVENT 48
#define THREAD_PHASE 212
#define THREAD_TICKS_TO_STACK_SAMPLE 408

#define NODE_KIND 4
#define NODE_FLAGS 8
#define NODE_EXTERNAL_CALL 9
#define NODE_PHASE 10
#define NODE_HEAT 11
#define NODE_PARENT 16
#define NODE_FUNCTION 20
#define NODE_CALLEES 24
#define NODE_OLDER_SIBLING 28
#define NODE_CALLS 32
#define NODE_SELF_TICKS 40
#define NODE_LONGEST 48
#define NODE_HASH 52
#define FUNCTION_ID 8
#define DESCRIPTOR_PARTS 10
#define TABLE_MASK 8
#define TABLE_SLOTS 16

#define IS_NO_NODE 1
#define HAS_LINE_TABLE 64
#define IS_LINK 16
#define IS_ALWAYS_TIMED 32
#define MUST_JUMP 64
#define TRUSTED_HEAT 16
#define STOPWATCH_SHIFT 8
// NOLINTEND(modernize-macro-to-enum)
