// A tail call stays a call, so that its function's exit can run, unless it is part of a chain that
// can repeat without end. In the tree such a chain is a recursion, and so it is found there.
#pragma once

#include "runtime/core/current.h"

namespace callcap::runtime {

// Whether its caller may end in its function, and that in another.
bool may_be_link_of_chain(const Node& node);

// For a call that is getting a path. A function may reach others by a tail call than those that it
// names, if code without hooks or an alias is between them.
void note_if_tail_call(Cell& from, const Function& callee);

// Makes a new node's calls jump if it ends a run of tail calls, or if it is a link that closes a
// circle of them; and then the others in that circle too.
void mark_tail_chain(Node& node);

// For a timed call with kMustJump, whose return address lies at `frame`. Only a call that stays has
// a duration, and the outermost few cost little stack.
bool may_stay(const void* frame);

// Its frame is then gone, and the stack cannot confirm it as the caller.
bool may_have_jumped_to(Cell& current, const abi::Descriptor& callee);

}  // namespace callcap::runtime
