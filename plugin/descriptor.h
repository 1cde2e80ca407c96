#pragma once

#include <llvm/IR/Function.h>
#include <llvm/IR/GlobalVariable.h>

#include <cstdint>

namespace callcap::plugin {

struct Descriptor {
  uint64_t id;
  llvm::GlobalVariable* global;  // An abi::Descriptor and its strings.
};

Descriptor emit_descriptor(llvm::Function& function);

}  // namespace callcap::plugin
