// Everything that differs between the LLVM versions that the plugin builds with.
#pragma once

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/Passes/PassPlugin.h>

#if LLVM_VERSION_MAJOR >= 17
#include <llvm/TargetParser/Triple.h>
#else
#include <llvm/ADT/Triple.h>
#endif

#include <string>
#include <vector>

namespace callcap::plugin::compat {

inline void forget_memory_effects(llvm::Function& function) {
#if LLVM_VERSION_MAJOR >= 16
  function.removeFnAttr(llvm::Attribute::Memory);
#else
  using llvm::Attribute;
  for (const auto kind :
       {Attribute::ReadNone, Attribute::ReadOnly, Attribute::WriteOnly, Attribute::ArgMemOnly,
        Attribute::InaccessibleMemOnly, Attribute::InaccessibleMemOrArgMemOnly}) {
    function.removeFnAttr(kind);
  }
#endif
}

inline bool starts_with(llvm::StringRef text, llvm::StringRef prefix) {
  return text.consume_front(prefix);
}

// An `asm goto` with one label, which is the operand after `inputs`. `constraints` lists outputs
// and inputs, each followed by a comma.
inline llvm::CallBrInst* create_asm_goto(llvm::IRBuilder<>& builder, llvm::Type* result,
                                         const std::string& text, const std::string& constraints,
                                         const std::string& clobbers,
                                         std::vector<llvm::Value*> inputs, llvm::BasicBlock* next,
                                         llvm::BasicBlock* label) {
#if LLVM_VERSION_MAJOR >= 15
  const char* label_constraint = "!i,";
#else
  const char* label_constraint = "i,";
  inputs.push_back(llvm::BlockAddress::get(label));
#endif
  std::vector<llvm::Type*> types;
  types.reserve(inputs.size());
  for (const llvm::Value* input : inputs) types.push_back(input->getType());
  auto* type = llvm::FunctionType::get(result, types, false);
  auto* code = llvm::InlineAsm::get(type, text, constraints + label_constraint + clobbers, true);
  return builder.CreateCallBr(type, code, next, {label}, inputs);
}

}  // namespace callcap::plugin::compat
