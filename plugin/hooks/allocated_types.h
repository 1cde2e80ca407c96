// Tells the runtime which type a `new` is for. Clang says so when it emits debug information.
#pragma once

#include <llvm/IR/InstrTypes.h>

namespace callcap::plugin {

bool names_allocated_type(const llvm::CallBase& call);

// Points a thread-local word at the type for as long as the call lasts.
void announce_allocated_type(llvm::CallBase& call, llvm::Instruction& after_call);

}  // namespace callcap::plugin
