#pragma once

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Function.h>

#include <string>

namespace callcap::plugin {

// The symbol without what the optimiser appended to it, so that a clone counts as its original.
std::string source_symbol(const llvm::Function& function);

// Demangled and qualified, without parameter list or return type.
std::string qualified_name(const llvm::Function& function);

// Absolute. Empty for an inline function without debug information.
std::string source_file(const llvm::Function& function);

std::string path_of(const llvm::DIFile& file);

// What tells a function from others, and what reports say of it.
struct Identity {
  std::string symbol;
  std::string file;
  unsigned line = 0;       // 0 if unknown.
  bool is_shared = false;  // An inline function or a template, whose copies are one function.
  bool is_member = false;
};

Identity identity_of(const llvm::Function& function);

// Gives `heir`, and all that the compiler will make of it, that identity.
void pass_on_identity(const Identity& identity, llvm::Function& heir);

bool is_callcap_api(llvm::StringRef name);

bool is_template(const llvm::Function& function);

// Its own debug information, unless it is the wrapper by which std::function or std::thread calls
// the program's code and that was inlined into it. Null without any.
const llvm::DISubprogram* definition_of(const llvm::Function& function);

}  // namespace callcap::plugin
