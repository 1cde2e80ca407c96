// Everything that differs between the LLVM versions that the plugin builds with.
#pragma once

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>

#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

#if LLVM_VERSION_MAJOR >= 17
#include <llvm/TargetParser/Triple.h>
#else
#include <llvm/ADT/Triple.h>
#endif

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IntrinsicInst.h>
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

inline void give_unwind_table(llvm::Function& function) {
  if (function.hasUWTable()) return;
#if LLVM_VERSION_MAJOR >= 15
  function.setUWTableKind(llvm::UWTableKind::Default);
#else
  function.setHasUWTable();
#endif
}

// Without the instructions that held debug information until LLVM 19.
inline const llvm::Instruction* next_after(const llvm::Instruction& instruction) {
  const llvm::Instruction* next = instruction.getNextNode();
  while (next != nullptr && next->isDebugOrPseudoInst()) next = next->getNextNode();
  return next;
}

inline llvm::PointerType* pointer_to(llvm::Type* type) {
#if LLVM_VERSION_MAJOR >= 15
  return llvm::PointerType::getUnqual(type->getContext());
#else
  return type->getPointerTo();
#endif
}

inline llvm::PointerType* byte_pointer(llvm::LLVMContext& context) {
  return pointer_to(llvm::Type::getInt8Ty(context));
}

// They would pad it, and move it away from its like.
inline void keep_from_sanitizers([[maybe_unused]] llvm::GlobalVariable& global) {
#if LLVM_VERSION_MAJOR >= 15
  llvm::GlobalValue::SanitizerMetadata exemptions;
  exemptions.NoAddress = exemptions.NoHWAddress = true;
  global.setSanitizerMetadata(exemptions);
#endif
}

// 1 if the target cannot say.
inline unsigned size_of(const llvm::Instruction& instruction,
                        const llvm::TargetTransformInfo& costs) {
  const llvm::InstructionCost cost =
      costs.getInstructionCost(&instruction, llvm::TargetTransformInfo::TCK_CodeSize);
  if (!cost.isValid()) return 1;
#if LLVM_VERSION_MAJOR >= 21
  return cost.getValue();
#else
  return *cost.getValue();  // NOLINT(bugprone-unchecked-optional-access)
#endif
}

inline bool starts_with(llvm::StringRef text, llvm::StringRef prefix) {
  return text.consume_front(prefix);
}

// The source variables that debug information ties to a value.
inline std::vector<const llvm::DILocalVariable*> variables_of(llvm::Value* value) {
  std::vector<const llvm::DILocalVariable*> variables;
#if LLVM_VERSION_MAJOR >= 19
  llvm::SmallVector<llvm::DbgVariableRecord*> records;
#endif
#if LLVM_VERSION_MAJOR >= 22
  llvm::findDbgUsers(value, records);
#else
  llvm::SmallVector<llvm::DbgVariableIntrinsic*> intrinsics;
#if LLVM_VERSION_MAJOR >= 19
  llvm::findDbgUsers(intrinsics, value, &records);
#else
  llvm::findDbgUsers(intrinsics, value);
#endif
  for (const auto* intrinsic : intrinsics) variables.push_back(intrinsic->getVariable());
#endif
#if LLVM_VERSION_MAJOR >= 19
  for (const auto* record : records) variables.push_back(record->getVariable());
#endif
  return variables;
}

// An `asm goto` with one label, which is the operand after `inputs`. `constraints` lists outputs
// and inputs, each followed by a comma.
inline llvm::CallBrInst* create_asm_goto(llvm::IRBuilder<>& builder, llvm::Type* result,
                                         const std::string& text, const std::string& constraints,
                                         const std::string& clobbers,
                                         llvm::ArrayRef<llvm::Value*> operands,
                                         llvm::BasicBlock* next, llvm::BasicBlock* label) {
  std::vector<llvm::Value*> inputs = operands.vec();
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
