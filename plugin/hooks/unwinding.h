#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Function.h>

namespace callcap::plugin {

// Rewrites the function so that every exception that leaves it passes a `resume` instruction, where
// the exit hook goes. The catcher may have no hooks, and could not put the path right.
void route_exceptions_through_resume(llvm::Function& function);

// The blocks from which every way leads out of the function by an exception.
llvm::SmallPtrSet<const llvm::BasicBlock*, 16> exceptional_blocks(const llvm::Function& function);

}  // namespace callcap::plugin
