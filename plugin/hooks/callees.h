// What a call may do to the path, as far as its own source file tells.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/InstrTypes.h>

#include "plugin/target/target.h"

namespace callcap::plugin {

class Callees {
 public:
  // Before any function has its hooks.
  Callees(llvm::Module& module, const Target& target);

  // It may return after other stacks have run, with no exit hook to put the path right.
  [[nodiscard]] bool may_switch_stacks(const llvm::CallBase& call) const;

  // Of one that may: it is assembly, or its callee's name suggests so.
  static bool is_likely_to_switch_stacks(const llvm::CallBase& call);

  // Its callee may end in a tail call, and so on for ever.
  [[nodiscard]] bool may_start_chain(const llvm::CallBase& call) const;

  // Null unless that is certain to be what runs, and to have hooks.
  [[nodiscard]] const llvm::Function* hooked_callee(const llvm::CallBase& call) const;

 private:
  [[nodiscard]] bool is_standard(const llvm::Function& function) const;

  const Target& target_;
  llvm::TargetLibraryInfoImpl library_;
  llvm::DenseSet<const llvm::Function*> hooked_;
  llvm::DenseSet<const llvm::Function*> switching_;
  llvm::DenseSet<const llvm::Function*> chaining_;
};

}  // namespace callcap::plugin
