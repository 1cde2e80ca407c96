// Does for a program what linking runtime/program/cursor_copy.cpp does, with no flag for the link.
#pragma once

#include <llvm/IR/Module.h>

namespace callcap::plugin {

// After the hooks are in. Only a module that was compiled for a program and defines `main` gets
// one.
void emit_cursor_copy(llvm::Module& module);

}  // namespace callcap::plugin
