// Decides, before any optimisation, which functions get hooks and which are kept from inlining.
#pragma once

#include <llvm/IR/PassManager.h>

#include "plugin/options/options.h"

namespace callcap::plugin {

// On a function that must get no hooks, or has them already. Its value is the reason.
inline constexpr const char* kSkipAttribute = "callcap-skip";

// On a function that would otherwise be inlined wherever it is used.
inline constexpr const char* kKeptAttribute = "callcap-kept";

// On a function that its source keeps from being inlined, as CALLCAP_KEEP and -O0 do.
inline constexpr const char* kKeptBySourceAttribute = "callcap-kept-by-source";

// Whether it has a body that is to get hooks, and has none yet.
bool wants_hooks(const llvm::Function& function);

Options find_options(const llvm::Module& module);

struct SelectPass : llvm::PassInfoMixin<SelectPass> {
  static llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& analyses);
  static bool isRequired() { return true; }
};

// Lets a kept function be inlined after all if it has turned out tiny. Runs before its callers are
// optimised.
struct ReleasePass : llvm::PassInfoMixin<ReleasePass> {
  static llvm::PreservedAnalyses run(llvm::Function& function,
                                     llvm::FunctionAnalysisManager& analyses);
};

}  // namespace callcap::plugin
