#pragma once

#include <llvm/IR/Function.h>
#include <llvm/IR/GlobalVariable.h>

#include <cstdint>
#include <string>
#include <vector>

#include "common/abi/hooks.h"

namespace callcap::plugin {

struct Descriptor {
  uint64_t id;
  llvm::GlobalVariable* global;  // An abi::Descriptor and its parts.
};

// What a descriptor holds besides the function's identity. Each may be empty.
struct DescriptorParts {
  std::string signature;
  llvm::Constant* cursor_offset;
  std::string line_table;
  abi::CallFacts call_facts;
  std::vector<std::string> external_calls;
};

// The name by which the runtime knows it.
std::string descriptor_symbol(const llvm::Function& function);

Descriptor emit_descriptor(llvm::Function& function, const DescriptorParts& parts);
Descriptor emit_type_descriptor(llvm::Function& user, const std::string& type_name);

}  // namespace callcap::plugin
