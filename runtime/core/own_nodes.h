// What is common to the nodes that a program opens and closes itself.
#pragma once

#include "runtime/core/state.h"

namespace callcap::runtime {

// Null if there is no memory for it.
Node* find_scope(Thread& thread, Node& caller, const char* given);

void count_call(Thread& thread, Node& node);

// `start` and `now` are readings of the thread's stopwatch.
void note_length(Thread& thread, Node& node, uint64_t start, uint64_t now);

}  // namespace callcap::runtime
