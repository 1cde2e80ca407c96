#include "plugin/hooks/external_calls.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "common/abi/hooks.h"
#include "plugin/base/assembly.h"
#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/base/names.h"
#include "plugin/hooks/unwinding.h"

namespace callcap::plugin {
namespace {

constexpr const char* kLeftOutAttribute = "callcap-exceptional";

// Empty unless the call is external, and may take long enough to be worth two stores.
llvm::StringRef external_symbol(const llvm::CallBase& call) {
  if (is_exceptional(call)) return "";
  if (const auto* transfer = llvm::dyn_cast<llvm::MemIntrinsic>(&call)) {
    return llvm::isa<llvm::Constant>(transfer->getLength()) ? "" : symbol_of(*transfer);
  }
  const llvm::Function* callee = call.getCalledFunction();
  const bool is_plain_call = !call.isMustTailCall() && !call.doesNotReturn() &&
                             !call.hasFnAttr(llvm::Attribute::ReturnsTwice);
  if (callee == nullptr || !callee->isDeclarationForLinker() || callee->isIntrinsic() ||
      !is_plain_call || call.doesNotAccessMemory())
    return "";
  return is_callcap_api(callee->getName()) ? "" : callee->getName();
}

// In a forked child, such a function's cell is still in the parent's tree, and it may well go on
// for long.
bool is_likely_to_change_tree(const llvm::Function& function) {
  return source_symbol(function) == "main" || may_fork(function);
}

using Instructions = llvm::SmallPtrSet<const llvm::Instruction*, 16>;

// Whether every way from `next` reaches one of the `beginnings` within so many instructions.
bool leads_to(const Instructions& beginnings, const llvm::Instruction* next, const HookTools& tools,
              unsigned& left) {
  for (; left > 0; next = compat::next_after(*next)) {
    if (beginnings.contains(next) || llvm::isa<llvm::UnreachableInst>(next)) return true;
    if (tools.cursor.may_change_thread(*next)) return false;
    if (!llvm::isa<llvm::PHINode, llvm::GetElementPtrInst>(next) && !tools.cell.is_used_by(*next))
      --left;
    if (!next->isTerminator()) continue;
    return next->getNumSuccessors() != 0 &&
           llvm::all_of(llvm::successors(next), [&](const llvm::BasicBlock* block) {
             return leads_to(beginnings, &block->front(), tools, left);
           });
  }
  return false;
}

}  // namespace

llvm::Instruction* note_external_call(llvm::IRBuilder<>& builder, llvm::Value* cell,
                                      unsigned number, CursorLoads& cursor) {
  llvm::Instruction* assembly = cursor.target().store_byte(builder, cell, abi::kCellExternalCall,
                                                           static_cast<uint8_t>(number));
  cursor.note_harmless(assembly);
  return assembly;
}

bool is_exceptional(const llvm::CallBase& call) { return call.hasFnAttr(kLeftOutAttribute); }

ExternalCalls::ExternalCalls(llvm::Function& function, llvm::ArrayRef<llvm::CallBase*> last_calls) {
  for (const llvm::CallBase* call : last_calls) add(*call);
  count_of_last_ = symbols_.size();
  // They hold most of the calls in C++, and many in C, but seldom run.
  const auto left_out = exceptional_blocks(function);
  for (llvm::CallBase* call : calls_in(function, may_run_other_code)) {
    // On the call itself, which may yet be turned into an invoke in a block of its own.
    if (left_out.contains(call->getParent()))
      call->addFnAttr(llvm::Attribute::get(function.getContext(), kLeftOutAttribute));
    add(*call);
  }
}

void ExternalCalls::add(const llvm::CallBase& call) {
  const llvm::StringRef symbol = external_symbol(call);
  if (!symbol.empty() && symbols_.size() < abi::kMostExternalCalls &&
      !llvm::is_contained(symbols_, symbol))
    symbols_.push_back(symbol.str());
}

unsigned ExternalCalls::number_of(const llvm::CallBase& call) const {
  const auto found = llvm::find(symbols_, external_symbol(call));
  return found != symbols_.end() ? found - symbols_.begin() + 1 : 0;
}

void ExternalCalls::insert_notes(llvm::ArrayRef<llvm::CallBase*> calls,
                                 const HookTools& tools) const {
  if (symbols_.empty()) return;
  const bool may_change_tree = is_likely_to_change_tree(*calls.front()->getFunction());
  Instructions beginnings;
  std::vector<llvm::Instruction*> ends;
  for (llvm::CallBase* call : calls) {
    const unsigned number = number_of(*call);
    if (number == 0) continue;
    llvm::IRBuilder<> builder(call);
    llvm::Value* cell = tools.cell.load(builder);
    if (may_change_tree) cell = tools.cursor.current_cell(builder, cell);
    beginnings.insert(note_external_call(builder, cell, number, tools.cursor));
    builder.SetInsertPoint(point_after(*call));
    if (!may_change_tree) cell = tools.cell.load(builder);
    ends.push_back(note_external_call(builder, cell, 0, tools.cursor));
  }
  // The time up to a call that follows at once is not worth a store.
  llvm::erase_if(ends, [&](const llvm::Instruction* end) {
    unsigned left = 20;
    return !leads_to(beginnings, compat::next_after(*end), tools, left);
  });
  for (llvm::Instruction* needless : ends) needless->eraseFromParent();
}

}  // namespace callcap::plugin
