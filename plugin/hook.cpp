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

bool calls_any(const CallBase& call, std::initializer_list<llvm::StringRef> names) {
  const auto* callee = llvm::dyn_cast<llvm::Function>(call.getCalledOperand()->stripPointerCasts());
  return callee != nullptr && llvm::is_contained(names, callee->getName());
}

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

class FunctionHooks {
 public:
  FunctionHooks(llvm::Function& function, const HookCode& code, bool with_parameters)
      : function_(function),
        code_(code),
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

    // The start time stays in the frame, where it costs an untimed call no register.
    llvm::IRBuilder<> builder(&function_.getEntryBlock());
    for (unsigned word = 0; word < code_.start_words(); ++word) {
      start_slots_.push_back(builder.CreateAlloca(code_.word_type(), nullptr, "callcap.start"));
    }
    llvm::Value* fast_token = code_.fast_enter(builder, descriptor_.id, hit, miss);
    builder.SetInsertPoint(hit);
    builder.CreateBr(body);

    builder.SetInsertPoint(miss);
    const ThunkEntry entry = code_.call_enter(builder, descriptor_);
    for (unsigned word = 0; word < code_.start_words(); ++word) {
      hide_from_sanitizers(builder.CreateStore(entry.start[word], start_slots_[word], true));
    }
    if (parameters_) parameters_->pass_arguments(builder);
    builder.CreateBr(body);

    builder.SetInsertPoint(body, body->begin());
    token_ = builder.CreatePHI(code_.word_type(), 2, "callcap.token");
    token_->addIncoming(fast_token, hit);
    token_->addIncoming(entry.token, miss);
  }

  void insert_exit(Instruction* before) {
    BasicBlock* block = before->getParent();
    BasicBlock* done = block->splitBasicBlock(before, "callcap.left");
    block->getTerminator()->eraseFromParent();
    BasicBlock* needs_thunk = new_block("callcap.timed");

    llvm::IRBuilder<> builder(block);
    builder.SetCurrentDebugLocation(before->getDebugLoc());
    code_.fast_exit(builder, token_, done, needs_thunk);

    builder.SetInsertPoint(needs_thunk);
    if (parameters_) parameters_->pass_result(builder, *before);
    ThunkEntry entry{.token = token_, .start = {}};
    for (llvm::Value* slot : start_slots_) {
      entry.start.push_back(
          hide_from_sanitizers(builder.CreateLoad(code_.word_type(), slot, true)));
    }
    code_.call_exit(builder, descriptor_, entry);
    builder.CreateBr(done);
  }

  void insert_resume(Instruction* before) {
    llvm::IRBuilder<> builder(before);
    code_.call_resume(builder, descriptor_, token_);
  }

  void insert_around(CallBase& call) {
    if (const unsigned number = external_calls_.number_of(call); number != 0) {
      llvm::IRBuilder<> builder(&call);
      code_.note_external_call(builder, abi::external_call_word(descriptor_.id, number));
      builder.SetInsertPoint(point_after(call));
      code_.note_external_call(builder, 0);
    }
    if (needs_record_first(call)) insert_resume(&call);
    if (may_return_on_other_path(call)) insert_resume(point_after(call));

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
  const HookCode& code_;
  std::optional<Parameters> parameters_;
  ExternalCalls external_calls_;
  Descriptor descriptor_;
  llvm::PHINode* token_ = nullptr;
  std::vector<llvm::Value*> start_slots_;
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
  const HookCode code(module, target.isArch64Bit());
  const bool with_parameters = find_options(module).parameters;
  for (llvm::Function& function : module) {
    if (!wants_hooks(function)) continue;
    remark(function, "hooked", "it is still a function after inlining");
    FunctionHooks(function, code, with_parameters).insert();
  }
  return llvm::PreservedAnalyses::none();
}

}  // namespace callcap::plugin
