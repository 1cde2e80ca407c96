// What Flang and rustc do otherwise than Clang.
#pragma once

#include <llvm/IR/Module.h>

namespace callcap::plugin {

// Before any function is chosen.
void adapt_to_language(llvm::Module& module);

// It is the compiler's own, and only passes control on to the program's code.
bool is_plumbing(const llvm::Function& function);

}  // namespace callcap::plugin
