#include "plugin/hooks/cursor.h"

#include <llvm/ADT/PostOrderIterator.h>

#include "common/abi/hooks.h"
#include "plugin/base/assembly.h"
#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"

namespace callcap::plugin {
namespace {

// In instructions. Held for longer, the register is worth more than the load.
constexpr unsigned kLongestHold = 64;

struct Held {
  llvm::Value* cursor = nullptr;
  unsigned age = 0;
};

// A loop's header has a predecessor that is not in `at_end` yet, so nothing is held around a loop.
Held held_on_every_way_into(llvm::BasicBlock& block,
                            const llvm::DenseMap<llvm::BasicBlock*, Held>& at_end) {
  Held common;
  for (llvm::BasicBlock* predecessor : llvm::predecessors(&block)) {
    const Held held = at_end.lookup(predecessor);
    if (held.cursor == nullptr || (common.cursor != nullptr && held.cursor != common.cursor))
      return {};
    common = {.cursor = held.cursor, .age = std::max(common.age, held.age)};
  }
  return common;
}

// Leaves the builder at the end of a block with no way out, and returns the rest.
llvm::BasicBlock* cut_block(llvm::IRBuilder<>& builder) {
  llvm::BasicBlock* before = builder.GetInsertBlock();
  llvm::BasicBlock* rest = before->splitBasicBlock(builder.GetInsertPoint(), "callcap.rest");
  before->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(before);
  return rest;
}

llvm::Constant* offset_variable_in(llvm::Module& module) {
  if (!is_for_library(module)) return nullptr;
  if (llvm::GlobalVariable* known = module.getNamedGlobal(abi::kCursorOffsetSymbol)) return known;
  llvm::Type* word = module.getDataLayout().getIntPtrType(module.getContext());
  auto* variable =
      new llvm::GlobalVariable(module, word, false, llvm::GlobalValue::LinkOnceAnyLinkage,
                               llvm::Constant::getNullValue(word), abi::kCursorOffsetSymbol);
  variable->setVisibility(llvm::GlobalValue::HiddenVisibility);
  variable->setComdat(module.getOrInsertComdat(abi::kCursorOffsetSymbol));
  compat::keep_from_sanitizers(*variable);
  return variable;
}

}  // namespace

bool is_for_library(const llvm::Module& module) {
  return module.getPICLevel() != llvm::PICLevel::NotPIC &&
         module.getPIELevel() == llvm::PIELevel::Default;
}

CursorLoads::CursorLoads(llvm::Module& module, const Target& target)
    : target_(target), offset_variable_(offset_variable_in(module)) {}

llvm::Instruction* CursorLoads::load_offset(llvm::IRBuilder<>& builder) const {
  if (offset_variable_ == nullptr) return nullptr;
  return hide_from_sanitizers(builder.CreateLoad(word_type(builder), offset_variable_, true));
}

llvm::Value* CursorLoads::load_or_branch(llvm::IRBuilder<>& builder, llvm::BasicBlock* otherwise) {
  llvm::Value* offset = load_offset(builder);
  if (offset != nullptr) {
    llvm::BasicBlock* block = builder.GetInsertBlock();
    auto* known = llvm::BasicBlock::Create(builder.getContext(), "callcap.known",
                                           block->getParent(), block->getNextNode());
    builder.CreateCondBr(builder.CreateIsNull(offset), otherwise, known, seldom(builder));
    builder.SetInsertPoint(known);
  }
  return target_.load_cursor(builder, offset);
}

llvm::Value* CursorLoads::load(llvm::IRBuilder<>& builder) {
  llvm::Instruction* offset = load_offset(builder);
  llvm::Instruction* cursor = target_.load_cursor(builder, offset);
  loads_[cursor] = offset;
  return cursor;
}

llvm::Value* CursorLoads::current_cell(llvm::IRBuilder<>& builder, llvm::Value* fallback) {
  llvm::BasicBlock* before = builder.GetInsertBlock();
  llvm::BasicBlock* rest = cut_block(builder);
  llvm::Value* current = target_.load_word(builder, load_or_branch(builder, rest));
  llvm::BasicBlock* loaded = builder.CreateBr(rest)->getParent();
  builder.SetInsertPoint(&rest->front());
  llvm::PHINode* cell = builder.CreatePHI(word_type(builder), 2);
  cell->addIncoming(current, loaded);
  if (loaded != before) cell->addIncoming(fallback, before);
  return cell;
}

void CursorLoads::set_current_cell(llvm::IRBuilder<>& builder, llvm::Value* cell) {
  llvm::BasicBlock* rest = cut_block(builder);
  target_.store_word(builder, load_or_branch(builder, rest), cell);
  builder.CreateBr(rest);
}

llvm::Value* CursorLoads::test_flag(llvm::IRBuilder<>& builder, llvm::Value* cell, uint8_t flag) {
  llvm::Instruction* is_set = target_.test_flag(builder, cell, flag);
  note_harmless(llvm::cast<llvm::Instruction>(is_set->getOperand(0)));
  return is_set;
}

bool CursorLoads::may_change_thread(const llvm::Instruction& instruction) const {
  return !harmless_.contains(&instruction) && may_run_other_code(instruction);
}

void CursorLoads::drop_repeated(llvm::Function& function, const llvm::Value* known) {
  llvm::DenseMap<llvm::BasicBlock*, Held> at_end;
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    Held held = held_on_every_way_into(*block, at_end);
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(*block)) {
      if (loads_.count(&instruction) != 0 && held.cursor != nullptr) {
        instruction.replaceAllUsesWith(held.cursor);
        llvm::Instruction* offset = loads_[&instruction];
        instruction.eraseFromParent();
        if (offset != nullptr) offset->eraseFromParent();
      } else if (loads_.count(&instruction) != 0 || &instruction == known) {
        held = {.cursor = &instruction};
      } else if (!instruction.isDebugOrPseudoInst() &&
                 (may_change_thread(instruction) || ++held.age > kLongestHold)) {
        held = {};
      }
    }
    at_end[block] = held;
  }
}

}  // namespace callcap::plugin
