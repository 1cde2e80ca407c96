#include "plugin/hooks/external_calls.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "abi/hooks.h"
#include "plugin/base/instructions.h"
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

}  // namespace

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

}  // namespace callcap::plugin
