// A call of a mem* or str* function is one instruction in IR, however much it does.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace callcap::plugin {

// Whether it is such a call, with a size that is known only when it runs.
bool handles_bytes(const llvm::CallBase& call);

// Adds code that says how many it has handled. The builder stands after the call.
llvm::Value* bytes_handled(llvm::CallBase& call, llvm::IRBuilder<>& builder);

}  // namespace callcap::plugin
