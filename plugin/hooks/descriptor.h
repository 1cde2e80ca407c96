#pragma once

#include <llvm/IR/Function.h>
#include <llvm/IR/GlobalVariable.h>

#include <cstdint>
#include <string>
#include <vector>

namespace callcap::plugin {

struct Descriptor {
  uint64_t id;
  llvm::GlobalVariable* global;  // An abi::Descriptor and its parts.
};

// `cursor_offset` may be null, and the strings empty.
Descriptor emit_descriptor(llvm::Function& function, const std::string& signature,
                           const std::vector<std::string>& external_calls,
                           const std::string& line_table, llvm::Constant* cursor_offset);
Descriptor emit_type_descriptor(llvm::Function& user, const std::string& type_name);

}  // namespace callcap::plugin
