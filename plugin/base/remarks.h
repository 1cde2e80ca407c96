// What -Rpass=callcap prints.
#pragma once

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Function.h>

#include "plugin/base/names.h"

namespace callcap::plugin {

inline void remark(const llvm::Function& function, const char* decision, const char* reason) {
  llvm::LLVMContext& context = function.getContext();
  if (!context.getDiagHandlerPtr()->isPassedOptRemarkEnabled("callcap")) return;
  context.diagnose(llvm::OptimizationRemark("callcap", decision, &function)
                   << decision << " " << qualified_name(function) << ": " << reason);
}

}  // namespace callcap::plugin
