#include "plugin/thread_pointer.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "format/hook_abi.h"
#include "plugin/instructions.h"
#include "plugin/llvm_compat.h"
#include "plugin/select.h"

namespace callcap::plugin {
namespace {

// In instructions. Held for longer, the register is worth more than the load.
constexpr unsigned kLongestHold = 64;

// Just after the runtime's constructor in a static link, and before the program's own.
constexpr int kRegistrationPriority = 100;

struct Held {
  llvm::Value* thread = nullptr;
  unsigned age = 0;
};

// A loop's header has a predecessor that is not in `at_end` yet, so nothing is held around a loop.
Held held_on_every_way_into(llvm::BasicBlock& block,
                            const llvm::DenseMap<llvm::BasicBlock*, Held>& at_end) {
  Held common;
  for (llvm::BasicBlock* predecessor : llvm::predecessors(&block)) {
    const Held held = at_end.lookup(predecessor);
    if (held.thread == nullptr || (common.thread != nullptr && held.thread != common.thread))
      return {};
    common = {.thread = held.thread, .age = std::max(common.age, held.age)};
  }
  return common;
}

}  // namespace

ThreadPointer::ThreadPointer(llvm::Module& module, bool is_for_program)
    : module_(module),
      word_(llvm::IntegerType::get(module.getContext(),
                                   llvm::Triple(module.getTargetTriple()).isArch64Bit() ? 64 : 32)),
      is_for_program_(is_for_program) {}

// The linker turns it into a constant in a program, and still accepts it in a shared library.
std::string ThreadPointer::code_for_offset() const {
  const std::string symbol = is_for_program_ ? abi::kProgramThreadSymbol : abi::kThreadSymbol;
  return word_->getBitWidth() == 64 ? "movq " + symbol + "@gottpoff(%rip), $0"
                                    : "movl " + symbol + "@indntpoff, $0";
}

llvm::Instruction* ThreadPointer::assemble(llvm::IRBuilder<>& builder,
                                           const std::string& text) const {
  llvm::CallInst* call = builder.CreateCall(
      llvm::InlineAsm::get(llvm::FunctionType::get(word_, false), text, "=r", true));
  call->setDoesNotThrow();
  return call;
}

llvm::Value* ThreadPointer::load(llvm::IRBuilder<>& builder) {
  is_used_ = true;
  llvm::Instruction* thread = nullptr;
  if (word_->getBitWidth() == 64) {
    thread = assemble(builder, code_for_offset() + "\nmovq %fs:($0), $0");
  } else if (is_for_program_) {
    thread = assemble(builder, code_for_offset() + "\nmovl %gs:($0), $0");
  } else {
    // Only the compiler knows where an i386 library's GOT is.
    auto* variable =
        llvm::cast<llvm::GlobalVariable>(module_.getOrInsertGlobal(abi::kThreadSymbol, word_));
    variable->setThreadLocalMode(llvm::GlobalValue::InitialExecTLSModel);
    // With this attribute the compiler may reuse the thread pointer from before a fiber switch.
    builder.GetInsertBlock()->getParent()->removeFnAttr("indirect-tls-seg-refs");
    thread = hide_from_sanitizers(builder.CreateLoad(word_, variable, true));
  }
  loads_.insert(thread);
  return thread;
}

llvm::Value* ThreadPointer::load_thunk_table(llvm::IRBuilder<>& builder) const {
  return is_for_program_ ? assemble(builder, code_for_offset() + "\nmovl %gs:4($0), $0")
                         : builder.CreatePtrToInt(
                               module_.getOrInsertGlobal(abi::kThunkTableSymbol, word_), word_);
}

bool ThreadPointer::may_change_thread(const llvm::Instruction& instruction) const {
  return !harmless_.contains(&instruction) && may_run_other_code(instruction);
}

void ThreadPointer::drop_repeated_loads(llvm::Function& function, const llvm::Value* known) {
  llvm::DenseMap<llvm::BasicBlock*, Held> at_end;
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    Held held = held_on_every_way_into(*block, at_end);
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(*block)) {
      if (loads_.contains(&instruction) && held.thread != nullptr) {
        instruction.replaceAllUsesWith(held.thread);
        instruction.eraseFromParent();
      } else if (loads_.contains(&instruction) || &instruction == known) {
        held = {.thread = &instruction};
      } else if (!instruction.isDebugOrPseudoInst() &&
                 (may_change_thread(instruction) || ++held.age > kLongestHold)) {
        held = {};
      }
    }
    at_end[block] = held;
  }
  loads_.clear();
  harmless_.clear();
}

// Every object has the definition, and the linker keeps one. Until the runtime has been told of
// the copy, it leads to the thunks.
void ThreadPointer::finish_module() {
  if (!is_for_program_ || !is_used_ || module_.getNamedValue(abi::kProgramThreadSymbol) != nullptr)
    return;
  llvm::LLVMContext& context = module_.getContext();
  std::vector<llvm::Constant*> fields{module_.getOrInsertGlobal(abi::kDormantThreadSymbol, word_)};
  if (word_->getBitWidth() == 32)
    fields.push_back(module_.getOrInsertGlobal(abi::kThunkTableSymbol, word_));
  llvm::Constant* initial = llvm::ConstantStruct::getAnon(fields);
  auto* copy = new llvm::GlobalVariable(
      module_, initial->getType(), false, llvm::GlobalValue::WeakODRLinkage, initial,
      abi::kProgramThreadSymbol, nullptr, llvm::GlobalValue::InitialExecTLSModel);
  llvm::Function* constructor = llvm::Function::Create(
      llvm::FunctionType::get(llvm::Type::getVoidTy(context), false),
      llvm::GlobalValue::WeakODRLinkage, copy->getName() + "_register", module_);
  for (llvm::GlobalObject* part : std::initializer_list<llvm::GlobalObject*>{copy, constructor}) {
    part->setVisibility(llvm::GlobalValue::HiddenVisibility);
    part->setComdat(module_.getOrInsertComdat(abi::kProgramThreadSymbol));
  }
  constructor->addFnAttr(kSkipAttribute, "it is callcap's own");
  constructor->setDoesNotThrow();

  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(context, "", constructor));
  builder.CreateCall(
      module_.getOrInsertFunction(abi::kRegisterCopySymbol, builder.getVoidTy(), word_, word_),
      {assemble(builder, code_for_offset()), builder.CreatePtrToInt(constructor, word_)});
  builder.CreateRetVoid();
  llvm::appendToGlobalCtors(module_, constructor, kRegistrationPriority, copy);
  llvm::appendToUsed(module_, {copy});  // Only assembly names it.
}

}  // namespace callcap::plugin
