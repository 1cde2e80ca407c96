// How the hooks find the calling thread's record.
#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/IRBuilder.h>

namespace callcap::plugin {

class ThreadPointer {
 public:
  // Code for a program reads the program's own copy of the pointer, which the linker puts at a
  // constant offset. That saves every hook a load, and about a quarter of its cost.
  ThreadPointer(llvm::Module& module, bool is_for_program);

  [[nodiscard]] llvm::IntegerType* word_type() const { return word_; }

  // After any call, a fork or a fiber switch may have changed it.
  llvm::Value* load(llvm::IRBuilder<>& builder);

  // For i386. A program finds it beside its copy of the pointer, and so needs no GOT.
  llvm::Value* load_thunk_table(llvm::IRBuilder<>& builder) const;

  // Says that this inline assembly is no such call.
  void note_harmless(llvm::Instruction* assembly) { harmless_.insert(assembly); }

  // Drops each load of the function that closely follows another one, or `known`.
  void drop_repeated_loads(llvm::Function& function, const llvm::Value* known);

  // Defines the program's copy if this module reads it.
  void finish_module();

 private:
  [[nodiscard]] bool may_change_thread(const llvm::Instruction& instruction) const;
  [[nodiscard]] std::string code_for_offset() const;
  llvm::Instruction* assemble(llvm::IRBuilder<>& builder, const std::string& text) const;

  llvm::Module& module_;
  llvm::IntegerType* word_;
  bool is_for_program_;
  bool is_used_ = false;
  llvm::SmallPtrSet<const llvm::Instruction*, 16> loads_;
  llvm::SmallPtrSet<const llvm::Instruction*, 16> harmless_;
};

}  // namespace callcap::plugin
