#include "plugin/lines/work.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <optional>

#include "common/abi/line_table.h"
#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/choose/select.h"

namespace callcap::plugin {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;

// Subtract, compare, branch, find the table, load, add and jump.
constexpr unsigned kJumpThroughTable = 7;
constexpr unsigned kFewestCasesForTable = 4;

unsigned work_of_bytes(uint64_t bytes) {
  return std::min<uint64_t>(bytes / abi::kBytesPerInstruction, UINT32_MAX >> 8U);
}

// x86 takes one operand of arithmetic from memory.
bool is_folded_into_user(const llvm::LoadInst& load) {
  if (!load.hasOneUse() || !load.isSimple()) return false;
  const auto* user = llvm::cast<Instruction>(load.user_back());
  if (user->getParent() != load.getParent() || user->isShift() ||
      !llvm::isa<llvm::BinaryOperator, llvm::CmpInst>(user))
    return false;
  const llvm::Value* other = user->getOperand(user->getOperand(0) == &load ? 1 : 0);
  if (llvm::isa<llvm::Constant>(other)) return llvm::isa<llvm::ICmpInst>(user);
  return !llvm::isa<llvm::LoadInst>(other) || user->getOperand(1) == &load;
}

// Whether a call may come between the value and one of its uses.
bool outlives_call(const llvm::Value& value, const Instruction* first) {
  const BasicBlock* home = first->getParent();
  size_t uses_left = 0;
  for (const llvm::User* user : value.users()) {
    if (llvm::cast<Instruction>(user)->getParent() != home) return true;
    ++uses_left;
  }
  constexpr unsigned kLongestSearch = 64;
  for (unsigned step = 0; first != nullptr && step < kLongestSearch; ++step) {
    uses_left -= llvm::count(first->operand_values(), &value);
    if (uses_left == 0) return false;
    if (may_run_other_code(*first)) return true;
    first = compat::next_after(*first);
  }
  return false;
}

// Without callcap it would have been inlined. Its work is estimated as if it still were, so that
// extracting a function costs nothing.
bool is_kept(const llvm::Function* function) {
  return function != nullptr && function->hasFnAttribute(kKeptAttribute) && function->hasOneUse() &&
         llvm::isa<llvm::CallBase>(function->user_back());
}

// A variable that is in memory only because a kept function gets its address.
bool would_be_in_register(const llvm::Value* address) {
  if (const auto* argument = llvm::dyn_cast_or_null<llvm::Argument>(address);
      argument != nullptr && is_kept(argument->getParent())) {
    const auto* call = llvm::cast<llvm::CallBase>(argument->getParent()->user_back());
    address = argument->getArgNo() < call->arg_size() ? call->getArgOperand(argument->getArgNo())
                                                      : nullptr;
  }
  const auto* variable = llvm::dyn_cast_or_null<llvm::AllocaInst>(address);
  if (variable == nullptr || variable->getAllocatedType()->isAggregateType()) return false;
  bool is_passed = false;
  for (const llvm::User* user : variable->users()) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
    if (call != nullptr && is_kept(call->getCalledFunction())) {
      is_passed = true;
    } else if (llvm::getLoadStorePointerOperand(user) != variable &&
               !llvm::cast<Instruction>(user)->isLifetimeStartOrEnd()) {
      return false;
    }
  }
  return is_passed;
}

// By a constant, x86 multiplies by the inverse and shifts; a remainder multiplies back and
// subtracts.
std::optional<unsigned> work_of_division(const Instruction& instruction) {
  if (!instruction.isIntDivRem() || instruction.getType()->isVectorTy()) return std::nullopt;
  const unsigned opcode = instruction.getOpcode();
  const unsigned for_sign = opcode == Instruction::SDiv || opcode == Instruction::SRem ? 3 : 0;
  const unsigned for_remainder = opcode == Instruction::SRem || opcode == Instruction::URem ? 2 : 0;
  return llvm::isa<llvm::Constant>(instruction.getOperand(1)) ? 3 + for_sign + for_remainder : 3;
}

