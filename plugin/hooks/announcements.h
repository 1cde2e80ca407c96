// Tells the runtime of calls that it could not see for itself: those that end a program without its
// exit handlers, install a seccomp filter, start a thread, limit memory or change the user.
#pragma once

#include <llvm/IR/InstrTypes.h>

#include "plugin/target/target.h"

namespace callcap::plugin {

// Does nothing for any other call.
void announce_to_runtime(llvm::CallBase& call, const Target& target);
bool is_announced(const llvm::CallBase& call, const Target& target);

}  // namespace callcap::plugin
