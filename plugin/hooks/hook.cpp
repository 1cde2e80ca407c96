#include "plugin/hooks/hook.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/FormatVariadic.h>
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
#include "plugin/hooks/cursor.h"
#include "plugin/hooks/cursor_copy.h"
#include "plugin/hooks/descriptor.h"
#include "plugin/hooks/external_calls.h"
#include "plugin/hooks/parameters.h"
#include "plugin/hooks/unwinding.h"
#include "plugin/lines/block_counters.h"

namespace callcap::plugin {
namespace {

using llvm::BasicBlock;
using llvm::CallBase;
using llvm::Instruction;

// Boost's libraries have no hooks as a rule, and many of their functions switch to another fiber.
bool calls_boosts_fibers(const CallBase& call) {
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclarationForLinker()) return false;
  llvm::StringRef symbol = callee->getName();
  return (symbol.consume_front("_ZN5boost") || symbol.consume_front("_ZNK5boost")) &&
         (symbol.consume_front("7context") || symbol.consume_front("6fibers") ||
          symbol.consume_front("10coroutines"));
}

bool may_switch_fiber(const Instruction& instruction) {
  const auto* call = llvm::dyn_cast<CallBase>(&instruction);
  return call != nullptr && (calls_boosts_fibers(*call) ||
                             calls_any(*call, {"swapcontext", "jump_fcontext", "ontop_fcontext"}));
}

// After these the thread's current path may be another's: that of a longjmp, a vfork child or a
// fiber, or of the parent after a fork that ran no handlers.
bool may_return_on_other_path(const CallBase& call) {
  return call.hasFnAttr(llvm::Attribute::ReturnsTwice) || may_switch_fiber(call) ||
         calls_any(call, {"llvm.eh.sjlj.setjmp", "_Fork", "syscall"});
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

bool may_fork(const Instruction& instruction) {
  const auto* call = llvm::dyn_cast<CallBase>(&instruction);
  return call != nullptr && calls_any(*call, {"fork", "forkpty", "daemon", "_Fork", "syscall"});
}

// In a forked child, or once a fiber has changed thread, such a function's cell is still in the
// tree where it began, and it may well go on for long.
bool is_likely_to_change_tree(const llvm::Function& function) {
  return function.getName() == "main" || llvm::any_of(llvm::instructions(function), may_fork) ||
         llvm::any_of(llvm::instructions(function), may_switch_fiber);
}

// The manual asks for such a function around a switch of fibers that we do not know. Its exit
// restores the path, but only the runtime can get the line counters of the fiber's open calls
// ready.
bool may_wrap_fiber_switch(const llvm::Function& function) {
  return function.hasFnAttribute(kKeptBySourceAttribute) &&
         llvm::any_of(llvm::instructions(function), [](const Instruction& instruction) {
           if (!calls_function(instruction)) return false;
           const llvm::Function* callee = llvm::cast<CallBase>(instruction).getCalledFunction();
           return callee == nullptr || callee->isDeclarationForLinker();
         });
}

// As early in its block as no call follows.
Instruction* point_after_last_call(Instruction& exit) {
  BasicBlock& block = *exit.getParent();
  const auto last = llvm::find_if(llvm::reverse(block), calls_function);
  return last != block.rend() ? last->getNextNode() : &*block.getFirstInsertionPt();
}

class FunctionHooks {
 public:
  FunctionHooks(llvm::Function& function, const Target& target, bool with_parameters,
                BlockCounters* counters)
      : function_(function),
        target_(target),
        counters_(counters),
        cursor_(*function.getParent(), target),
        parameters_(with_parameters ? std::optional<Parameters>(function) : std::nullopt),
        external_calls_(function),
        descriptor_(emit_descriptor(
            function, parameters_ ? parameters_->signature() : "", external_calls_.names(),
            counters != nullptr ? counters->encoded_table() : "", cursor_.offset_variable())),
        hooked_{.id = descriptor_.id,
                .descriptor = descriptor_.global,
                .is_frameless = !with_parameters && needs_no_frame(function, target),
                .counts_blocks = counters != nullptr},
        may_change_tree_(is_likely_to_change_tree(function)),
        may_wrap_switch_(!hooked_.is_frameless && may_wrap_fiber_switch(function)) {}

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
    insert_enter();
    if (counters_ != nullptr) insert_counters();
    announce_allocated_types();  // Before a call is turned into an invoke, which drops its type.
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

    for (llvm::LandingPadInst* pad : own_pads) insert_resume(pad->getNextNode());
    for (CallBase* call : calls) note_if_external(*call);
    drop_needless_ends_of_calls();
    for (CallBase* call : calls) insert_around(*call);
    for (Instruction* exit : exits) {
      if (may_wrap_switch_ && llvm::isa<llvm::ReturnInst>(exit))
        insert_resume_if_path_changed(point_after_last_call(*exit));
      insert_exit(exit);
    }
    cursor_.drop_repeated(function_, entry_.cursor);
    drop_cell_if_unused();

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
    for (CallBase* call : calls) announce_allocated_type(*call, entry_.cell);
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
    llvm::Value* cursor = cursor_.load_or_branch(builder, miss);
    const Entry fast = target_.try_fast_enter(builder, hooked_, cursor, hit, miss);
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
    entry_ = {.token = join(fast.token, slow.token, "callcap.token"),
              .cell = join(fast.cell, slow.cell, "callcap.cell"),
              .cursor = join(fast.cursor, slow.cursor, "callcap.cursor"),
              .start = slow.start};
    cell_after_miss_ = llvm::cast<Instruction>(slow.cell);
    if (hooked_.is_frameless)
      entry_.start = join(llvm::UndefValue::get(word_type(builder)), slow.start, "callcap.start");
    if (parameters_) parameters_->pass_arguments(builder);
    builder.CreateBr(body);
  }

  // After a fork, the child goes on with counters of its own.
  void insert_counters() {
    if (llvm::any_of(llvm::instructions(function_), may_fork)) {
      llvm::IRBuilder<> builder(
          &*llvm::cast<Instruction>(entry_.cell)->getParent()->getFirstInsertionPt());
      place_of_cell_ = reserve_in_frame(builder, 1);
      hide_from_sanitizers(builder.CreateStore(entry_.cell, place_of_cell_, true));
    }
    const auto node = [&](llvm::IRBuilder<>& builder) { return own_cell(builder); };
    for (Instruction* assembly : counters_->insert(target_, node)) cursor_.note_harmless(assembly);
  }

  llvm::Value* own_cell(llvm::IRBuilder<>& builder) const {
    if (place_of_cell_ == nullptr) return entry_.cell;
    return hide_from_sanitizers(builder.CreateLoad(word_type(builder), place_of_cell_, true));
  }

  void drop_cell_if_unused() {
    if (!entry_.cell->use_empty()) return;
    llvm::cast<Instruction>(entry_.cell)->eraseFromParent();
    cell_after_miss_->eraseFromParent();
  }

  void insert_exit(Instruction* before) {
    llvm::IRBuilder<> builder(before);
    // Unwinding a frame takes far longer than the thunk, so that exit is kept small.
    if (llvm::isa<llvm::ResumeInst>(before)) {
      target_.call_exit(builder, hooked_, entry_);
      return;
    }
    Instruction* slow = nullptr;
    Instruction* fast = nullptr;
    llvm::SplitBlockAndInsertIfThenElse(
        builder.CreateIsNotNull(builder.CreateAnd(entry_.token, abi::kExitNeedsThunk)), before,
        &slow, &fast, seldom(builder));
    builder.SetInsertPoint(fast);
    create_assembly(builder, {"mov $1, ($0)", "r,r"}, {cursor_.load(builder), entry_.token});
    builder.SetInsertPoint(slow);
    if (parameters_) parameters_->pass_result(builder, *before);
    target_.call_exit(builder, hooked_, entry_);
  }

  void insert_resume(Instruction* before) {
    llvm::IRBuilder<> builder(before);
    llvm::Value* cell = target_.call_resume(builder, hooked_, own_cell(builder));
    if (place_of_cell_ != nullptr)
      hide_from_sanitizers(builder.CreateStore(cell, place_of_cell_, true));
  }

  // Most calls into a fiber library switch to no other fiber, and need no thunk.
  void insert_resume_if_path_changed(Instruction* before) {
    llvm::IRBuilder<> builder(before);
    llvm::Value* current = current_cell(builder, llvm::Constant::getNullValue(word_type(builder)));
    insert_resume(llvm::SplitBlockAndInsertIfThen(builder.CreateICmpNE(current, own_cell(builder)),
                                                  before, /*Unreachable=*/false));
  }

  void note_if_external(CallBase& call) {
    const unsigned number = external_calls_.number_of(call);
    if (number == 0) return;
    llvm::IRBuilder<> builder(&call);
    llvm::Value* cell = may_change_tree_ ? current_cell(builder, entry_.cell) : entry_.cell;
    const auto store = [&](unsigned value) {
      const std::string text = llvm::formatv("movb $${0}, {1}($0)", value, abi::kCellExternalCall);
      Instruction* assembly = create_assembly(builder, {text, "r"}, {cell});
      cursor_.note_harmless(assembly);
      return assembly;
    };
    beginnings_of_calls_.insert(store(number));
    builder.SetInsertPoint(point_after(call));
    ends_of_calls_.push_back(store(0));
  }

  // Where the cursor's offset is unknown, `fallback` has to do.
  llvm::Value* current_cell(llvm::IRBuilder<>& builder, llvm::Value* fallback) {
    Instruction* call = &*builder.GetInsertPoint();
    BasicBlock* before = call->getParent();
    BasicBlock* after = before->splitBasicBlock(call, "callcap.call");
    before->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(before);
    llvm::Value* current = load_word(builder, cursor_.load_or_branch(builder, after));
    BasicBlock* loaded = builder.CreateBr(after)->getParent();
    builder.SetInsertPoint(call);
    llvm::PHINode* cell = builder.CreatePHI(word_type(builder), 2);
    cell->addIncoming(current, loaded);
    if (loaded != before) cell->addIncoming(fallback, before);
    return cell;
  }

  // Whether every way from `next` reaches another external call within so many instructions.
  bool leads_to_external_call(const Instruction* next, unsigned& left) const {
    for (; left > 0; next = compat::next_after(*next)) {
      if (beginnings_of_calls_.contains(next) || llvm::isa<llvm::UnreachableInst>(next))
        return true;
      if (cursor_.may_change_thread(*next)) return false;
      if (!llvm::isa<llvm::PHINode, llvm::GetElementPtrInst>(next)) --left;
      if (!next->isTerminator()) continue;
      return next->getNumSuccessors() != 0 &&
             llvm::all_of(llvm::successors(next), [&](const BasicBlock* block) {
               return leads_to_external_call(&block->front(), left);
             });
    }
    return false;
  }

  // The time up to a call that follows at once is not worth a store.
  void drop_needless_ends_of_calls() {
    constexpr unsigned kFewInstructions = 20;
    std::vector<Instruction*> needless;
    for (Instruction* end : ends_of_calls_) {
      unsigned left = kFewInstructions;
      if (leads_to_external_call(compat::next_after(*end), left)) needless.push_back(end);
    }
    for (Instruction* end : needless) end->eraseFromParent();
  }

  void insert_around(CallBase& call) {
    if (needs_record_first(call)) insert_resume(&call);
    if (calls_boosts_fibers(call)) {
      insert_resume_if_path_changed(point_after(call));
    } else if (may_return_on_other_path(call) || (place_of_cell_ != nullptr && may_fork(call))) {
      insert_resume(point_of_return_from_elsewhere(call));
    }
    announce_to_runtime(call, target_);
  }

  llvm::Function& function_;
  const Target& target_;
  BlockCounters* counters_;  // May be null.
  CursorLoads cursor_;
  std::optional<Parameters> parameters_;
  ExternalCalls external_calls_;
  Descriptor descriptor_;
  Hooked hooked_;
  bool may_change_tree_;
  bool may_wrap_switch_;
  Entry entry_;
  Instruction* cell_after_miss_ = nullptr;
  llvm::AllocaInst* place_of_cell_ = nullptr;
  llvm::SmallPtrSet<const Instruction*, 16> beginnings_of_calls_;
  std::vector<Instruction*> ends_of_calls_;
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
                                      llvm::ModuleAnalysisManager& analyses) const {
  const std::unique_ptr<Target> target = Target::of(module);
  if (target == nullptr) {
    llvm::errs() << "callcap: warning: only x86-64 and i386 Linux are supported; code for "
                 << llvm::Triple(module.getTargetTriple()).str() << " gets no hooks\n";
    return llvm::PreservedAnalyses::all();
  }
  const Options options = find_options(module);
  auto& by_function =
      analyses.getResult<llvm::FunctionAnalysisManagerModuleProxy>(module).getManager();
  Checksums checksums;
  for (llvm::Function& function : module) {
    if (!wants_hooks(function)) continue;
    remark(function, "hooked", "it is still a function after inlining");
    std::optional<BlockCounters> counters;
    if (options.lines) counters.emplace(function, by_function, checksums, level_);
    if (counters && !counters->fits()) {
      remark(function, "hooked", "it has too many branches and calls to count its lines");
      counters.reset();
    }
    FunctionHooks(function, *target, options.parameters, counters ? &*counters : nullptr).insert();
    by_function.invalidate(function, llvm::PreservedAnalyses::none());
  }
  emit_cursor_copy(module);
  return llvm::PreservedAnalyses::none();
}

}  // namespace callcap::plugin
