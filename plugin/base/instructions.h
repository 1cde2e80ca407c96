// Small questions about code that several parts of the plugin ask.
#pragma once

#include <llvm/ADT/STLExtras.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace callcap::plugin {

// Null for a call through a pointer.
inline llvm::Function* callee_of(const llvm::CallBase& call) {
  return llvm::dyn_cast<llvm::Function>(call.getCalledOperand()->stripPointerCastsAndAliases());
}

template <class Wanted>
std::vector<llvm::CallBase*> calls_in(llvm::Function& function, Wanted is_wanted) {
  std::vector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call != nullptr && is_wanted(*call)) calls.push_back(call);
  }
  return calls;
}

inline bool calls_any(const llvm::CallBase& call, std::initializer_list<llvm::StringRef> names) {
  const auto* callee = llvm::dyn_cast<llvm::Function>(call.getCalledOperand()->stripPointerCasts());
  return callee != nullptr && llvm::is_contained(names, callee->getName());
}

inline bool may_fork(const llvm::CallBase& call) {
  return calls_any(call, {"fork", "forkpty", "daemon", "_Fork", "syscall"});
}

inline bool may_fork(const llvm::Function& function) {
  return llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    return call != nullptr && may_fork(*call);
  });
}

inline bool calls_function(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr && !call->isInlineAsm() && !llvm::isa<llvm::IntrinsicInst>(call);
}

// Calls, copies that may become calls, and assembly that is more than a hint to the compiler.
inline bool may_run_other_code(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (call == nullptr) return false;
  if (const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand()))
    return !assembly->getAsmString().empty();
  if (const auto* transfer = llvm::dyn_cast<llvm::MemIntrinsic>(call))
    return !llvm::isa<llvm::Constant>(transfer->getLength());
  return !llvm::isa<llvm::IntrinsicInst>(call);
}

// The library function that it becomes, unless it is short.
inline const char* symbol_of(const llvm::MemIntrinsic& transfer) {
  if (llvm::isa<llvm::MemSetInst>(transfer)) return "memset";
  return llvm::isa<llvm::MemMoveInst>(transfer) ? "memmove" : "memcpy";
}

inline bool is_for_link_time_optimizer(const llvm::Module& module) {
  return module.getModuleFlag("EnableSplitLTOUnit") != nullptr;
}

inline bool has_loop(const llvm::Function& function) {
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
  llvm::FindFunctionBackedges(function, back_edges);
  return !back_edges.empty();
}

// It has no loop, and makes calls only on its way to an error from which it does not return.
inline bool is_straight_code(const llvm::Function& function) {
  return !has_loop(function) &&
         llvm::none_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
           return may_run_other_code(instruction) &&
                  !llvm::isa<llvm::UnreachableInst>(instruction.getParent()->getTerminator());
         });
}

inline llvm::Instruction* point_after(llvm::CallBase& call) {
  if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&call)) {
    return &*llvm::SplitEdge(invoke->getParent(), invoke->getNormalDest())->getFirstInsertionPt();
  }
  return call.getNextNode();
}

// Returns nothing, unless a `result` type is given.
inline llvm::CallInst* call_runtime(llvm::IRBuilder<>& builder, const char* symbol,
                                    llvm::ArrayRef<llvm::Value*> arguments,
                                    llvm::Type* result = nullptr) {
  std::vector<llvm::Type*> types;
  types.reserve(arguments.size());
  for (const llvm::Value* argument : arguments) types.push_back(argument->getType());
  const llvm::FunctionCallee callee = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      symbol,
      llvm::FunctionType::get(result != nullptr ? result : builder.getVoidTy(), types, false));
  llvm::CallInst* call = builder.CreateCall(callee, arguments);
  call->setDoesNotThrow();
  return call;
}

// Puts a call of the runtime, which never throws, in the place of one that returns nothing.
inline void replace_by_runtime(llvm::CallBase& call, const char* symbol,
                               llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::IRBuilder<> builder(&call);
  call_runtime(builder, symbol, arguments);
  if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&call)) {
    builder.CreateBr(invoke->getNormalDest());
    invoke->getUnwindDest()->removePredecessor(invoke->getParent());
  }
  call.eraseFromParent();
}

// For a branch whose first way is hardly ever taken.
inline llvm::MDNode* seldom(llvm::IRBuilder<>& builder) {
  return llvm::MDBuilder(builder.getContext()).createBranchWeights(1, 1U << 20U);
}

inline llvm::Instruction* hide_from_sanitizers(llvm::Instruction* access) {
  access->setMetadata("nosanitize", llvm::MDNode::get(access->getContext(), {}));
  return access;
}

}  // namespace callcap::plugin
