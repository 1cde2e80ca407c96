#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Function.h>

namespace callcap::plugin {

// Rewrites the function so that every exception that leaves it passes a `resume` instruction, where
// the exit hook goes. The catcher may have no hooks, and could not put the path right.
void route_exceptions_through_resume(llvm::Function& function);

// Blocks from which every way leads out of the function by an exception. They are most of C++'s
// calls, but seldom run, so the hooks leave out of them what they can.
class ExceptionalBlocks {
 public:
  explicit ExceptionalBlocks(const llvm::Function& function);

  [[nodiscard]] bool contains(const llvm::BasicBlock& block) const {
    return blocks_.contains(&block);
  }

  // From such a block on, nothing is called but to free memory. So the path does not matter there.
  [[nodiscard]] bool only_releases(const llvm::BasicBlock& block) const {
    return releasing_.contains(&block);
  }

 private:
  llvm::SmallPtrSet<const llvm::BasicBlock*, 16> blocks_;
  llvm::SmallPtrSet<const llvm::BasicBlock*, 16> releasing_;
};

}  // namespace callcap::plugin
