// A call of a mem* or str* function is one instruction in IR, however much it does.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace callcap::plugin {

// Whether it is such a call, with a size that is known only when it runs.
bool handles_bytes(const llvm::CallBase& call);

// Adds code that says how many it has handled. The builder stands after the call.
llvm::Value* bytes_handled(llvm::CallBase& call, llvm::IRBuilder<>& builder);

// The same for the members of std::string that libstdc++ has compiled, and that copy or move its
// text. The builder stands before the call, since that may throw.
bool changes_string(const llvm::CallBase& call);
llvm::Value* bytes_to_change(llvm::CallBase& call, llvm::IRBuilder<>& builder);

}  // namespace callcap::plugin
