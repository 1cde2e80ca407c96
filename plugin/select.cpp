#include "plugin/select.h"

#include <fnmatch.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <llvm/Transforms/Utils/ModuleUtils.h>
#include "plugin/descriptor.h"
#include "plugin/instructions.h"
#include "plugin/llvm_compat.h"
#include "plugin/names.h"
#include "plugin/options.h"
#include "plugin/remarks.h"

namespace callcap::plugin {
namespace {

using llvm::Attribute;
using llvm::Function;

// no_instrument_function leaves no trace in IR, except that Clang then omits this request for a
// hook of its own. `callcap flags` turns the request on for that purpose alone.
constexpr const char* kEntryRequest = "instrument-function-entry-inlined";
constexpr const char* kExitRequest = "instrument-function-exit-inlined";
constexpr const char* kOurRequest = "__cyg_profile_func_enter_bare";

// On a function that the rule keeps for its calls alone, which may yet be inlined into it.
constexpr const char* kKeptOnTrial = "callcap-kept-on-trial";
constexpr unsigned kMostTinyInstructions = 100;

constexpr const char* kKeptByRule = "it has a loop or a call, and at most one use in its file";

void skip(Function& function, const char* reason) {
  remark(function, "skipped", reason);
  function.addFnAttr(kSkipAttribute, reason);
}

bool has_prefix(const Function& function, std::initializer_list<const char*> prefixes) {
  return llvm::any_of(prefixes, [&](const char* prefix) {
    return compat::starts_with(function.getName(), prefix);
  });
}

// Clang requests no hook in these, yet the constructors inlined into them take time.
bool runs_static_constructors(const Function& function) {
  return has_prefix(function, {"_GLOBAL__", "__cxx_global_", "__tls_init"});
}

bool is_virtual_thunk(const Function& function) {
  return has_prefix(function, {"_ZTh", "_ZTv", "_ZTc"});
}

void withdraw_request(Function& function) {
  if (function.getFnAttribute(kEntryRequest).getValueAsString() != kOurRequest) return;
  if (function.hasFnAttribute(kExitRequest)) {
    // The user's own -finstrument-functions-after-inlining, which our flag overwrote.
    function.addFnAttr(kEntryRequest, "__cyg_profile_func_enter");
  } else {
    function.removeFnAttr(kEntryRequest);
  }
}

// A thunk gets no hooks, so its target must stay a call in order to be counted.
void keep_target_of_thunk(Function& thunk) {
  for (llvm::Instruction& instruction : llvm::instructions(thunk)) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call != nullptr && !llvm::isa<llvm::IntrinsicInst>(call) &&
        !call->hasFnAttr(Attribute::AlwaysInline)) {
      call->setIsNoInline();
    }
  }
}

// Resolvers run while the loader relocates, before there is any thread-local storage.
void skip_resolver_and_callees(Function* resolver) {
  std::vector<Function*> pending{resolver};
  llvm::SmallPtrSet<Function*, 8> seen;
  while (!pending.empty()) {
    Function* function = pending.back();
    pending.pop_back();
    if (function == nullptr || function->isDeclaration() || !seen.insert(function).second) continue;
    skip(*function, "runs in an ifunc resolver");
    for (llvm::Instruction& instruction : llvm::instructions(*function)) {
      if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
        pending.push_back(
            llvm::dyn_cast<Function>(call->getCalledOperand()->stripPointerCastsAndAliases()));
      }
    }
  }
}

bool contains_loop_or_call(const Function& function) {
  return has_loop(function) ||
         llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
           const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
           return call != nullptr && !call->isInlineAsm() && !llvm::isa<llvm::IntrinsicInst>(call);
         });
}

// -O2 inlines a function with one caller however big it is, which would erase a program's outline.
bool is_part_of_outline(const Function& function) {
  const bool is_inline = function.hasFnAttribute(Attribute::InlineHint) ||
                         function.hasLinkOnceLinkage() || function.hasAvailableExternallyLinkage();
  return !is_inline && !function.hasNUsesOrMore(2) && contains_loop_or_call(function) &&
         !is_template(function);
}

// Then its hooks cost nothing, however small it is.
bool runs_once(const Function& function) {
  const Function* callee = &function;
  for (unsigned depth = 0; depth < 16 && callee->getName() != "main"; ++depth) {
    auto* call =
        callee->hasOneUse() ? llvm::dyn_cast<llvm::CallBase>(callee->user_back()) : nullptr;
    if (call == nullptr) return false;
    auto* block = const_cast<llvm::BasicBlock*>(call->getParent());
    llvm::SmallVector<llvm::BasicBlock*> next(llvm::successors(block));
    if (!next.empty() && llvm::isPotentiallyReachableFromMany(next, block, nullptr)) return false;
    callee = call->getFunction();
  }
  return callee->getName() == "main";
}

