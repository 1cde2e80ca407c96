#include "plugin/hooks/two_bodies.h"

#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "common/abi/standby.h"
#include "plugin/base/assembly.h"
#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/base/names.h"
#include "plugin/base/notes.h"
#include "plugin/base/remarks.h"
#include "plugin/choose/select.h"
#include "plugin/hooks/announcements.h"
#include "plugin/hooks/cursor.h"
#include "plugin/hooks/path_checks.h"
#include "plugin/hooks/scopes.h"

namespace callcap::plugin {
namespace {

// After the runtime's constructor, and before any of the program's.
constexpr int kConstructorPriority = 100;

bool may_start_recording(const llvm::CallBase& call) {
  return calls_any(call, {"StartProfile", "ResumeProfile"});
}

bool defines_symbol(const llvm::CallBase& call) {
  static const llvm::Regex kDefinition(
      R"((^|[;\n:])[ \t]*([A-Za-z_.][A-Za-z0-9_.$]*[ \t]*:|\.(macro|equiv|eqv|l?comm|symver)))");
  static const llvm::Regex kGuarded(R"(\.ifndef)");
  const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand());
  return assembly != nullptr && kDefinition.match(assembly->getAsmString()) &&
         !kGuarded.match(assembly->getAsmString());
}

// The program may keep the address of a label, and jump there in a later call.
bool takes_address_of_label(const llvm::Function& function) {
  return llvm::any_of(function, [](const llvm::BasicBlock& block) {
    const llvm::BlockAddress* address =
        block.hasAddressTaken() ? llvm::BlockAddress::lookup(&block) : nullptr;
    return address != nullptr && !llvm::all_of(address->users(), [](const llvm::User* user) {
             return llvm::isa<llvm::CallBrInst>(user);
           });
  });
}

// Null if there is none.
const char* reason_for_one_body(llvm::Function& function, const Target& target,
                                const Callees& callees) {
  if (takes_address_of_label(function)) return "it takes the address of a label";
  if (function.hasPrologueData() || function.hasPrefixData() ||
      function.hasFnAttribute("split-stack") || function.hasFnAttribute("patchable-function-entry"))
    return "its first instructions are spoken for";
  for (const llvm::CallBase* call : calls_in(function, may_run_other_code)) {
    if (defines_symbol(*call) || call->cannotDuplicate()) return "its code cannot be copied";
    if (is_announced(*call, target) || needs_runtime_around(*call) || moves_path(*call))
      return "the runtime must know of one of its calls";
    if (call->hasFnAttr(llvm::Attribute::ReturnsTwice) ||
        (callees.may_switch_stacks(*call) && Callees::is_likely_to_switch_stacks(*call)))
      return "control may come back to it from elsewhere";
  }
  return nullptr;
}

// Any other name may lead elsewhere in the end: by --wrap, a preloaded library or a stronger
// definition.
bool may_bypass_entry(const llvm::Function& function) {
  if (function.hasLocalLinkage()) return true;
  // A comdat may hold more that the copy needs, and the linker may take it from a plain object.
  const llvm::Comdat* comdat = function.getComdat();
  return function.hasLinkOnceODRLinkage() && function.isDSOLocal() &&
         (function.hasHiddenVisibility() || !is_for_library(*function.getParent())) &&
         comdat != nullptr && comdat->getUsers().size() == 1;
}

// Each module has one, however many of its files ask.
llvm::Function* emit_notifier(llvm::GlobalVariable& page, const char* symbol) {
  llvm::Module& module = *page.getParent();
  llvm::IRBuilder<> builder(module.getContext());
  auto* notifier = llvm::Function::createWithDefaultAttr(
      llvm::FunctionType::get(builder.getVoidTy(), false), llvm::GlobalValue::LinkOnceODRLinkage, 0,
      std::string(symbol) + "_here", &module);
  notifier->setVisibility(llvm::GlobalValue::HiddenVisibility);
  notifier->setComdat(module.getOrInsertComdat(notifier->getName()));
  notifier->addFnAttr(kSkipAttribute, "it is callcap's");
  notifier->setDoesNotThrow();
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", notifier));
  call_runtime(builder, symbol, {&page});
  builder.CreateRetVoid();
  return notifier;
}

llvm::GlobalVariable& flag_page_in(llvm::Module& module, size_t size) {
  if (llvm::GlobalVariable* known = module.getNamedGlobal(abi::kFlagPageSymbol)) return *known;
  auto* type = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), size);
  auto* page = new llvm::GlobalVariable(module, type, false, llvm::GlobalValue::LinkOnceAnyLinkage,
                                        llvm::Constant::getNullValue(type), abi::kFlagPageSymbol);
  page->setVisibility(llvm::GlobalValue::HiddenVisibility);
  page->setComdat(module.getOrInsertComdat(abi::kFlagPageSymbol));
  page->setAlignment(llvm::Align(size));
  compat::keep_from_sanitizers(*page);
  llvm::Function* loaded = emit_notifier(*page, abi::kModuleLoadedSymbol);
  llvm::Function* unloaded = emit_notifier(*page, abi::kModuleUnloadedSymbol);
  llvm::appendToGlobalCtors(module, loaded, kConstructorPriority, loaded);
  llvm::appendToGlobalDtors(module, unloaded, kConstructorPriority, unloaded);
  return *page;
}

