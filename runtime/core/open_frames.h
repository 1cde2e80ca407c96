// Finds a thread's path where calls were made while the process rested, and no hook has told of
// them.
//
// One walk of the stack names those calls. From then on they can only return, so the stack pointer
// tells which of them makes a later call. While a plain body is the innermost, what is current has
// the flag kAsksStack and an empty row, so that each of its calls comes here.
#pragma once

#include "runtime/core/state.h"

namespace callcap::runtime {

struct Arrival;
struct Code;

// A hooked body's code holds only its key, so each entry that takes a thunk says whose that is.
void remember_descriptor(const abi::Descriptor& descriptor);

// It tells nothing of the path: it is an idle row's, or lies in a window that has ended.
bool is_stand_in(Cell& cell);
bool is_plain_body(const Code& code);
// Whether the thread's process has ever rested, or began by resting.
bool may_have_missed_calls(const Thread& thread);

// These two make current the innermost call that is open, or else the caller of the one that is
// arriving. They do nothing while the process rests, or if the hooks have kept the path right.
void ask_stack_if_in_doubt(Thread& thread);
// Returns what it has made current, if a signal handler could change that for good.
Cell* find_caller_if_in_doubt(Thread& thread, const Arrival& arrival);
// `arrival` may be null. Returns the innermost call's node if that has hooks, and is known.
Node* ask_stack(Thread& thread, const Arrival* arrival);
// After that: the innermost call ends.
void leave_innermost_frame(Thread& thread);

}  // namespace callcap::runtime
