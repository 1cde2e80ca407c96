// A function's own cell, which the runtime may replace while the function runs.
#pragma once

#include "plugin/hooks/cursor.h"

namespace callcap::plugin {

class OwnCell {
 public:
  // At the start of the function's body. One that `moves_path` has a position apart from its cell.
  void create(llvm::IRBuilder<>& builder, llvm::Value* cell, bool moves_path);

  llvm::Value* load(llvm::IRBuilder<>& builder) const;
  void store(llvm::IRBuilder<>& builder, llvm::Value* cell);

  // What is current while the function's own code runs: its cell, or a scope that it has begun.
  llvm::Value* position(llvm::IRBuilder<>& builder) const;
  void set_position(llvm::IRBuilder<>& builder, llvm::Value* cell);
  [[nodiscard]] bool has_own_position() const { return position_ != cell_; }

  // Until then it lies in the frame, and such instructions are there only for that.
  void move_to_registers();
  [[nodiscard]] bool is_used_by(const llvm::Instruction& instruction) const;

 private:
  llvm::AllocaInst* cell_ = nullptr;
  llvm::AllocaInst* position_ = nullptr;
  unsigned changes_ = 0;
};

// What each part of the hooks needs in order to add its code to a function.
struct HookTools {
  const Target& target;
  const Hooked& function;
  CursorLoads& cursor;
  OwnCell& cell;
};

}  // namespace callcap::plugin
