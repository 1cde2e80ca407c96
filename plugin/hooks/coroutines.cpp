#include "plugin/hooks/coroutines.h"

#include <llvm/Analysis/CGSCCPassManager.h>
#include <llvm/Transforms/Coroutines/CoroCleanup.h>
#include <llvm/Transforms/Coroutines/CoroSplit.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "common/abi/hooks.h"
#include "common/abi/standby.h"
#include "plugin/base/assembly.h"
#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/base/names.h"
#include "plugin/choose/select.h"

namespace callcap::plugin {
namespace {

using llvm::CallBase;
using llvm::Function;

// The split copies it to each part. Its value is the name of the first.
constexpr const char* kCoroutineAttribute = "callcap-coroutine";
constexpr const char* kStandInSuffix = ".begun";

std::vector<CallBase*> calls_of(Function& function, const char* name) {
  return calls_in(function, [&](const CallBase& call) { return calls_any(call, {name}); });
}

// The first part is often inlined, which may save the coroutine's allocation. This empty function
// stays a call there, so that its hooks count the coroutine.
Function* create_stand_in(Function& coroutine) {
  auto* stand_in = Function::createWithDefaultAttr(
      llvm::FunctionType::get(llvm::Type::getVoidTy(coroutine.getContext()), false),
      llvm::GlobalValue::InternalLinkage, 0, coroutine.getName() + kStandInSuffix,
      coroutine.getParent());
  for (const char* name : {kCoroutineAttribute, "target-cpu", "target-features"}) {
    if (coroutine.hasFnAttribute(name)) stand_in->addFnAttr(coroutine.getFnAttribute(name));
  }
  pass_on_identity(identity_of(coroutine), *stand_in);
  for (const auto kind :
       {llvm::Attribute::NoInline, llvm::Attribute::NoUnwind, llvm::Attribute::WillReturn})
    stand_in->addFnAttr(kind);
  if (coroutine.hasOptNone()) stand_in->addFnAttr(llvm::Attribute::OptimizeNone);
  stand_in->setOnlyAccessesInaccessibleMemory();
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(coroutine.getContext(), "", stand_in));
  auto* nothing = stand_in->getFunctionType();
  builder.CreateCall(nothing, llvm::InlineAsm::get(nothing, "", "", true));
  builder.CreateRetVoid();
  return stand_in;
}

constexpr unsigned kDeepestHelper = 4;

// 1 if it begins a scope and ends none, 2 the other way round, and otherwise 0.
unsigned scope_calls_of(const CallBase& call, unsigned depth,
                        llvm::DenseMap<Function*, unsigned>& known) {
  if (calls_any(call, {"callcap_scope_begin"})) return 1;
  if (calls_any(call, {"callcap_scope_end"})) return 2;
  Function* callee = callee_of(call);
  if (callee == nullptr || callee->isDeclaration() || callee->isPresplitCoroutine() || depth == 0)
    return 0;
  if (const auto [entry, is_new] = known.try_emplace(callee, 0); !is_new) return entry->second;
  unsigned found = 0;
  for (const CallBase* inner : calls_in(*callee, calls_function))
    found |= scope_calls_of(*inner, depth - 1, known);
  return known[callee] = found == 3 ? 0 : found;
}

// Such as the constructor and the destructor of a guard, or the end of CALLCAP_SCOPE.
void inline_scope_helpers(Function& coroutine) {
  if (coroutine.getParent()->getFunction("callcap_scope_begin") == nullptr) return;
  for (unsigned round = 0; round < kDeepestHelper; ++round) {
    for (CallBase* call : calls_in(coroutine, calls_function)) {
      llvm::DenseMap<Function*, unsigned> known;
      Function* callee = callee_of(*call);
      if (callee == nullptr || callee->isDeclaration() ||
          callee->getFunctionType() != call->getFunctionType() ||
          scope_calls_of(*call, kDeepestHelper, known) == 0)
        continue;
      call->setCalledFunction(callee);  // In place of an alias.
      llvm::InlineFunctionInfo info;
      llvm::InlineFunction(*call, info);
    }
  }
}

// A suspension leaves the function, and with it its scopes. They open again when it goes on.
void keep_scopes_in_frame(Function& coroutine, llvm::IRBuilder<>& at_start) {
  const std::vector<CallBase*> beginnings = calls_of(coroutine, "callcap_scope_begin");
  if (beginnings.empty()) return;
  coroutine.removeFnAttr(llvm::Attribute::AlwaysInline);
  coroutine.addFnAttr(llvm::Attribute::NoInline);
  llvm::Type* word = at_start.getInt64Ty();
  llvm::Value* storage = llvm::IRBuilder<>(&coroutine.getEntryBlock().front())
                             .CreateAlloca(llvm::ArrayType::get(
                                 word, 1 + beginnings.size() * abi::kWordsPerCoroutineScope));
  llvm::Value* scopes = at_start.CreatePointerCast(storage, compat::pointer_to(word));
  at_start.CreateStore(at_start.getInt64(beginnings.size()), scopes);

  for (CallBase* call : beginnings)
    replace_by_runtime(*call, abi::kBeginCoroutineScopeSymbol, {scopes, call->getArgOperand(0)});
  for (CallBase* call : calls_of(coroutine, "callcap_scope_end"))
    replace_by_runtime(*call, abi::kEndCoroutineScopeSymbol, {scopes});
  for (CallBase* suspension : calls_of(coroutine, "llvm.coro.suspend")) {
    auto* outcome = llvm::dyn_cast<llvm::SwitchInst>(suspension->getParent()->getTerminator());
    if (outcome == nullptr) continue;
    // Its cases are to be resumed and to be destroyed. The default is to suspend.
    for (const auto& way : outcome->cases()) {
      llvm::IRBuilder<> builder(
          &*llvm::SplitEdge(outcome->getParent(), way.getCaseSuccessor())->getFirstInsertionPt());
      call_runtime(builder, abi::kContinueScopesSymbol, {scopes});
    }
  }
}

void prepare(Function& coroutine) {
  const std::vector<CallBase*> beginnings = calls_of(coroutine, "llvm.coro.begin");
  if (beginnings.empty()) return;
  inline_scope_helpers(coroutine);
  pass_on_identity(identity_of(coroutine), coroutine);
  coroutine.addFnAttr(kCoroutineAttribute, coroutine.getName());
  llvm::IRBuilder<> builder(beginnings.front()->getNextNode());
  builder.SetCurrentDebugLocation(beginnings.front()->getDebugLoc());
  builder.CreateCall(create_stand_in(coroutine));
  keep_scopes_in_frame(coroutine, builder);
}

// From LLVM 20 on, ThinLTO leaves this to the linker, where no plugin runs.
void split_coroutines(llvm::Module& module, llvm::ModuleAnalysisManager& analyses) {
  llvm::ModulePassManager passes;
  passes.addPass(llvm::createModuleToPostOrderCGSCCPassAdaptor(llvm::CoroSplitPass(true)));
#if LLVM_VERSION_MAJOR >= 20
  passes.addPass(llvm::CoroCleanupPass());
#endif
  passes.run(module, analyses);
}

bool is_stand_in(const Function& function) {
  return llvm::StringRef(part_of_coroutine(function)).contains(kStandInSuffix);
}

}  // namespace

