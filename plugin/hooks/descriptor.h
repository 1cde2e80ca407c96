#pragma once

#include <llvm/IR/Function.h>
#include <llvm/IR/GlobalVariable.h>

#include <cstdint>

namespace callcap::plugin {

struct Descriptor {
  uint64_t id;
  llvm::GlobalVariable* global;  // An abi::Descriptor and its strings.
};

Descriptor emit_descriptor(llvm::Function& function, const std::string& signature,
                           const std::string& external_calls);
Descriptor emit_type_descriptor(llvm::Function& user, const std::string& type_name);

}  // namespace callcap::plugin
