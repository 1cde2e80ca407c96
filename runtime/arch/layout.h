// The offsets that the thunks use. core/hooks.cpp checks them against the structs.
#pragma once

// NOLINTBEGIN(modernize-macro-to-enum)
#define THREAD_HANDLE 8
#define THREAD_NODE 16
#define THREAD_STOPWATCH 32
#define THREAD_PROCESS 48
#define THREAD_LAST_EVENT 56

#define NODE_SIZE 128
#define NODE_SLOT_MASK 8
#define NODE_FUNCTION_ID 16
#define NODE_SLOTS 24
#define NODE_CALLS 32
#define NODE_SELF_TICKS 40
#define NODE_INTERVALS 48
#define NODE_THREAD 56
#define NODE_RECORDING_HANDLE 68
#define NODE_FLAGS 72
#define NODE_LONGEST_TICKS 80

#define PROCESS_SAMPLED 84
#define FLIPS_SWITCH 16
#define STOPWATCH_SHIFT 8
// NOLINTEND(modernize-macro-to-enum)
