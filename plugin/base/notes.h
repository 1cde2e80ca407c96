#pragma once

#include <llvm/IR/Module.h>

#include <string>

#include "common/abi/notes.h"

namespace callcap::plugin {

// The linker keeps one of the notes that are alike. `description` is padded with NUL.
void emit_note(llvm::Module& module, abi::NoteType type, std::string description = "");

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace callcap::plugin