bool matches_any(const std::vector<std::string>& globs, const Function& function) {
  if (globs.empty()) return false;
  const std::string name = qualified_name(function);
  return llvm::any_of(globs, [&](const std::string& glob) {
    return glob == name || fnmatch(glob.c_str(), name.c_str(), 0) == 0;
  });
}

bool is_in_any(const std::vector<std::string>& globs, const Function& function) {
  if (globs.empty()) return false;
  const std::string path = source_file(function);
  return llvm::any_of(globs, [&](llvm::StringRef glob) {
    glob.consume_front("./");
    return fnmatch(glob.str().c_str(), path.c_str(), 0) == 0 ||
           fnmatch(("*/" + glob).str().c_str(), path.c_str(), 0) == 0;
  });
}

// Both return null if there is no reason.
const char* reason_to_skip(const Function& function, const Options& options, bool requests_are_on) {
  if (function.hasFnAttribute(Attribute::Naked)) return "it is naked";
  if (is_virtual_thunk(function)) return "it only forwards a virtual call";
  if (requests_are_on && !function.hasFnAttribute(kEntryRequest) &&
      !runs_static_constructors(function))
    return "no_instrument_function";
  if (matches_any(options.excluded, function)) return "its name is excluded";
  return is_in_any(options.excluded_files, function) ? "its file is excluded" : nullptr;
}

const char* reason_to_keep(const Function& function, const Options& options) {
  if (function.hasFnAttribute(Attribute::AlwaysInline) ||
      function.hasFnAttribute(Attribute::NoInline) || runs_static_constructors(function))
    return nullptr;
  if (options.keep == "all" || matches_any(options.keep_globs, function))
    return "--callcap-keep asks for it";
  const bool by_rule = options.keep == "auto" && is_part_of_outline(function);
  return by_rule ? kKeptByRule : nullptr;
}

}  // namespace

Options find_options(const llvm::Module& module) {
  for (const Function& function : module) {
    const Attribute attribute = function.getFnAttribute(kOptionsAttribute);
    if (attribute.isValid()) return decode(attribute.getValueAsString().str());
  }
  return {};
}

llvm::PreservedAnalyses SelectPass::run(llvm::Module& module,
                                        llvm::ModuleAnalysisManager& /*analyses*/) {
  const Options options = find_options(module);
  // With a bare -fpass-plugin there are no requests, and their absence means nothing.
  const bool requests_are_on = llvm::any_of(module, [](const Function& function) {
    return function.hasFnAttribute(kOptionsAttribute) || function.hasFnAttribute(kEntryRequest);
  });
  for (llvm::GlobalIFunc& ifunc : module.ifuncs()) {
    skip_resolver_and_callees(ifunc.getResolverFunction());
  }
  std::vector<llvm::GlobalValue*> with_fixed_signature;
  for (Function& function : module) {
    if (function.isDeclaration() || function.hasFnAttribute(kSkipAttribute)) {
      withdraw_request(function);
      continue;
    }
    if (is_virtual_thunk(function)) keep_target_of_thunk(function);
    if (const char* reason = reason_to_skip(function, options, requests_are_on)) {
      skip(function, reason);
    } else if (const char* reason = reason_to_keep(function, options)) {
      remark(function, "kept", reason);
      function.addFnAttr(Attribute::NoInline);
      if (function.hasLocalLinkage() && function.hasOneUse() && !function.hasAddressTaken())
        function.addFnAttr(kKeptAttribute);
      if (reason == kKeptByRule && !options.parameters && !has_loop(function) &&
          !runs_once(function))
        function.addFnAttr(kKeptOnTrial);
    }
    withdraw_request(function);
    if (options.parameters && function.hasLocalLinkage() &&
        function.hasFnAttribute(Attribute::NoInline))
      with_fixed_signature.push_back(&function);
  }
  // Otherwise the optimiser would drop parameters that are constant or unused.
  llvm::appendToCompilerUsed(module, with_fixed_signature);
  return llvm::PreservedAnalyses::none();
}

llvm::PreservedAnalyses ReleasePass::run(Function& function,
                                         llvm::FunctionAnalysisManager& /*analyses*/) {
  const auto returns = [](const llvm::BasicBlock& block) {
    return llvm::isa<llvm::ReturnInst>(block.getTerminator());
  };
  if (function.hasFnAttribute(kKeptOnTrial) && is_straight_code(function) &&
      function.getInstructionCount() <= kMostTinyInstructions && llvm::any_of(function, returns)) {
    remark(function, "released", "with its callees inlined it is tiny, and has no loop or call");
    function.removeFnAttr(kKeptOnTrial);
    function.removeFnAttr(Attribute::NoInline);
  }
  return llvm::PreservedAnalyses::all();
}

}  // namespace callcap::plugin
