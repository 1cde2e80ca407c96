// Puts the hooks into each function, after all inlining.
#pragma once

#include <llvm/IR/PassManager.h>

namespace callcap::plugin {

struct HookPass : llvm::PassInfoMixin<HookPass> {
  static llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& analyses);
  static bool isRequired() { return true; }
};

}  // namespace callcap::plugin
