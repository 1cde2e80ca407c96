#include "plugin/hook.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <optional>
#include "format/hook_abi.h"
#include "plugin/allocated_types.h"
#include "plugin/descriptor.h"
#include "plugin/external_calls.h"
#include "plugin/hook_code.h"
#include "plugin/instructions.h"
#include "plugin/llvm_compat.h"
#include "plugin/parameters.h"
#include "plugin/remarks.h"
#include "plugin/select.h"
#include "plugin/unwinding.h"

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

// These end a process image without running its exit handlers.
format::Ending ending_caused_by(const CallBase& call) {
  if (calls_any(call, {"_exit", "_Exit", "quick_exit"}) && call.arg_size() == 1 &&
      call.getArgOperand(0)->getType()->isIntegerTy(32)) {
    return format::Ending::kExit;
  }
  const bool execs = calls_any(call, {"execl", "execle", "execlp", "execv", "execve", "execveat",
                                      "execvp", "execvpe", "fexecve"});
  return execs ? format::Ending::kExec : format::Ending::kUnknown;
}

Instruction* point_after(CallBase& call) {
  if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&call)) {
    return &*llvm::SplitEdge(invoke->getParent(), invoke->getNormalDest())->getFirstInsertionPt();
  }
  return call.getNextNode();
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
bool needs_no_frame(const llvm::Function& function) {
  const llvm::Module& module = *function.getParent();
  return llvm::Triple(module.getTargetTriple()).isArch64Bit() &&
         module.getModuleFlag("EnableSplitLTOUnit") == nullptr &&
         !function.hasFnAttribute(llvm::Attribute::AlwaysInline) && is_straight_code(function);
}

class FunctionHooks {
 public:
  FunctionHooks(llvm::Function& function, ThreadPointer& thread, bool with_parameters)
      : function_(function),
        thread_(thread),
        code_(function, thread, !with_parameters && needs_no_frame(function)),
        parameters_(with_parameters ? std::optional<Parameters>(function) : std::nullopt),
        external_calls_(function),
        descriptor_(emit_descriptor(function, parameters_ ? parameters_->signature() : "",
                                    external_calls_.names())) {}

  void insert() {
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
    const Entry fast = code_.fast_enter(builder, descriptor_.id, hit, miss);
    llvm::IRBuilder<>(hit).CreateBr(body);

    builder.SetInsertPoint(miss);
    const Entry slow = code_.call_enter(builder, descriptor_);
    const auto join = [&](llvm::Value* after_hit, llvm::Value* after_miss, const char* name) {
      llvm::PHINode* phi =
          llvm::IRBuilder<>(body, body->begin()).CreatePHI(code_.word_type(), 2, name);
      phi->addIncoming(after_hit, hit);
      phi->addIncoming(after_miss, miss);
      return phi;
    };
    entry_ = slow;
    entry_.token = join(fast.token, slow.token, "callcap.token");
    if (slow.thread != nullptr) entry_.thread = join(fast.thread, slow.thread, "callcap.thread");
    if (code_.is_frameless())
      entry_.start = join(llvm::UndefValue::get(code_.word_type()), slow.start, "callcap.start");
    if (parameters_) parameters_->pass_arguments(builder);
    builder.CreateBr(body);
  }

  void insert_exit(Instruction* before) {
    llvm::IRBuilder<> builder(before);
    // Unwinding a frame takes far longer than the thunk, so that exit is kept small.
    if (llvm::isa<llvm::ResumeInst>(before)) {
      code_.call_exit(builder, descriptor_, entry_);
      return;
    }
    BasicBlock* block = before->getParent();
    BasicBlock* done = block->splitBasicBlock(before, "callcap.left");
    block->getTerminator()->eraseFromParent();
    BasicBlock* needs_thunk = new_block("callcap.timed");
    builder.SetInsertPoint(block);
    code_.fast_exit(builder, entry_.token, done, needs_thunk);

    builder.SetInsertPoint(needs_thunk);
    if (parameters_) parameters_->pass_result(builder, *before);
    code_.call_exit(builder, descriptor_, entry_);
    builder.CreateBr(done);
  }

  void insert_resume(Instruction* before) {
    llvm::IRBuilder<> builder(before);
    code_.call_resume(builder, descriptor_, entry_);
  }

  void insert_around(CallBase& call) {
    if (const unsigned number = external_calls_.number_of(call); number != 0) {
      llvm::IRBuilder<> builder(&call);
      code_.note_external_call(builder, abi::external_call_word(descriptor_.id, number));
      builder.SetInsertPoint(point_after(call));
      code_.note_external_call(builder, 0);
    }
    if (needs_record_first(call)) insert_resume(&call);
    if (may_return_on_other_path(call)) insert_resume(point_of_return_from_elsewhere(call));

    const format::Ending ending = ending_caused_by(call);
    if (ending == format::Ending::kUnknown) return;
    llvm::IRBuilder<> builder(&call);
    if (ending == format::Ending::kExit) {
      code_.call_leaving(builder, ending, call.getArgOperand(0));
      return;
    }
    code_.call_leaving(builder, ending, builder.getInt32(0));
    builder.SetInsertPoint(point_after(call));
    code_.call_leaving(builder, format::Ending::kUnknown, builder.getInt32(0));
  }

  llvm::Function& function_;
  ThreadPointer& thread_;
  HookCode code_;
  std::optional<Parameters> parameters_;
  ExternalCalls external_calls_;
  Descriptor descriptor_;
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
  const llvm::Triple target(module.getTargetTriple());
  if (!target.isX86() || !target.isOSLinux() || target.isX32()) {
    llvm::errs() << "callcap: warning: only x86-64 and i386 Linux are supported; code for "
                 << target.str() << " gets no hooks\n";
    return llvm::PreservedAnalyses::all();
  }
  const bool with_parameters = find_options(module).parameters;
  ThreadPointer thread(module);
  for (llvm::Function& function : module) {
    if (!wants_hooks(function)) continue;
    remark(function, "hooked", "it is still a function after inlining");
    FunctionHooks(function, thread, with_parameters).insert();
  }
  return llvm::PreservedAnalyses::none();
}

}  // namespace callcap::plugin
