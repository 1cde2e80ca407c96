#include "plugin/choose/select.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <fstream>

#include "plugin/base/command_line.h"
#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/base/names.h"
#include "plugin/base/remarks.h"
#include "plugin/choose/languages.h"
#include "plugin/choose/patterns.h"
#include "plugin/options/options.h"
#include "plugin/target/target.h"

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
// A profile for the optimiser describes the code after a first round of inlining, which must
// therefore go as it would without callcap. Such a function is kept from the second round on.
constexpr const char* kKeptLater = "callcap-kept-later";
constexpr unsigned kMostTinyInstructions = 100;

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

// Once it has been inlined, only the debug information says which function it was.
void note_symbol_in_debug_info(const Function& function) {
  llvm::DISubprogram* debug_info = function.getSubprogram();
  if (debug_info == nullptr || !debug_info->isDistinct() || !debug_info->getLinkageName().empty() ||
      debug_info->getName() == function.getName())
    return;
  debug_info->replaceLinkageName(
      llvm::MDString::get(function.getContext(), source_symbol(function)));
}

// -O2 inlines a function with one caller however big it is, which would erase a program's outline.
bool would_vanish_from_outline(const Function& function) {
  const bool is_inline = function.hasFnAttribute(Attribute::InlineHint) ||
                         function.hasLinkOnceLinkage() || function.hasAvailableExternallyLinkage();
  return !is_inline && !function.hasNUsesOrMore(2) && !is_template(function);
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

class Selector {
 public:
  explicit Selector(llvm::Module& module)
      : module_(module),
        target_(Target::of(module)),
        options_(find_options(module)),
        excluded_(abi::PatternUse::kExclude, options_.excluded),
        excluded_files_(abi::PatternUse::kExcludeFile, options_.excluded_files),
        kept_(abi::PatternUse::kKeep, options_.keep_globs),
        // With a bare -fpass-plugin there are no requests, and their absence means nothing.
        requests_are_on_(llvm::any_of(module, [](const Function& function) {
          return function.hasFnAttribute(kOptionsAttribute) ||
                 function.hasFnAttribute(kEntryRequest);
        })) {}

  void decide(Function& function) {
    if (options_.lines) note_symbol_in_debug_info(function);
    if (function.hasFnAttribute(Attribute::NoInline)) function.addFnAttr(kKeptBySourceAttribute);
    if (is_virtual_thunk(function) || (function.getName() == "main" && is_plumbing(function)))
      keep_target_of_thunk(function);
    const bool is_asked_for = kept_.match(function) || options_.keep == "all";
    if (const char* reason = reason_to_skip(function)) {
      skip(function, reason);
    } else if (!function.hasFnAttribute(Attribute::AlwaysInline) &&
               !function.hasFnAttribute(Attribute::NoInline) &&
               !runs_static_constructors(function)) {
      is_asked_for ? keep(function, "--callcap-keep asks for it") : apply_keep_rule(function);
    }
    if (options_.parameters && function.hasLocalLinkage() &&
        function.hasFnAttribute(Attribute::NoInline))
      with_fixed_signature_.push_back(&function);
  }

  void finish() {
    // Otherwise the optimiser would drop parameters that are constant or unused.
    llvm::appendToCompilerUsed(module_, with_fixed_signature_);
    for (const Patterns* patterns : {&excluded_, &excluded_files_, &kept_})
      patterns->emit_notes(module_);
  }

 private:
  // Null if there is none.
  const char* reason_to_skip(const Function& function) {
    const bool is_excluded = excluded_.match(function);
    const bool is_in_excluded_file = excluded_files_.match(function);
    if (function.hasFnAttribute(Attribute::Naked)) return "it is naked";
    if (const char* reason = target_ != nullptr ? target_->reason_to_skip(function) : nullptr)
      return reason;
    if (is_virtual_thunk(function)) return "it only forwards a virtual call";
    if (is_plumbing(function)) return "it only passes control on to the program's code";
    if (requests_are_on_ && !function.hasFnAttribute(kEntryRequest) &&
        !runs_static_constructors(function))
      return "no_instrument_function";
    if (is_excluded) return "its name is excluded";
    return is_in_excluded_file ? "its file is excluded" : nullptr;
  }

  static void keep(Function& function, const char* reason) {
    remark(function, "kept", reason);
    has_optimization_profile() ? function.addFnAttr(kKeptLater)
                               : function.addFnAttr(Attribute::NoInline);
    if (function.hasLocalLinkage() && function.hasOneUse() && !function.hasAddressTaken())
      function.addFnAttr(kKeptAttribute);
  }

  void apply_keep_rule(Function& function) const {
    if (options_.keep != "auto" || !would_vanish_from_outline(function)) return;
    const bool loops = has_loop(function);
    if (!loops && llvm::none_of(llvm::instructions(function), calls_function)) return;
    keep(function, "it has a loop or a call, and at most one use in its file");
    if (!loops && !options_.parameters && !runs_once(function)) function.addFnAttr(kKeptOnTrial);
  }

  llvm::Module& module_;
  std::unique_ptr<Target> target_;
  Options options_;
  Patterns excluded_;
  Patterns excluded_files_;
  Patterns kept_;
  bool requests_are_on_;
  std::vector<llvm::GlobalValue*> with_fixed_signature_;
};

}  // namespace

bool wants_hooks(const Function& function) {
  return !function.isDeclarationForLinker() && !function.hasFnAttribute(kSkipAttribute) &&
         !function.hasFnAttribute(Attribute::Naked);
}

Options find_options(const llvm::Module& module) {
  if (const char* path = std::getenv(kOptionsFileVariable)) {
    std::string text;
    std::getline(std::ifstream(path), text);
    return decode(text);
  }
  for (const Function& function : module) {
    const Attribute attribute = function.getFnAttribute(kOptionsAttribute);
    if (attribute.isValid()) return decode(attribute.getValueAsString().str());
  }
  return {};
}

llvm::PreservedAnalyses SelectPass::run(llvm::Module& module,
                                        llvm::ModuleAnalysisManager& /*analyses*/) {
  adapt_to_language(module);
  Selector selector(module);
  for (llvm::GlobalIFunc& ifunc : module.ifuncs()) {
    skip_resolver_and_callees(ifunc.getResolverFunction());
  }
  for (Function& function : module) {
    if (!function.isDeclaration() && !function.hasFnAttribute(kSkipAttribute))
      selector.decide(function);
    withdraw_request(function);
  }
  selector.finish();
  return llvm::PreservedAnalyses::none();
}

llvm::PreservedAnalyses ReleasePass::run(Function& function,
                                         llvm::FunctionAnalysisManager& /*analyses*/) {
  if (function.hasFnAttribute(kKeptLater)) {
    function.removeFnAttr(kKeptLater);
    function.addFnAttr(Attribute::NoInline);
  }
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
