#include "plugin/hooks/thread_pointer.h"

#include <llvm/ADT/PostOrderIterator.h>

#include "plugin/base/instructions.h"

namespace callcap::plugin {
namespace {

// In instructions. Held for longer, the register is worth more than the load.
constexpr unsigned kLongestHold = 64;

struct Held {
  llvm::Value* thread = nullptr;
  unsigned age = 0;
};

// A loop's header has a predecessor that is not in `at_end` yet, so nothing is held around a loop.
Held held_on_every_way_into(llvm::BasicBlock& block,
                            const llvm::DenseMap<llvm::BasicBlock*, Held>& at_end) {
  Held common;
  for (llvm::BasicBlock* predecessor : llvm::predecessors(&block)) {
    const Held held = at_end.lookup(predecessor);
    if (held.thread == nullptr || (common.thread != nullptr && held.thread != common.thread))
      return {};
    common = {.thread = held.thread, .age = std::max(common.age, held.age)};
  }
  return common;
}

}  // namespace

llvm::Value* ThreadPointer::load(llvm::IRBuilder<>& builder) {
  llvm::Instruction* thread = target_.load_thread(builder);
  loads_.insert(thread);
  return thread;
}

bool ThreadPointer::may_change_thread(const llvm::Instruction& instruction) const {
  return !harmless_.contains(&instruction) && may_run_other_code(instruction);
}

void ThreadPointer::drop_repeated_loads(llvm::Function& function, const llvm::Value* known) {
  llvm::DenseMap<llvm::BasicBlock*, Held> at_end;
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    Held held = held_on_every_way_into(*block, at_end);
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(*block)) {
      if (loads_.contains(&instruction) && held.thread != nullptr) {
        instruction.replaceAllUsesWith(held.thread);
        instruction.eraseFromParent();
      } else if (loads_.contains(&instruction) || &instruction == known) {
        held = {.thread = &instruction};
      } else if (!instruction.isDebugOrPseudoInst() &&
                 (may_change_thread(instruction) || ++held.age > kLongestHold)) {
        held = {};
      }
    }
    at_end[block] = held;
  }
}

}  // namespace callcap::plugin
