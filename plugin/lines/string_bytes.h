// libstdc++ has compiled the members of std::string, so they have no counters of their own.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace callcap::plugin {

// Whether it calls such a member, and one that copies or moves text.
bool moves_text_of_string(const llvm::CallBase& call);

// Adds code that says how many bytes that was. The builder stands after the call.
llvm::Value* bytes_of_text_moved(llvm::CallBase& call, llvm::IRBuilder<>& builder);

}  // namespace callcap::plugin
