#include "plugin/hooks/scopes.h"

#include "common/abi/hooks.h"
#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"

namespace callcap::plugin {
namespace {

using llvm::CallBase;

// The linker leaves it null, unless some file of the module defines it.
llvm::GlobalVariable* scope_ender(llvm::Module& module) {
  if (llvm::GlobalVariable* known = module.getNamedGlobal(abi::kScopeEnderSymbol)) return known;
  auto* ender = new llvm::GlobalVariable(module, llvm::Type::getInt8Ty(module.getContext()), true,
                                         llvm::GlobalValue::ExternalWeakLinkage, nullptr,
                                         abi::kScopeEnderSymbol);
  ender->setVisibility(llvm::GlobalValue::HiddenVisibility);
  compat::keep_from_sanitizers(*ender);
  return ender;
}

void define_scope_ender(llvm::Module& module) {
  llvm::GlobalVariable* ender = scope_ender(module);
  ender->setInitializer(llvm::Constant::getNullValue(ender->getValueType()));
  ender->setLinkage(llvm::GlobalValue::WeakAnyLinkage);
  ender->setDSOLocal(true);
}

}  // namespace

bool moves_path(const CallBase& call) {
  return calls_any(
      call, {"callcap_scope_begin", "callcap_scope_end", "_CAP_Start_Profiling",
             "_CAP_End_Profiling", abi::kBeginUnendedScopeSymbol, abi::kBeginCoroutineScopeSymbol,
             abi::kEndCoroutineScopeSymbol, abi::kContinueScopesSymbol});
}

void announce_split_scopes(llvm::Function& function) {
  std::vector<CallBase*> beginnings;
  std::vector<CallBase*> ends;
  for (CallBase* call : calls_in(function, moves_path)) {
    if (calls_any(*call, {"callcap_scope_begin"})) beginnings.push_back(call);
    if (calls_any(*call, {"callcap_scope_end"})) ends.push_back(call);
  }
  llvm::Module& module = *function.getParent();
  for (const CallBase* end : ends) {
    if (llvm::none_of(beginnings,
                      [&](const CallBase* one) { return llvm::isPotentiallyReachable(one, end); }))
      define_scope_ender(module);
  }
  for (CallBase* beginning : beginnings) {
    const auto follows = [&](const llvm::Instruction* later) {
      return llvm::isPotentiallyReachable(beginning, later);
    };
    const auto returns = [&](const llvm::BasicBlock& block) {
      return llvm::isa<llvm::ReturnInst>(block.getTerminator()) && follows(block.getTerminator());
    };
    if (llvm::none_of(ends, follows) && llvm::any_of(function, returns))
      replace_by_runtime(*beginning, abi::kBeginUnendedScopeSymbol,
                         {beginning->getArgOperand(0), scope_ender(module)});
  }
}

}  // namespace callcap::plugin
