// Calls by which a function itself moves the path: scopes and call-site pairs.
#pragma once

#include <llvm/IR/InstrTypes.h>

namespace callcap::plugin {

bool moves_path(const llvm::CallBase& call);

// Tells the runtime of scopes that one function begins and another ends, as the two callbacks of a
// listener do.
void announce_split_scopes(llvm::Function& function);

}  // namespace callcap::plugin
