// For --callcap-standby: leaves a function as it is, and gives it a second body for the hooks.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Module.h>

#include "plugin/hooks/callees.h"
#include "plugin/target/target.h"

namespace callcap::plugin {

class TwoBodies {
 public:
  // Before any function has its hooks.
  TwoBodies(llvm::Module& module, const Target& target, const Callees& callees);

  // The body that is to get the hooks: a copy, or the function itself if it must keep one body.
  llvm::Function& body_for_hooks(llvm::Function& function);
  // Once the copy has them.
  void connect(llvm::Function& function, llvm::GlobalVariable& descriptor);
  // Once all have them.
  void finish();

 private:
  llvm::Constant* flag();

  llvm::Module& module_;
  const Target& target_;
  llvm::DenseMap<const llvm::Function*, const char*> reasons_for_one_body_;
  llvm::MapVector<llvm::Function*, llvm::Function*> copies_;
  llvm::DenseSet<const llvm::Function*> called_directly_;
};

}  // namespace callcap::plugin
