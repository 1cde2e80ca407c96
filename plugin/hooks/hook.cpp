#include "plugin/hooks/hook.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <optional>
#include "abi/hooks.h"
#include "plugin/base/assembly.h"
#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/base/remarks.h"
#include "plugin/choose/select.h"
#include "plugin/hooks/allocated_types.h"
#include "plugin/hooks/announcements.h"
#include "plugin/hooks/descriptor.h"
#include "plugin/hooks/external_calls.h"
#include "plugin/hooks/hook_code.h"
#include "plugin/hooks/parameters.h"
#include "plugin/hooks/unwinding.h"

namespace callcap::plugin {
namespace {

using llvm::BasicBlock;
using llvm::CallBase;
using llvm::Instruction;

// After these the thread's current path may be another's: that of a longjmp, a vfork child or a
// fiber, or of the parent after a fork that ran no handlers.
bool may_return_on_other_path(const CallBase& call) {
  return call.hasFnAttr(llvm::Attribute::ReturnsTwice) ||
         calls_any(call, {"llvm.eh.sjlj.setjmp", "swapcontext", "jump_fcontext", "ontop_fcontext",
                          "_Fork", "syscall"});
}

// A forked child makes its file late. That must be before a vfork child shares its record, and
// before it loses the way to the recording's directory.
bool needs_record_first(const CallBase& call) {
  return calls_any(call, {"vfork", "setuid", "seteuid", "setreuid", "setresuid", "setfsuid",
                          "chroot", "setns", "unshare"});
}

// A setjmp that returns 0 has been nowhere, and interpreters call one for each protected call.
Instruction* point_of_return_from_elsewhere(CallBase& call) {
  Instruction* after = point_after(call);
  if (!calls_any(call, {"setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp"}) ||
      !call.getType()->isIntegerTy())
    return after;
  return llvm::SplitBlockAndInsertIfThen(llvm::IRBuilder<>(after).CreateIsNotNull(&call), after,
                                         /*Unreachable=*/false);
}

// Straight code has registers to spare on x86-64, and a frame would be much of its cost. Under LTO,
// which sets that flag, it is better off being inlined.
bool needs_no_frame(const llvm::Function& function, const Target& target) {
  const llvm::Module& module = *function.getParent();
  return target.can_go_frameless() && module.getModuleFlag("EnableSplitLTOUnit") == nullptr &&
         !function.hasFnAttribute(llvm::Attribute::AlwaysInline) && is_straight_code(function);
}

class FunctionHooks {
 public:
  FunctionHooks(llvm::Function& function, const Target& target, bool with_parameters)
      : function_(function),
        target_(target),
        thread_(target),
        parameters_(with_parameters ? std::optional<Parameters>(function) : std::nullopt),
        external_calls_(function),
        descriptor_(emit_descriptor(function, parameters_ ? parameters_->signature() : "",
                                    external_calls_.names())),
        hooked_{descriptor_.global, !with_parameters && needs_no_frame(function, target)} {}

  void insert() {
    if (hooked_.is_frameless) {
      // A thunk's call would overwrite the red zone, also that of a function which inlined this
      // one.
      function_.addFnAttr(llvm::Attribute::NoRedZone);
      function_.addFnAttr(llvm::Attribute::NoInline);
    }
    std::vector<llvm::LandingPadInst*> own_pads;
    for (BasicBlock& block : function_) {
      if (block.isLandingPad()) own_pads.push_back(block.getLandingPadInst());
    }
    announce_allocated_types();  // First, because turning a call into an invoke drops its type.
    route_exceptions_through_resume(function_);

    std::vector<Instruction*> exits;
    std::vector<CallBase*> calls;
    for (Instruction& instruction : llvm::instructions(function_)) {
      if (llvm::isa<llvm::ReturnInst, llvm::ResumeInst>(instruction)) {
        // Nothing may stand between a guaranteed tail call and its return.
        Instruction* tail_call = instruction.getParent()->getTerminatingMustTailCall();
        exits.push_back(tail_call != nullptr ? tail_call : &instruction);
      }
      auto* call = llvm::dyn_cast<CallBase>(&instruction);
      if (call != nullptr && !call->isMustTailCall()) calls.push_back(call);
    }

    insert_enter();
    for (llvm::LandingPadInst* pad : own_pads) insert_resume(pad->getNextNode());
    for (CallBase* call : calls) insert_around(*call);
    for (Instruction* exit : exits) insert_exit(exit);
    thread_.drop_repeated_loads(function_, entry_.thread);

    compat::forget_memory_effects(function_);
    function_.removeFnAttr(llvm::Attribute::Speculatable);
    function_.addFnAttr(kSkipAttribute, "hooked");
  }

 private:
  BasicBlock* new_block(const char* name, BasicBlock* before = nullptr) {
    return BasicBlock::Create(function_.getContext(), name, &function_, before);
  }

  void announce_allocated_types() {
    std::vector<CallBase*> calls;
    for (Instruction& instruction : llvm::instructions(function_)) {
      auto* call = llvm::dyn_cast<CallBase>(&instruction);
      if (call != nullptr && names_allocated_type(*call)) calls.push_back(call);
    }
    for (CallBase* call : calls) announce_allocated_type(*call, *point_after(*call));
  }