bool is_needed_after(const llvm::Value* value, const Instruction& instruction) {
  constexpr unsigned kMostSearched = 16;
  if (llvm::isa<llvm::Constant>(value) || value->hasNUsesOrMore(kMostSearched)) return true;
  return llvm::any_of(value->users(), [&](const llvm::User* user) {
    const auto* other = llvm::cast<Instruction>(user);
    if (other->getParent() == instruction.getParent())
      return llvm::isa<llvm::PHINode>(other) || instruction.comesBefore(other);
    const auto* origin = llvm::dyn_cast<Instruction>(value);
    return origin != nullptr && origin->getParent() == instruction.getParent();
  });
}

// x86 arithmetic overwrites an operand, so one that is needed later is copied first. An addition
// can use `lea` instead, and a shift wants its count in one particular register.
unsigned moves_for(const Instruction& instruction) {
  if (!llvm::isa<llvm::BinaryOperator>(instruction)) return 0;
  const llvm::Value* right = instruction.getOperand(1);
  if (instruction.getOpcode() == Instruction::Add && !instruction.getType()->isVectorTy()) return 0;
  const bool copies = is_needed_after(instruction.getOperand(0), instruction) &&
                      (!instruction.isCommutative() || is_needed_after(right, instruction));
  return (copies ? 1 : 0) + (instruction.isShift() && !llvm::isa<llvm::Constant>(right) ? 1 : 0);
}

// A call in the tail becomes a jump.
bool needs_frame(const Instruction& instruction) {
  if (!may_run_other_code(instruction)) return false;
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call != nullptr && is_kept(call->getCalledFunction()) &&
      llvm::none_of(llvm::instructions(*call->getCalledFunction()), [](const Instruction& inner) {
        return llvm::isa<llvm::CallBase>(inner) &&
               !llvm::cast<llvm::CallBase>(inner).isInlineAsm() && may_run_other_code(inner);
      }))
    return false;
  if (call == nullptr || !call->isTailCall()) return true;
  const Instruction* next = compat::next_after(*call);
  if (const auto* jump = llvm::dyn_cast<llvm::BranchInst>(next);
      jump != nullptr && jump->isUnconditional())
    next = &*jump->getSuccessor(0)->getFirstNonPHIOrDbg();
  const auto* exit = llvm::dyn_cast<llvm::ReturnInst>(next);
  return exit == nullptr || (exit->getReturnValue() != nullptr && call->use_empty());
}

const BasicBlock* find_frame_block(const llvm::Function& function,
                                   const llvm::BlockFrequencyInfo& frequencies) {
  const BasicBlock* entry = &function.getEntryBlock();
  if (function.hasOptNone() || llvm::isa<llvm::AllocaInst>(entry->front())) return entry;
  const llvm::DominatorTree dominators(const_cast<llvm::Function&>(function));
  const BasicBlock* block = nullptr;
  for (const BasicBlock& one : function) {
    if (dominators.isReachableFromEntry(&one) && llvm::any_of(one, needs_frame))
      block = block != nullptr ? dominators.findNearestCommonDominator(block, &one) : &one;
  }
  // Not into a loop.
  const BasicBlock* chosen = block != nullptr ? block : entry;
  for (; block != nullptr && block != entry;
       block = dominators.getNode(block)->getIDom()->getBlock()) {
    const bool repeats = llvm::any_of(llvm::predecessors(block), [&](const BasicBlock* from) {
      return dominators.dominates(block, from);
    });
    if (repeats || frequencies.getBlockFreq(block) > frequencies.getBlockFreq(entry))
      chosen = dominators.getNode(block)->getIDom()->getBlock();
  }
  return chosen;
}

}  // namespace

WorkModel::WorkModel(const llvm::Function& function, const llvm::TargetTransformInfo& costs,
                     const llvm::BlockFrequencyInfo& frequencies)
    : function_(function),
      costs_(costs),
      frequencies_(frequencies),
      frame_block_(find_frame_block(function, frequencies)) {}

unsigned WorkModel::of(const Instruction& instruction) const {
  if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) return of_call(*call);
  if ((llvm::isa<llvm::ReturnInst>(instruction) && is_kept(&function_)) ||
      would_be_in_register(llvm::getLoadStorePointerOperand(&instruction)))
    return 0;
  if (const auto work = work_of_division(instruction)) return *work;
  if (instruction.isTerminator()) return of_terminator(instruction);
  if (llvm::isa<llvm::AllocaInst, llvm::PHINode, llvm::ExtractValueInst>(instruction)) return 0;
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  if (load != nullptr && !function_.hasOptNone() && is_folded_into_user(*load)) return 0;
  return compat::size_of(instruction, costs_) + moves_for(instruction);
}

