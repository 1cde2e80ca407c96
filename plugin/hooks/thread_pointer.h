// How one function's hooks find the calling thread's record.
#pragma once

#include <llvm/ADT/SmallPtrSet.h>

#include "plugin/target/target.h"

namespace callcap::plugin {

class ThreadPointer {
 public:
  explicit ThreadPointer(const Target& target) : target_(target) {}

  // After any call, a fork or a fiber switch may have changed it.
  llvm::Value* load(llvm::IRBuilder<>& builder);

  // Says that this inline assembly is no such call.
  void note_harmless(llvm::Instruction* assembly) { harmless_.insert(assembly); }

  // Drops each load of the function that closely follows another one, or `known`.
  void drop_repeated_loads(llvm::Function& function, const llvm::Value* known);

 private:
  [[nodiscard]] bool may_change_thread(const llvm::Instruction& instruction) const;

  const Target& target_;
  llvm::SmallPtrSet<const llvm::Instruction*, 16> loads_;
  llvm::SmallPtrSet<const llvm::Instruction*, 16> harmless_;
};

}  // namespace callcap::plugin
