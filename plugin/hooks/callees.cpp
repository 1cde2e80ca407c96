#include "plugin/hooks/callees.h"

#include <llvm/Support/Regex.h>

#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/base/names.h"
#include "plugin/choose/select.h"
#include "plugin/hooks/tail_calls.h"

namespace callcap::plugin {
namespace {

using llvm::CallBase;
using llvm::Function;

// The linker may choose another body than a weak one.
bool has_known_body(const Function* function) {
  return function != nullptr && !function->isDeclarationForLinker() && !function->isInterposable();
}

bool is_runtime_support(const Function& function) {
  static const llvm::Regex kNames(
      "^(_Z[nd][wal]|__cxa_(begin_catch|end_catch|allocate_|free_|atexit)|__dynamic_cast|"
      "__errno_location|__(a|m|t|ub)san_|_ZSt[0-9]+_Rb_tree_|_ZNK?St7__cxx1112basic_string|_ZNK?"
      "Ss)");
  return kNames.match(function.getName()) || is_callcap_api(function.getName());
}

// Takes from the set each function none of whose calls `counts`, until no more can be taken.
template <class Counts>
void keep_those_with_a_call(llvm::DenseMap<const Function*, std::vector<CallBase*>> calls,
                            llvm::DenseSet<const Function*>& set, Counts counts) {
  llvm::DenseMap<const Function*, std::vector<const Function*>> callers;
  std::vector<const Function*> pending;
  for (const auto& [function, its_calls] : calls) {
    set.insert(function);
    pending.push_back(function);
    for (const CallBase* call : its_calls) callers[callee_of(*call)].push_back(function);
  }
  while (!pending.empty()) {
    const Function* function = pending.back();
    pending.pop_back();
    if (llvm::none_of(calls[function], [&](const CallBase* call) { return counts(*call); }) &&
        set.erase(function))
      llvm::append_range(pending, callers[function]);
  }
}

}  // namespace

Callees::Callees(llvm::Module& module, const Target& target)
    : target_(target), library_(llvm::Triple(module.getTargetTriple())) {
  llvm::DenseMap<const Function*, std::vector<CallBase*>> unchecked_calls;
  llvm::DenseMap<const Function*, std::vector<CallBase*>> last_calls;
  for (Function& function : module) {
    if (!has_known_body(&function)) continue;
    if (wants_hooks(function)) hooked_.insert(&function);
    // Under `musttail` the exit hook comes before the call.
    last_calls[&function] =
        calls_in(function, [](const CallBase& call) { return call.isMustTailCall(); });
    unchecked_calls[&function] =
        wants_hooks(function) ? last_calls[&function] : calls_in(function, may_run_other_code);
    for (const TailCall& one : find_tail_calls(function)) last_calls[&function].push_back(one.call);
  }
  keep_those_with_a_call(std::move(unchecked_calls), switching_,
                         [&](const CallBase& call) { return may_switch_stacks(call); });
  keep_those_with_a_call(std::move(last_calls), chaining_,
                         [&](const CallBase& call) { return may_start_chain(call); });
}

bool Callees::is_standard(const Function& function) const {
  llvm::LibFunc which{};
  return library_.getLibFunc(function, which);
}

bool Callees::may_switch_stacks(const CallBase& call) const {
  if (const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand()))
    return assembly->hasSideEffects() && target_.may_switch_stacks(assembly->getAsmString());
  if (!calls_function(call) || call.doesNotReturn() || call.onlyReadsMemory()) return false;
  const Function* callee = callee_of(call);
  if (callee == nullptr) return true;
  if (has_known_body(callee)) return switching_.contains(callee);
  // Libraries of fibers stand in for functions that wait, such as `read`.
  return !is_runtime_support(*callee) && !(is_standard(*callee) && call.willReturn());
}

bool Callees::is_likely_to_switch_stacks(const CallBase& call) {
  static const llvm::Regex kTelltale(
      "switch|swap_?co|yield|resume|fiber|coro|fcontext|boost7context", llvm::Regex::IgnoreCase);
  const Function* callee = callee_of(call);
  return call.isInlineAsm() || (callee != nullptr && kTelltale.match(callee->getName()));
}

bool Callees::may_start_chain(const CallBase& call) const {
  if (!calls_function(call) || call.doesNotReturn()) return false;
  const Function* callee = callee_of(call);
  if (callee == nullptr) return true;
  return has_known_body(callee) ? chaining_.contains(callee)
                                : !is_standard(*callee) && !is_runtime_support(*callee);
}

const Function* Callees::hooked_callee(const CallBase& call) const {
  const Function* callee = callee_of(call);
  return hooked_.contains(callee) ? callee : nullptr;
}

}  // namespace callcap::plugin
