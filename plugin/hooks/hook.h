// Puts the hooks into each function, after all inlining.
#pragma once

#include <llvm/IR/PassManager.h>

namespace callcap::plugin {

struct HookPass : llvm::PassInfoMixin<HookPass> {
  explicit HookPass(std::string level) : level_(std::move(level)) {}

  llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& analyses) const;
  static bool isRequired() { return true; }

 private:
  std::string level_;  // Such as "-O2".
};

}  // namespace callcap::plugin
