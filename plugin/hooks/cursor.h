// How one function's hooks find the calling thread's cursor.
#pragma once

#include <llvm/ADT/SmallPtrSet.h>

#include "plugin/target/target.h"

namespace callcap::plugin {

// Whether it may go into a shared library, as far as its compile flags tell.
bool is_for_library(const llvm::Module& module);

class CursorLoads {
 public:
  CursorLoads(llvm::Module& module, const Target& target);

  [[nodiscard]] const Target& target() const { return target_; }

  // See abi::kCursorOffsetSymbol. Null in code for a program.
  [[nodiscard]] llvm::Constant* offset_variable() const { return offset_variable_; }

  // For the entry. Goes to `otherwise` if the cursor's offset is not known yet.
  llvm::Value* load_or_branch(llvm::IRBuilder<>& builder, llvm::BasicBlock* otherwise);

  // After any call, a fork or a fiber switch may have changed it.
  llvm::Value* load(llvm::IRBuilder<>& builder);

  // What is current. Where the cursor's offset is unknown, `fallback` has to do.
  llvm::Value* current_cell(llvm::IRBuilder<>& builder, llvm::Value* fallback);
  void set_current_cell(llvm::IRBuilder<>& builder, llvm::Value* cell);

  // As Target's, but it keeps the cursor's register.
  llvm::Value* test_flag(llvm::IRBuilder<>& builder, llvm::Value* cell, uint8_t flag);

  // Says that this inline assembly is no such call.
  void note_harmless(llvm::Instruction* assembly) { harmless_.insert(assembly); }

  [[nodiscard]] bool may_change_thread(const llvm::Instruction& instruction) const;

  // Drops each load of the function that closely follows another one, or `known`.
  void drop_repeated(llvm::Function& function, const llvm::Value* known);

 private:
  llvm::Instruction* load_offset(llvm::IRBuilder<>& builder) const;

  const Target& target_;
  llvm::Constant* offset_variable_;
  llvm::DenseMap<const llvm::Instruction*, llvm::Instruction*>
      loads_;  // With their offsets' loads.
  llvm::SmallPtrSet<const llvm::Instruction*, 16> harmless_;
};

}  // namespace callcap::plugin
