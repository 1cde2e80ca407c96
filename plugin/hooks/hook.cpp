#include "plugin/hooks/hook.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <optional>

#include "abi/hooks.h"
#include "plugin/base/assembly.h"
#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/base/remarks.h"
#include "plugin/choose/select.h"
#include "plugin/hooks/allocated_types.h"
#include "plugin/hooks/announcements.h"
#include "plugin/hooks/callees.h"
#include "plugin/hooks/coroutines.h"
#include "plugin/hooks/cursor.h"
#include "plugin/hooks/cursor_copy.h"
#include "plugin/hooks/descriptor.h"
#include "plugin/hooks/external_calls.h"
#include "plugin/hooks/parameters.h"
#include "plugin/hooks/scopes.h"
#include "plugin/hooks/tail_calls.h"
#include "plugin/hooks/unwinding.h"
#include "plugin/lines/block_counters.h"

namespace callcap::plugin {
namespace {

using llvm::BasicBlock;
using llvm::CallBase;
using llvm::Instruction;

// After these the thread's current path may be another's: that of a longjmp or a vfork child, or of
// the parent after a fork that ran no handlers.
bool may_return_on_other_path(const CallBase& call) {
  return call.hasFnAttr(llvm::Attribute::ReturnsTwice) ||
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

// In a forked child, such a function's cell is still in the parent's tree, and it may well go on
// for long.
bool is_likely_to_change_tree(const llvm::Function& function) {
  return function.getName() == "main" || llvm::any_of(llvm::instructions(function), may_fork);
}

std::vector<TailCall> find_chaining_calls(llvm::Function& function, const Callees& callees,
                                          const Target& target) {
  std::vector<TailCall> found = find_tail_calls(function);
  llvm::erase_if(found, [&](const TailCall& one) {
    return !callees.may_start_chain(*one.call) || may_fork(*one.call) ||
           needs_record_first(*one.call) || is_announced(*one.call, target);
  });
  return found;
}

std::vector<CallBase*> calls_of(const std::vector<TailCall>& tail_calls) {
  std::vector<CallBase*> calls;
  calls.reserve(tail_calls.size());
  for (const TailCall& one : tail_calls) calls.push_back(one.call);
  return calls;
}

class FunctionHooks {
 public:
  FunctionHooks(llvm::Function& function, const Target& target, const Callees& callees,
                bool with_parameters, BlockCounters* counters)
      : function_(function),
        target_(target),
        callees_(callees),
        counters_(counters),
        cursor_(*function.getParent(), target),
        parameters_(with_parameters ? std::optional<Parameters>(function) : std::nullopt),
        tail_calls_(find_chaining_calls(function, callees, target)),
        external_calls_(function, calls_of(tail_calls_)),
        facts_(find_facts()),
        descriptor_(emit_descriptor(
            function, {.signature = parameters_ ? parameters_->signature() : "",
                       .cursor_offset = cursor_.offset_variable(),
                       .line_table = counters != nullptr ? counters->encoded_table() : "",
                       .call_facts = facts_,
                       .external_calls = external_calls_.names()})),
        hooked_{.id = descriptor_.id,
                .descriptor = descriptor_.global,
                .is_frameless = !with_parameters && needs_no_frame(function, target),
                .counts_blocks = counters != nullptr},
        may_change_tree_(is_likely_to_change_tree(function)),
        counts_after_fork_(counters != nullptr &&
                           llvm::any_of(llvm::instructions(function), may_fork)) {}

  void insert() {
    if (hooked_.is_frameless) {
      // A thunk's call would overwrite the red zone, also that of a function which inlined this
      // one.
      function_.addFnAttr(llvm::Attribute::NoRedZone);
      function_.addFnAttr(llvm::Attribute::NoInline);
    }
    compat::give_unwind_table(function_);
    std::vector<llvm::LandingPadInst*> own_pads;
    for (BasicBlock& block : function_) {
      if (block.isLandingPad()) own_pads.push_back(block.getLandingPadInst());
    }
    for (CallBase* call : calls_in(function_, may_run_other_code)) choose_checks(*call);
    insert_enter();
    insert_counters_and_jumps();
    // Before a call is turned into an invoke, which drops its type.
    for (CallBase* call : calls_in(function_, names_allocated_type)) {
      llvm::IRBuilder<> builder(call);
      announce_allocated_type(*call, target_, own_cell(builder));
    }
    route_exceptions_through_resume(function_);

    std::vector<Instruction*> exits;
    for (BasicBlock& block : function_) {
      Instruction* last = block.getTerminator();
      if (!llvm::isa<llvm::ReturnInst, llvm::ResumeInst>(last) || jumps_.contains(last)) continue;
      // Nothing may stand between a guaranteed tail call and its return.
      Instruction* tail_call = block.getTerminatingMustTailCall();
      exits.push_back(tail_call != nullptr ? tail_call : last);
    }
    const std::vector<CallBase*> calls = calls_in(function_, [](const CallBase& call) {
      return !llvm::isa<llvm::CallInst>(call) || !is_jump(llvm::cast<llvm::CallInst>(call));
    });

    for (llvm::LandingPadInst* pad : own_pads)
      insert_resume(pad->getNextNode(), abi::kResumeAfterJump);
    for (CallBase* call : calls) note_if_external(*call);
    drop_needless_ends_of_calls();
    for (CallBase* call : calls) insert_around(*call);
    for (Instruction* exit : exits) insert_exit(exit);
    cursor_.drop_repeated(function_, entry_.cursor);
    move_cells_to_registers();

    compat::forget_memory_effects(function_);
    function_.removeFnAttr(llvm::Attribute::Speculatable);
    function_.addFnAttr(kSkipAttribute, "hooked");
  }

 private:
  // As abi::CallFacts::tail_callees. Code without hooks may pass a call on to any function.
  [[nodiscard]] uint32_t names_reached_by(const CallBase& call) const {
    const llvm::Function* callee = callee_of(call);
    if (callee == nullptr ||
        (!callee->isDeclarationForLinker() && callees_.hooked_callee(call) == nullptr))
      return abi::CallFacts::kAnyName;
    return 1U << abi::CallFacts::bit_for(descriptor_symbol(*callee).c_str());
  }

  [[nodiscard]] bool may_switch_stacks(const CallBase& call) const {
    return callees_.may_switch_stacks(call) && !is_exceptional(call);
  }

  // A test after every external call would cost a large program nine points. The runtime can do
  // without, but far more slowly, so they go where a switch is likely.
  [[nodiscard]] abi::CallFacts find_facts() const {
    abi::CallFacts facts{};
    for (const TailCall& one : tail_calls_) facts.tail_callees |= names_reached_by(*one.call);
    facts.tail_external_calls = external_calls_.count_of_last();
    for (const CallBase* call :
         calls_in(function_, [&](const CallBase& one) { return may_switch_stacks(one); })) {
      facts.may_switch_stacks = 1;
      if (function_.hasFnAttribute(kKeptBySourceAttribute) ||
          callees_.is_likely_to_switch_stacks(*call))
        facts.tests_every_call = 1;
    }
    return facts;
  }

  // It is noted on the call, which may yet be turned into an invoke.
  void choose_checks(CallBase& call) {
    const auto note = [&](const char* check) {
      call.addFnAttr(llvm::Attribute::get(function_.getContext(), check));
    };
    if (may_switch_stacks(call) &&
        (facts_.tests_every_call != 0 || external_calls_.number_of(call) == 0))
      note(kTestFlag), ++tests_;
    // The runtime cannot tell such a call from a tail call, so its callee may leave by a jump.
    if (facts_.tail_callees != 0 && !llvm::is_contained(calls_of(tail_calls_), &call) &&
        callees_.may_start_chain(call) && (names_reached_by(call) & facts_.tail_callees) != 0)
      note(kRestorePath);
  }

  BasicBlock* new_block(const char* name, BasicBlock* before = nullptr) {
    return BasicBlock::Create(function_.getContext(), name, &function_, before);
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

    builder.SetInsertPoint(body, body->getFirstInsertionPt());
    place_of_cell_ = place_of_position_ = reserve_in_frame(builder, 1);
    if (!calls_in(function_, moves_path).empty()) place_of_position_ = reserve_in_frame(builder, 1);
    hide_from_sanitizers(builder.CreateStore(entry_.cell, place_of_cell_));
    if (place_of_position_ != place_of_cell_)
      hide_from_sanitizers(builder.CreateStore(entry_.cell, place_of_position_));
  }

  llvm::Value* own_cell(llvm::IRBuilder<>& builder) const {
    return hide_from_sanitizers(builder.CreateLoad(word_type(builder), place_of_cell_));
  }

  // What is current while the function's own code runs: its cell, or a scope that it has begun.
  llvm::Value* position(llvm::IRBuilder<>& builder) const {
    return hide_from_sanitizers(builder.CreateLoad(word_type(builder), place_of_position_));
  }

  // Each test may give the cell a new value. Unoptimised code would keep each in a place of its
  // own, and thousands take the compiler minutes.
  void move_cells_to_registers() {
    constexpr unsigned kMostTests = 64;
    if (tests_ > (function_.hasOptNone() ? 0 : kMostTests)) return;
    std::vector<llvm::AllocaInst*> places{place_of_cell_};
    if (place_of_position_ != place_of_cell_) places.push_back(place_of_position_);
    llvm::DominatorTree dominators(function_);
    llvm::PromoteMemToReg(places, dominators);
    if (!entry_.cell->use_empty()) return;
    llvm::cast<Instruction>(entry_.cell)->eraseFromParent();
    cell_after_miss_->eraseFromParent();
  }

  void insert_counters_and_jumps() {
    llvm::SmallPtrSet<const Instruction*, 16> counters;
    if (counters_ != nullptr) {
      const auto node = [&](llvm::IRBuilder<>& builder) { return own_cell(builder); };
      for (Instruction* assembly : counters_->insert(target_, node)) {
        cursor_.note_harmless(assembly);
        counters.insert(assembly);
      }
    }
    for (const TailCall& one : tail_calls_) {
      std::vector<Instruction*> later = instructions_after(*one.call);
      llvm::erase_if(later, [&](const Instruction* next) { return !counters.contains(next); });
      insert_jump(one, later);
    }
  }

  // The callee then stands under this function, and the call that began the chain ends them all.
  void insert_jump(const TailCall& tail_call, const std::vector<Instruction*>& later_counters) {
    llvm::IRBuilder<> builder(tail_call.call);
    Instruction* placeholder =
        llvm::SplitBlockAndInsertIfThen(test_flag(builder, own_cell(builder), abi::kMustJump),
                                        tail_call.call, /*Unreachable=*/true, seldom(builder));
    builder.SetInsertPoint(placeholder);
    for (const Instruction* counter : later_counters) {
      llvm::Value* node = own_cell(builder);
      builder.Insert(counter->clone())->setOperand(0, node);
    }
    builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(needs_thunk(builder), placeholder,
                                                           /*Unreachable=*/false, seldom(builder)));
    Entry by_jump = entry_;
    by_jump.token = builder.CreateXor(entry_.token, abi::kExitNeedsThunk | abi::kExitByJump);
    target_.call_exit(builder, hooked_, by_jump);

    builder.SetInsertPoint(placeholder);
    if (const unsigned number = external_calls_.number_of(*tail_call.call); number != 0)
      note_external_call(builder, own_cell(builder), number);
    builder.SetCurrentDebugLocation(tail_call.call->getDebugLoc());
    jumps_.insert(create_jump(builder, tail_call));
    placeholder->eraseFromParent();
  }

  llvm::Value* test_flag(llvm::IRBuilder<>& builder, llvm::Value* cell, uint8_t flag) {
    Instruction* is_set = target_.test_flag(builder, cell, flag);
    cursor_.note_harmless(llvm::cast<Instruction>(is_set->getOperand(0)));
    return is_set;
  }

  llvm::Value* needs_thunk(llvm::IRBuilder<>& builder) const {
    return builder.CreateIsNotNull(builder.CreateAnd(entry_.token, abi::kExitNeedsThunk));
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
    llvm::SplitBlockAndInsertIfThenElse(needs_thunk(builder), before, &slow, &fast,
                                        seldom(builder));
    builder.SetInsertPoint(fast);
    create_assembly(builder, {"mov $1, ($0)", "r,r"}, {cursor_.load(builder), entry_.token});
    builder.SetInsertPoint(slow);
    if (parameters_) parameters_->pass_result(builder, *before);
    target_.call_exit(builder, hooked_, entry_);
    // If the path is another's, the runtime looks for the cell in the frame.
    if (facts_.may_switch_stacks != 0 || facts_.tail_callees != 0)
      create_assembly(builder, {"", "r"}, {position(builder)});
  }

  // `how` is 0, abi::kResumeAlways or abi::kResumeAfterJump.
  void insert_resume(Instruction* before, uintptr_t how = 0) {
    llvm::IRBuilder<> builder(before);
    const auto resume = [&](llvm::Value* cell) {
      return target_.call_resume(builder, hooked_, how != 0 ? builder.CreateOr(cell, how) : cell);
    };
    if (counts_after_fork_ && place_of_position_ != place_of_cell_)
      hide_from_sanitizers(builder.CreateStore(resume(own_cell(builder)), place_of_cell_));
    llvm::Value* cell = resume(position(builder));
    // A function may have thousands of landing pads, and no exception changes its tree.
    if (!before->getParent()->isLandingPad() || place_of_position_ != place_of_cell_)
      hide_from_sanitizers(builder.CreateStore(cell, place_of_position_));
  }

  void insert_checks(CallBase& call) {
    if (!call.hasFnAttr(kTestFlag) && !call.hasFnAttr(kRestorePath)) return;
    Instruction* after = point_after(call);
    llvm::IRBuilder<> builder(after);
    if (call.hasFnAttr(kTestFlag)) {
      insert_resume(
          llvm::SplitBlockAndInsertIfThen(test_flag(builder, position(builder), abi::kWatched),
                                          after, /*Unreachable=*/false, seldom(builder)));
    }
    if (!call.hasFnAttr(kRestorePath)) return;
    BasicBlock* before = after->getParent();
    BasicBlock* rest = before->splitBasicBlock(after, "callcap.restored");
    before->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(before);
    llvm::Value* cursor = cursor_.load_or_branch(builder, rest);
    create_assembly(builder, {"mov $1, ($0)", "r,r"}, {cursor, position(builder)});
    builder.CreateBr(rest);
  }

  Instruction* note_external_call(llvm::IRBuilder<>& builder, llvm::Value* cell, unsigned number) {
    const std::string text = llvm::formatv("movb $${0}, {1}($0)", number, abi::kCellExternalCall);
    Instruction* assembly = create_assembly(builder, {text, "r"}, {cell});
    cursor_.note_harmless(assembly);
    return assembly;
  }

  void note_if_external(CallBase& call) {
    const unsigned number = external_calls_.number_of(call);
    if (number == 0) return;
    llvm::IRBuilder<> builder(&call);
    llvm::Value* cell = own_cell(builder);
    if (may_change_tree_) cell = current_cell(builder, cell);
    beginnings_of_calls_.insert(note_external_call(builder, cell, number));
    builder.SetInsertPoint(point_after(call));
    ends_of_calls_.push_back(
        note_external_call(builder, may_change_tree_ ? cell : own_cell(builder), 0));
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
      if (!llvm::isa<llvm::PHINode, llvm::GetElementPtrInst>(next) &&
          !llvm::is_contained(next->operands(), place_of_cell_))
        --left;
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
    if (needs_record_first(call)) insert_resume(&call, abi::kResumeAlways);
    if (moves_path(call)) {
      llvm::IRBuilder<> builder(point_after(call));
      hide_from_sanitizers(
          builder.CreateStore(current_cell(builder, position(builder)), place_of_position_));
    } else if (may_return_on_other_path(call) || (counts_after_fork_ && may_fork(call))) {
      insert_resume(point_of_return_from_elsewhere(call),
                    may_fork(call) ? abi::kResumeAlways : abi::kResumeAfterJump);
    } else {
      insert_checks(call);
    }
    announce_to_runtime(call, target_);
  }

  // On a call after which the path may be another: by a switch of stacks, or by a chain of jumps.
  static constexpr const char* kTestFlag = "callcap-test-flag";
  static constexpr const char* kRestorePath = "callcap-restore-path";

  llvm::Function& function_;
  const Target& target_;
  const Callees& callees_;
  BlockCounters* counters_;  // May be null.
  CursorLoads cursor_;
  std::optional<Parameters> parameters_;
  std::vector<TailCall> tail_calls_;
  ExternalCalls external_calls_;
  abi::CallFacts facts_;
  Descriptor descriptor_;
  Hooked hooked_;
  bool may_change_tree_;
  bool counts_after_fork_;  // The child then goes on with line counters of its own.
  unsigned tests_ = 0;
  Entry entry_;
  Instruction* cell_after_miss_ = nullptr;
  llvm::AllocaInst* place_of_cell_ = nullptr;
  llvm::AllocaInst* place_of_position_ = nullptr;   // The same, unless the function begins scopes.
  llvm::SmallPtrSet<const Instruction*, 4> jumps_;  // Their returns.
  llvm::SmallPtrSet<const Instruction*, 16> beginnings_of_calls_;
  std::vector<Instruction*> ends_of_calls_;
};

}  // namespace

llvm::PreservedAnalyses HookPass::run(llvm::Module& module,
                                      llvm::ModuleAnalysisManager& analyses) const {
  const std::unique_ptr<Target> target = Target::of(module);
  if (target == nullptr) {
    llvm::errs() << "callcap: warning: only x86-64 and i386 Linux are supported; code for "
                 << llvm::Triple(module.getTargetTriple()).str() << " gets no hooks\n";
    return llvm::PreservedAnalyses::all();
  }
  finish_coroutines(module, analyses);
  const Options options = find_options(module);
  const Callees callees(module);
  auto& by_function =
      analyses.getResult<llvm::FunctionAnalysisManagerModuleProxy>(module).getManager();
  Checksums checksums;
  for (llvm::Function& function : module) {
    if (!wants_hooks(function)) continue;
    remark(function, "hooked", "it is still a function after inlining");
    announce_split_scopes(function);
    by_function.invalidate(function, llvm::PreservedAnalyses::none());
    std::optional<BlockCounters> counters;
    if (options.lines) counters.emplace(function, by_function, checksums, level_);
    if (counters && !counters->fits()) {
      remark(function, "hooked", "it has too many branches and calls to count its lines");
      counters.reset();
    }
    FunctionHooks(function, *target, callees, options.parameters, counters ? &*counters : nullptr)
        .insert();
    by_function.invalidate(function, llvm::PreservedAnalyses::none());
  }
  emit_cursor_copy(module);
  return llvm::PreservedAnalyses::none();
}

}  // namespace callcap::plugin
