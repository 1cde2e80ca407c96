// Tells the runtime which type a `new` is for. Clang says so when it emits debug information.
#pragma once

#include <llvm/IR/InstrTypes.h>

#include "plugin/target/target.h"

namespace callcap::plugin {

bool names_allocated_type(const llvm::CallBase& call);

// Before the call, if the function's cell says that the runtime wants to know.
void announce_allocated_type(llvm::CallBase& call, const Target& target, llvm::Value* cell);

}  // namespace callcap::plugin
