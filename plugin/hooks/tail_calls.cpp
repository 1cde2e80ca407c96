#include "plugin/hooks/tail_calls.h"

#include <optional>

#include "plugin/base/instructions.h"

namespace callcap::plugin {
namespace {

using llvm::Instruction;

constexpr const char* kJumpAttribute = "callcap-jump";

// Null at the return, at a choice of ways, and where the way leads round in a circle.
Instruction* step_from(Instruction& instruction,
                       llvm::SmallPtrSetImpl<const llvm::BasicBlock*>& seen) {
  if (!instruction.isTerminator()) return instruction.getNextNode();
  llvm::BasicBlock* next = instruction.getParent()->getSingleSuccessor();
  const bool goes_on = llvm::isa<llvm::BranchInst>(instruction) && next != nullptr;
  return goes_on && seen.insert(next).second ? &next->front() : nullptr;
}

bool leaves_no_code(const Instruction& instruction) {
  const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return intrinsic != nullptr
             ? intrinsic->isAssumeLikeIntrinsic()
             : !instruction.mayHaveSideEffects() && !instruction.mayReadFromMemory();
}

std::optional<TailCall> as_tail_call(llvm::CallInst& call) {
  // The values that hold its result, each with the casts that made it.
  llvm::DenseMap<const llvm::Value*, std::vector<llvm::CastInst*>> results{{&call, {}}};
  if (const llvm::Value* returned = call.getReturnedArgOperand()) results[returned] = {};
  llvm::SmallPtrSet<const llvm::BasicBlock*, 4> seen{call.getParent()};
  const llvm::BasicBlock* previous = nullptr;
  for (Instruction* next = call.getNextNode(); next != nullptr; next = step_from(*next, seen)) {
    if (const auto* exit = llvm::dyn_cast<llvm::ReturnInst>(next)) {
      const llvm::Value* value = exit->getReturnValue();
      if (value == nullptr || llvm::isa<llvm::UndefValue>(value)) return TailCall{&call, {}};
      return results.count(value) != 0 ? std::optional(TailCall{&call, results[value]})
                                       : std::nullopt;
    }
    if (!leaves_no_code(*next)) break;
    auto* cast = llvm::dyn_cast<llvm::CastInst>(next);
    const auto* phi = llvm::dyn_cast<llvm::PHINode>(next);
    const llvm::Value* source = cast != nullptr  ? cast->getOperand(0)
                                : phi != nullptr ? phi->getIncomingValueForBlock(previous)
                                                 : nullptr;
    if (source != nullptr && results.count(source) != 0) {
      std::vector<llvm::CastInst*> casts = results[source];
      if (cast != nullptr) casts.push_back(cast);
      results[next] = std::move(casts);
    }
    if (next->isTerminator()) previous = next->getParent();
  }
  return std::nullopt;
}

}  // namespace

std::vector<TailCall> find_tail_calls(llvm::Function& function) {
  std::vector<TailCall> found;
  if (function.hasOptNone() || function.getFnAttribute("disable-tail-calls").getValueAsBool())
    return found;
  for (llvm::CallBase* one : calls_in(function, calls_function)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(one);
    if (call == nullptr || !call->isTailCall() || call->isMustTailCall()) continue;
    if (auto tail_call = as_tail_call(*call)) found.push_back(std::move(*tail_call));
  }
  return found;
}

std::vector<Instruction*> instructions_after(llvm::CallInst& call) {
  std::vector<Instruction*> all;
  llvm::SmallPtrSet<const llvm::BasicBlock*, 4> seen;
  for (Instruction* next = call.getNextNode(); next != nullptr; next = step_from(*next, seen))
    all.push_back(next);
  all.pop_back();
  return all;
}

llvm::ReturnInst* create_jump(llvm::IRBuilder<>& builder, const TailCall& original) {
  auto* jump = llvm::cast<llvm::CallInst>(builder.Insert(original.call->clone()));
  jump->addFnAttr(llvm::Attribute::get(builder.getContext(), kJumpAttribute));
  llvm::Value* result = jump;
  for (const llvm::CastInst* cast : original.casts)
    result = builder.CreateCast(cast->getOpcode(), result, cast->getType());
  llvm::Type* type = builder.getCurrentFunctionReturnType();
  if (type->isVoidTy()) return builder.CreateRetVoid();
  return builder.CreateRet(result->getType() == type ? result : llvm::UndefValue::get(type));
}

bool is_jump(const llvm::CallInst& call) {
  return call.isMustTailCall() || call.hasFnAttr(kJumpAttribute);
}

}  // namespace callcap::plugin
