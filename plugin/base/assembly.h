// Puts inline assembly into a function.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

#include <string>

namespace callcap::plugin {

inline llvm::IntegerType* word_type(llvm::IRBuilder<>& builder) {
  return builder.getIntPtrTy(builder.GetInsertBlock()->getModule()->getDataLayout());
}

// The type of so many results.
inline llvm::Type* words(llvm::IRBuilder<>& builder, unsigned count) {
  if (count <= 1) return count == 0 ? builder.getVoidTy() : word_type(builder);
  return llvm::StructType::get(builder.getContext(),
                               std::vector<llvm::Type*>(count, word_type(builder)));
}

struct Assembly {
  std::string text;
  std::string constraints;
  unsigned results = 0;
  bool aligns_stack = false;
};

inline llvm::CallInst* create_assembly(llvm::IRBuilder<>& builder, const Assembly& assembly,
                                       llvm::ArrayRef<llvm::Value*> inputs = {}) {
  std::vector<llvm::Type*> types;
  types.reserve(inputs.size());
  for (const llvm::Value* input : inputs) types.push_back(input->getType());
  auto* type = llvm::FunctionType::get(words(builder, assembly.results), types, false);
  llvm::CallInst* call = builder.CreateCall(
      type,
      llvm::InlineAsm::get(type, assembly.text, assembly.constraints, true, assembly.aligns_stack),
      inputs);
  call->setDoesNotThrow();
  return call;
}

// Where indirect calls are checked, a function's address is otherwise that of a table of jumps.
inline llvm::Constant* start_of(llvm::Function& function) {
  if (!function.hasMetadata(llvm::LLVMContext::MD_type)) return &function;
  return llvm::NoCFIValue::get(&function);
}

// From so many bytes into the function's code, in 32 bits.
inline llvm::Constant* distance_to(llvm::Constant* target, llvm::Function& function,
                                   unsigned offset) {
  using llvm::ConstantExpr;
  llvm::Type* word = function.getParent()->getDataLayout().getIntPtrType(function.getContext());
  llvm::Constant* from_start = ConstantExpr::getSub(
      ConstantExpr::getPtrToInt(target, word), ConstantExpr::getPtrToInt(start_of(function), word));
  return ConstantExpr::getTruncOrBitCast(
      ConstantExpr::getSub(from_start, llvm::ConstantInt::get(word, offset)),
      llvm::Type::getInt32Ty(function.getContext()));
}

inline llvm::AllocaInst* reserve_in_frame(llvm::IRBuilder<>& builder, unsigned words) {
  return llvm::IRBuilder<>(&builder.GetInsertBlock()->getParent()->getEntryBlock().front())
      .CreateAlloca(word_type(builder), builder.getInt32(words), "callcap.start");
}

}  // namespace callcap::plugin