// Inlining at link time would drop a gate, and hide a call from the walk of the stack.
void keep_own_frame(llvm::Function& function) {
  function.removeFnAttr(llvm::Attribute::AlwaysInline);
  function.addFnAttr(llvm::Attribute::NoInline);
}

// Or the linker could merge its calls, which it cannot do in an ordinary build.
void keep_from_looking_pure(llvm::Function& function) {
  if (!is_for_link_time_optimizer(*function.getParent())) return;
  llvm::IRBuilder<> builder(&*function.getEntryBlock().getFirstInsertionPt());
  create_assembly(builder, {"", ""});
  compat::forget_memory_effects(function);
  function.removeFnAttr(llvm::Attribute::Speculatable);
}

}  // namespace

TwoBodies::TwoBodies(llvm::Module& module, const Target& target, const Callees& callees)
    : module_(module), target_(target) {
  emit_note(module, abi::NoteType::kStandby);
  // Calls that are open at a Start can be counted from then on only if they have hooks.
  std::vector<llvm::CallBase*> starting;
  llvm::DenseMap<const llvm::Function*, std::vector<llvm::CallBase*>> calls_of;
  for (llvm::Function& function : module) {
    for (llvm::CallBase* call : calls_in(function, calls_function))
      (may_start_recording(*call) ? starting : calls_of[callee_of(*call)]).push_back(call);
  }
  while (!starting.empty()) {
    llvm::CallBase& call = *starting.back();
    starting.pop_back();
    call.addFnAttr(llvm::Attribute::get(module.getContext(), kMayStartAttribute));
    if (reasons_for_one_body_.try_emplace(call.getFunction(), "it may lead to a Start").second)
      llvm::append_range(starting, calls_of[call.getFunction()]);
  }
  for (llvm::Function& function : module) {
    if (const char* reason = reason_for_one_body(function, target, callees))
      reasons_for_one_body_.try_emplace(&function, reason);
  }
}

llvm::Function& TwoBodies::body_for_hooks(llvm::Function& function) {
  if (const char* reason = reasons_for_one_body_.lookup(&function)) {
    remark(function, "hooked even in standby", reason);
    return function;
  }
  if (may_bypass_entry(function)) called_directly_.insert(&function);
  llvm::ValueToValueMapTy values;
  llvm::Function& copy = *llvm::CloneFunction(&function, values);
  pass_on_identity(identity_of(function), copy);
  copy.setName(function.getName() + abi::kHookedSuffix);
  copy.setComdat(function.getComdat());
  copies_[&function] = &copy;
  return copy;
}

llvm::Constant* TwoBodies::flag() {
  llvm::GlobalVariable& page = flag_page_in(module_, target_.largest_page());
  llvm::IRBuilder<> builder(module_.getContext());
  return llvm::cast<llvm::Constant>(
      builder.CreateConstInBoundsGEP2_32(page.getValueType(), &page, 0, abi::kRestingFlag));
}

void TwoBodies::connect(llvm::Function& function, llvm::GlobalVariable& descriptor) {
  llvm::Function* copy = copies_.lookup(&function);
  keep_own_frame(function);
  if (copy == nullptr) return;
  keep_own_frame(*copy);
  const bool is_called_directly = called_directly_.contains(&function);
  if (is_called_directly && !function.hasLocalLinkage()) {
    copy->setVisibility(llvm::GlobalValue::HiddenVisibility);
    copy->setComdat(module_.getOrInsertComdat(copy->getName()));
    descriptor.setComdat(copy->getComdat());
  } else {
    copy->setLinkage(llvm::GlobalValue::InternalLinkage);
  }
  // GNU ld puts these together, away from the plain code.
  copy->setSectionPrefix("sorted.callcap");
  // Nobody calls it through a pointer.
  for (const char* check : {"type", "kcfi_type", "func_sanitize"})
    copy->setMetadata(check, nullptr);
  copy->setPrefixData(distance_to(&descriptor, *copy, 0));
  // A hooked body that goes on after a Stop must lead back to plain ones.
  if (is_called_directly) copy->setPrologueData(target_.gate(*copy, flag(), false, function));

  function.setPrologueData(target_.gate(function, flag(), true, *copy));
  compat::give_unwind_table(function);
  keep_from_looking_pure(function);
  function.addFnAttr(kSkipAttribute, "it is the plain body");
}

void TwoBodies::finish() {
  // LLVM crashes when it deletes a function that start_of has had to name in its special way.
  std::vector<llvm::GlobalValue*> kept;
  for (const auto& [function, copy] : copies_) {
    if (start_of(*function) != function) kept.push_back(function);
    for (llvm::CallBase* call : calls_in(*copy, calls_function)) {
      llvm::Function* callee = call->getCalledFunction();
      if (called_directly_.contains(callee)) call->setCalledOperand(copies_.lookup(callee));
    }
  }
  llvm::appendToCompilerUsed(module_, kept);
}

}  // namespace callcap::plugin
