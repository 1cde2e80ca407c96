#include "plugin/hooks/unwinding.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/hooks/tail_calls.h"

namespace callcap::plugin {
namespace {

bool may_throw_past_frame(const llvm::CallInst& call) {
  return !call.doesNotThrow() && !is_jump(call) && !call.isInlineAsm() &&
         !llvm::isa<llvm::IntrinsicInst>(call);
}

// The module's own if it has one, so that functions can still be inlined at link time. Otherwise
// libgcc's, which runs clean-ups for any language and needs no C++ library.
llvm::Constant* choose_personality(llvm::Module& module) {
  if (llvm::Function* cxx = module.getFunction("__gxx_personality_v0")) return cxx;
  auto* type = llvm::FunctionType::get(llvm::Type::getInt32Ty(module.getContext()), true);
  return llvm::cast<llvm::Constant>(
      module.getOrInsertFunction("__gcc_personality_v0", type).getCallee());
}

llvm::BasicBlock* create_cleanup(llvm::Function& function) {
  if (!function.hasPersonalityFn()) {
    function.setPersonalityFn(choose_personality(*function.getParent()));
  }
  llvm::IRBuilder<> builder(
      llvm::BasicBlock::Create(function.getContext(), "callcap.unwind", &function));
  auto* exception =
      llvm::StructType::get(compat::byte_pointer(function.getContext()), builder.getInt32Ty());
  llvm::LandingPadInst* pad = builder.CreateLandingPad(exception, 0);
  pad->setCleanup(true);
  builder.CreateResume(pad);
  return builder.GetInsertBlock();
}

bool throws(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr
             ? calls_any(*call, {"__cxa_throw", "__cxa_rethrow", "__clang_call_terminate"}) ||
                   (call->hasFnAttr(llvm::Attribute::Cold) &&
                    llvm::isa<llvm::UnreachableInst>(call->getParent()->getTerminator()))
             : llvm::isa<llvm::ResumeInst>(instruction);
}

}  // namespace

llvm::SmallPtrSet<const llvm::BasicBlock*, 16> exceptional_blocks(const llvm::Function& function) {
  llvm::SmallPtrSet<const llvm::BasicBlock*, 16> blocks;
  const auto is_known = [&](const llvm::BasicBlock* block) { return blocks.contains(block); };
  for (const llvm::BasicBlock* block : llvm::post_order(&function)) {
    if (llvm::any_of(*block, throws) ||
        (!llvm::succ_empty(block) && llvm::all_of(llvm::successors(block), is_known)))
      blocks.insert(block);
  }
  return blocks;
}

void route_exceptions_through_resume(llvm::Function& function) {
  if (function.doesNotThrow()) return;
  std::vector<llvm::CallInst*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    // The unwinder would skip a pad that only catches other types.
    if (auto* pad = llvm::dyn_cast<llvm::LandingPadInst>(&instruction)) pad->setCleanup(true);
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call != nullptr && may_throw_past_frame(*call)) calls.push_back(call);
  }
  if (calls.empty()) return;
  llvm::BasicBlock* cleanup = create_cleanup(function);
  // Backwards, so that splitting a long block moves each instruction once.
  for (llvm::CallInst* call : llvm::reverse(calls)) {
    llvm::changeToInvokeAndSplitBasicBlock(call, cleanup);
  }
}

}  // namespace callcap::plugin