llvm::PreservedAnalyses CoroutinePass::run(llvm::Module& module,
                                           llvm::ModuleAnalysisManager& /*analyses*/) {
  for (Function& function : module) {
    if (function.isPresplitCoroutine() && wants_hooks(function) &&
        !function.hasFnAttribute(kCoroutineAttribute))
      prepare(function);
  }
  return llvm::PreservedAnalyses::none();
}

void finish_coroutines(llvm::Module& module, llvm::ModuleAnalysisManager& analyses) {
  if (llvm::any_of(module, [](const Function& one) { return one.isPresplitCoroutine(); }))
    split_coroutines(module, analyses);
  // A first part that is still a function counts its own calls.
  for (Function& function : llvm::make_early_inc_range(module)) {
    if (!is_stand_in(function)) continue;
    for (llvm::User* user : llvm::make_early_inc_range(function.users())) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(user);
      if (call != nullptr && !continues_coroutine(*call->getFunction()) &&
          call->getFunction()->getFnAttribute(kCoroutineAttribute) ==
              function.getFnAttribute(kCoroutineAttribute))
        call->eraseFromParent();
    }
    if (!function.use_empty()) continue;
    analyses.getResult<llvm::FunctionAnalysisManagerModuleProxy>(module).getManager().clear(
        function, function.getName());
    function.eraseFromParent();
  }
}

std::string part_of_coroutine(const Function& function) {
  llvm::StringRef name = function.getName();
  name.consume_back(abi::kHookedSuffix);
  const llvm::Attribute first = function.getFnAttribute(kCoroutineAttribute);
  return first.isValid() && name.consume_front(first.getValueAsString()) ? name.str() : "";
}

bool continues_coroutine(const Function& function) {
  const std::string part = part_of_coroutine(function);
  return llvm::any_of(std::initializer_list<const char*>{".resume", ".destroy", ".cleanup"},
                      [&](const char* suffix) { return part.find(suffix) != std::string::npos; });
}

}  // namespace callcap::plugin