unsigned WorkModel::of_call(const llvm::CallBase& call) const {
  if (const auto* transfer = llvm::dyn_cast<llvm::MemIntrinsic>(&call)) {
    const auto* length = llvm::dyn_cast<llvm::ConstantInt>(transfer->getLength());
    return length != nullptr ? 1 + work_of_bytes(length->getZExtValue()) : 4;
  }
  if (llvm::isa<llvm::IntrinsicInst>(call)) return compat::size_of(call, costs_);
  if (call.isInlineAsm()) return may_run_other_code(call) ? 1 : 0;
  if (is_kept(call.getCalledFunction())) return 0;
  unsigned work = 1 + call.arg_size();
  // A result that outlives the next call is moved out of that one's way.
  if (!call.use_empty() && (call.isTerminator() || outlives_call(call, call.getNextNode()))) ++work;
  for (unsigned index = 0; index < call.arg_size(); ++index) {
    if (llvm::Type* copied = call.getParamByValType(index))
      work += work_of_bytes(function_.getParent()->getDataLayout().getTypeAllocSize(copied));
  }
  return work;
}

// Only the likeliest way into a block needs no jump.
bool WorkModel::falls_through(const BasicBlock& from, const BasicBlock& to) const {
  constexpr unsigned kMostCompared = 16;
  return !to.hasNPredecessorsOrMore(kMostCompared) &&
         llvm::none_of(llvm::predecessors(&to), [&](const BasicBlock* other) {
           return other != &to &&
                  frequencies_.getBlockFreq(other) > frequencies_.getBlockFreq(&from);
         });
}

unsigned WorkModel::of_terminator(const Instruction& terminator) const {
  const BasicBlock& block = *terminator.getParent();
  if (const auto* choice = llvm::dyn_cast<llvm::SwitchInst>(&terminator)) {
    const unsigned cases = choice->getNumCases();
    return cases >= kFewestCasesForTable ? kJumpThroughTable : cases + 1;
  }
  if (llvm::isa<llvm::UnreachableInst>(terminator)) return 0;
  if (terminator.getNumSuccessors() != 1) return 1;
  // A value that is not computed here has to be moved to where the next block expects it.
  const BasicBlock& next = *terminator.getSuccessor(0);
  const unsigned moves = llvm::count_if(next.phis(), [&](const llvm::PHINode& phi) {
    return llvm::isa<llvm::Constant>(phi.getIncomingValueForBlock(&block)) &&
           !llvm::isa<llvm::UndefValue>(phi.getIncomingValueForBlock(&block));
  });
  return moves + (falls_through(block, next) && !function_.hasOptNone() ? 0 : 1);
}

unsigned WorkModel::of_frame() const {
  constexpr unsigned kFramePointer = 4;  // Push, move, subtract and leave.
  if (function_.hasOptNone()) return kFramePointer;
  if (is_kept(&function_)) return 0;
  const bool is_64_bits = function_.getParent()->getDataLayout().getPointerSize() == 8;
  const unsigned arguments_on_stack = is_64_bits ? 0 : function_.arg_size();
  if (llvm::none_of(llvm::instructions(function_), needs_frame)) return arguments_on_stack;

  // Each takes a register that must be pushed and popped, and an argument must be moved there.
  const unsigned registers = is_64_bits ? 6 : 4;
  const unsigned arguments = llvm::count_if(function_.args(), [&](const llvm::Argument& one) {
    return !one.use_empty() && outlives_call(one, &function_.front().front());
  });
  unsigned values = arguments;
  for (const Instruction& one : llvm::instructions(function_)) {
    if (values >= registers) break;
    if (!one.use_empty() && !one.isTerminator() &&
        !llvm::isa<llvm::AllocaInst, llvm::GetElementPtrInst, llvm::CmpInst>(one) &&
        outlives_call(one, one.getNextNode()))
      ++values;
  }
  constexpr unsigned kStackAdjustments = 2;
  return kStackAdjustments + 2 * std::min(values, registers) +
         std::max(std::min(arguments, registers), arguments_on_stack);
}

}  // namespace callcap::plugin
