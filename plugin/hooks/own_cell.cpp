#include "plugin/hooks/own_cell.h"

#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "plugin/base/assembly.h"
#include "plugin/base/instructions.h"

namespace callcap::plugin {

void OwnCell::create(llvm::IRBuilder<>& builder, llvm::Value* cell, bool moves_path) {
  cell_ = position_ = reserve_in_frame(builder, 1);
  hide_from_sanitizers(builder.CreateStore(cell, cell_));
  if (!moves_path) return;
  position_ = reserve_in_frame(builder, 1);
  hide_from_sanitizers(builder.CreateStore(cell, position_));
}

llvm::Value* OwnCell::load(llvm::IRBuilder<>& builder) const {
  return hide_from_sanitizers(builder.CreateLoad(word_type(builder), cell_));
}

void OwnCell::store(llvm::IRBuilder<>& builder, llvm::Value* cell) {
  hide_from_sanitizers(builder.CreateStore(cell, cell_));
  ++changes_;
}

llvm::Value* OwnCell::position(llvm::IRBuilder<>& builder) const {
  return hide_from_sanitizers(builder.CreateLoad(word_type(builder), position_));
}

void OwnCell::set_position(llvm::IRBuilder<>& builder, llvm::Value* cell) {
  hide_from_sanitizers(builder.CreateStore(cell, position_));
  ++changes_;
}

// Unoptimised code would keep each new value in a place of its own, and thousands of them take the
// compiler minutes.
void OwnCell::move_to_registers() {
  constexpr unsigned kMostChanges = 64;
  llvm::Function& function = *cell_->getFunction();
  std::vector<llvm::AllocaInst*> places{cell_};
  if (has_own_position()) places.push_back(position_);
  if (changes_ <= (function.hasOptNone() ? 0 : kMostChanges)) {
    llvm::DominatorTree dominators(function);
    llvm::PromoteMemToReg(places, dominators);
    return;
  }
  // So that it stays there under LTO too.
  for (llvm::AllocaInst* place : places) {
    for (llvm::User* user : place->users()) {
      if (auto* load = llvm::dyn_cast<llvm::LoadInst>(user)) load->setVolatile(true);
    }
  }
}

bool OwnCell::is_used_by(const llvm::Instruction& instruction) const {
  return llvm::is_contained(instruction.operands(), cell_);
}

}  // namespace callcap::plugin