  // Allocas outside the entry block would become dynamic.
  BasicBlock* split_off_body() {
    BasicBlock& entry = function_.getEntryBlock();
    const auto is_static_alloca = [](const Instruction& instruction) {
      const auto* alloca = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
      return alloca != nullptr && alloca->isStaticAlloca();
    };
    Instruction* first = &*llvm::find_if_not(entry, is_static_alloca);
    for (Instruction& instruction :
         llvm::make_early_inc_range(llvm::make_range(first->getIterator(), entry.end()))) {
      if (is_static_alloca(instruction)) instruction.moveBefore(entry, first->getIterator());
    }
    BasicBlock* body = entry.splitBasicBlock(first, "callcap.body");
    entry.getTerminator()->eraseFromParent();
    return body;
  }

  void insert_enter() {
    BasicBlock* body = split_off_body();
    BasicBlock* hit = new_block("callcap.hit", body);
    BasicBlock* miss = new_block("callcap.miss");

    llvm::IRBuilder<> builder(&function_.getEntryBlock());
    const Entry fast = fast_enter(builder, thread_, target_, descriptor_.id, hit, miss);
    llvm::IRBuilder<>(hit).CreateBr(body);

    builder.SetInsertPoint(miss);
    const Entry slow = target_.call_enter(builder, hooked_);
    const auto join = [&](llvm::Value* after_hit, llvm::Value* after_miss, const char* name) {
      llvm::PHINode* phi =
          llvm::IRBuilder<>(body, body->begin()).CreatePHI(word_type(builder), 2, name);
      phi->addIncoming(after_hit, hit);
      phi->addIncoming(after_miss, miss);
      return phi;
    };
    entry_ = slow;
    entry_.token = join(fast.token, slow.token, "callcap.token");
    if (slow.thread != nullptr) entry_.thread = join(fast.thread, slow.thread, "callcap.thread");
    if (hooked_.is_frameless)
      entry_.start = join(llvm::UndefValue::get(word_type(builder)), slow.start, "callcap.start");
    if (parameters_) parameters_->pass_arguments(builder);
    builder.CreateBr(body);
  }

  void insert_exit(Instruction* before) {
    llvm::IRBuilder<> builder(before);
    // Unwinding a frame takes far longer than the thunk, so that exit is kept small.
    if (llvm::isa<llvm::ResumeInst>(before)) {
      target_.call_exit(builder, hooked_, entry_);
      return;
    }
    BasicBlock* block = before->getParent();
    BasicBlock* done = block->splitBasicBlock(before, "callcap.left");
    block->getTerminator()->eraseFromParent();
    BasicBlock* needs_thunk = new_block("callcap.timed");
    builder.SetInsertPoint(block);
    fast_exit(builder, thread_, entry_.token, done, needs_thunk);

    builder.SetInsertPoint(needs_thunk);
    if (parameters_) parameters_->pass_result(builder, *before);
    target_.call_exit(builder, hooked_, entry_);
    builder.CreateBr(done);
  }

  void insert_resume(Instruction* before) {
    llvm::IRBuilder<> builder(before);
    target_.call_resume(builder, hooked_, entry_);
  }

  void insert_around(CallBase& call) {
    if (const unsigned number = external_calls_.number_of(call); number != 0) {
      llvm::IRBuilder<> builder(&call);
      note_external_call(builder, thread_, abi::external_call_word(descriptor_.id, number));
      builder.SetInsertPoint(point_after(call));
      note_external_call(builder, thread_, 0);
    }
    if (needs_record_first(call)) insert_resume(&call);
    if (may_return_on_other_path(call)) insert_resume(point_of_return_from_elsewhere(call));

    announce_to_runtime(call, target_);
  }

  llvm::Function& function_;
  const Target& target_;
  ThreadPointer thread_;
  std::optional<Parameters> parameters_;
  ExternalCalls external_calls_;
  Descriptor descriptor_;
  Hooked hooked_;
  Entry entry_;
};

bool wants_hooks(const llvm::Function& function) {
  // An unsplit coroutine would keep its token across a suspension.
  if (function.isPresplitCoroutine())
    remark(function, "skipped", "this Clang splits coroutines only in the ThinLTO link");
  return !function.isDeclarationForLinker() && !function.hasFnAttribute(kSkipAttribute) &&
         !function.hasFnAttribute(llvm::Attribute::Naked) && !function.isPresplitCoroutine();
}

}  // namespace

llvm::PreservedAnalyses HookPass::run(llvm::Module& module,
                                      llvm::ModuleAnalysisManager& /*analyses*/) {
  const std::unique_ptr<Target> target = Target::of(module);
  if (target == nullptr) {
    llvm::errs() << "callcap: warning: only x86-64 and i386 Linux are supported; code for "
                 << llvm::Triple(module.getTargetTriple()).str() << " gets no hooks\n";
    return llvm::PreservedAnalyses::all();
  }
  const bool with_parameters = find_options(module).parameters;
  for (llvm::Function& function : module) {
    if (!wants_hooks(function)) continue;
    remark(function, "hooked", "it is still a function after inlining");
    FunctionHooks(function, *target, with_parameters).insert();
  }
  return llvm::PreservedAnalyses::none();
}

}  // namespace callcap::plugin
