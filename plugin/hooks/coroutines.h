// The compiler splits a coroutine into a first part, which callers call, and parts that go on after
// a suspension. All of them are one function to callcap.
#pragma once

#include <llvm/IR/PassManager.h>

#include <string>

namespace callcap::plugin {

// Runs before the split.
struct CoroutinePass : llvm::PassInfoMixin<CoroutinePass> {
  static llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& analyses);
  static bool isRequired() { return true; }
};

// Runs before the hooks go in.
void finish_coroutines(llvm::Module& module, llvm::ModuleAnalysisManager& analyses);

// Such as ".resume". Empty for a first part, and for any other function.
std::string part_of_coroutine(const llvm::Function& function);
bool continues_coroutine(const llvm::Function& function);

}  // namespace callcap::plugin
