#include "plugin/hooks/hook.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <optional>

#include "common/abi/hooks.h"
#include "plugin/base/assembly.h"
#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/base/notes.h"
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
#include "plugin/hooks/own_cell.h"
#include "plugin/hooks/parameters.h"
#include "plugin/hooks/path_checks.h"
#include "plugin/hooks/scopes.h"
#include "plugin/hooks/tail_calls.h"
#include "plugin/hooks/two_bodies.h"
#include "plugin/hooks/unwinding.h"
#include "plugin/lines/block_counters.h"

namespace callcap::plugin {
namespace {

using llvm::BasicBlock;
using llvm::CallBase;
using llvm::Instruction;

// Straight code has registers to spare, and a frame would be much of its cost. Under LTO
// it is better off being inlined.
bool needs_no_frame(const llvm::Function& function, const Target& target) {
  return target.can_go_frameless() && !is_for_link_time_optimizer(*function.getParent()) &&
         !function.hasFnAttribute(llvm::Attribute::AlwaysInline) && is_straight_code(function);
}

std::vector<TailCall> find_chaining_calls(llvm::Function& function, const Callees& callees,
                                          const Target& target) {
  std::vector<TailCall> found = find_tail_calls(function);
  llvm::erase_if(found, [&](const TailCall& one) {
    return !callees.may_start_chain(*one.call) || needs_runtime_around(*one.call) ||
           is_announced(*one.call, target);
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
        counters_(counters),
        cursor_(*function.getParent(), target),
        parameters_(with_parameters ? std::optional<Parameters>(function) : std::nullopt),
        tail_calls_(find_chaining_calls(function, callees, target)),
        external_calls_(function, calls_of(tail_calls_)),
        checks_(function, callees, external_calls_, calls_of(tail_calls_)),
        descriptor_(emit_descriptor(
            function, {.signature = parameters_ ? parameters_->signature() : "",
                       .cursor_offset = cursor_.offset_variable(),
                       .line_table = counters != nullptr ? counters->encoded_table() : "",
                       .call_facts = checks_.facts(),
                       .external_calls = external_calls_.names()})),
        hooked_{.id = descriptor_.id,
                .descriptor = descriptor_.global,
                .is_frameless = !with_parameters && needs_no_frame(function, target),
                .counts_blocks = counters != nullptr} {}

  // Returns its descriptor.
  llvm::GlobalVariable& insert() {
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
    insert_enter();
    insert_counters_and_jumps();
    // Before a call is turned into an invoke, which drops its type.
    for (CallBase* call : calls_in(function_, names_allocated_type)) {
      llvm::IRBuilder<> builder(call);
      announce_allocated_type(*call, target_, cell_.load(builder));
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

    const HookTools tools{target_, hooked_, cursor_, cell_};
    external_calls_.insert_notes(calls, tools);
    PathChecks::insert(own_pads, calls, tools);
    PathChecks::follow_starts(calls, tools);
    for (CallBase* call : calls) announce_to_runtime(*call, target_);
    for (Instruction* exit : exits) insert_exit(exit);
    cursor_.drop_repeated(function_, entry_.cursor);
    cell_.move_to_registers();
    drop_cell_if_unused();

    compat::forget_memory_effects(function_);
    function_.removeFnAttr(llvm::Attribute::Speculatable);
    function_.addFnAttr(kSkipAttribute, "hooked");
    return *descriptor_.global;
  }

 private:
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
    cell_.create(builder, entry_.cell, !calls_in(function_, moves_path).empty());
  }

  void drop_cell_if_unused() {
    if (!entry_.cell->use_empty()) return;
    llvm::cast<Instruction>(entry_.cell)->eraseFromParent();
    cell_after_miss_->eraseFromParent();
  }

  void insert_counters_and_jumps() {
    llvm::SmallPtrSet<const Instruction*, 16> counters;
    if (counters_ != nullptr) {
      const auto node = [&](llvm::IRBuilder<>& builder) { return cell_.load(builder); };
      for (Instruction* assembly : counters_->insert(target_, node)) {
        cursor_.note_harmless(assembly);
        // One that adds up bytes needs the call's result.
        if (!llvm::isa<Instruction>(assembly->getOperand(1))) counters.insert(assembly);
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
    Instruction* placeholder = llvm::SplitBlockAndInsertIfThen(
        cursor_.test_flag(builder, cell_.load(builder), abi::kMustJump), tail_call.call,
        /*Unreachable=*/true, seldom(builder));
    builder.SetInsertPoint(placeholder);
    builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(needs_thunk(builder), placeholder,
                                                           /*Unreachable=*/false, seldom(builder)));
    BasicBlock* timed = builder.GetInsertBlock();
    BasicBlock* leaving = timed->splitBasicBlock(builder.GetInsertPoint());
    timed->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(timed);
    llvm::Value* stays = builder.CreateAnd(target_.load_start(builder, entry_), abi::kMayStay);
    builder.CreateCondBr(builder.CreateIsNotNull(stays), tail_call.call->getParent(), leaving);
    builder.SetInsertPoint(leaving->getTerminator());
    Entry by_jump = entry_;
    by_jump.token = builder.CreateXor(entry_.token, abi::kExitNeedsThunk | abi::kExitByJump);
    target_.call_exit(builder, hooked_, by_jump);

    builder.SetInsertPoint(placeholder);
    for (const Instruction* counter : later_counters) {
      llvm::Value* node = cell_.load(builder);
      builder.Insert(counter->clone())->setOperand(0, node);
    }
    if (const unsigned number = external_calls_.number_of(*tail_call.call); number != 0)
      note_external_call(builder, cell_.load(builder), number, cursor_);
    builder.SetCurrentDebugLocation(tail_call.call->getDebugLoc());
    jumps_.insert(create_jump(builder, tail_call));
    placeholder->eraseFromParent();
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
    target_.store_word(builder, cursor_.load(builder), entry_.token);
    builder.SetInsertPoint(slow);
    // A chain of jumps leaves its last link current, and the thunk must know which call is ending.
    if (!tail_calls_.empty()) cursor_.set_current_cell(builder, cell_.position(builder));
    builder.SetInsertPoint(slow);
    if (parameters_) parameters_->pass_result(builder, *before);
    target_.call_exit(builder, hooked_, entry_);
    // If the path is another's, the runtime looks for the cell in the frame.
    if (checks_.facts().may_switch_stacks != 0)
      create_assembly(builder, {"", "r"}, {cell_.position(builder)});
  }

  llvm::Function& function_;
  const Target& target_;
  BlockCounters* counters_;  // May be null.
  CursorLoads cursor_;
  std::optional<Parameters> parameters_;
  std::vector<TailCall> tail_calls_;
  ExternalCalls external_calls_;
  PathChecks checks_;
  Descriptor descriptor_;
  Hooked hooked_;
  Entry entry_;
  Instruction* cell_after_miss_ = nullptr;
  OwnCell cell_;
  llvm::SmallPtrSet<const Instruction*, 4> jumps_;  // Their returns.
};

}  // namespace

llvm::PreservedAnalyses HookPass::run(llvm::Module& module,
                                      llvm::ModuleAnalysisManager& analyses) const {
  const std::unique_ptr<Target> target = Target::of(module);
  if (target == nullptr) {
    llvm::errs() << "callcap: warning: only Linux on " << Target::kNames
                 << " is supported; code for " << llvm::Triple(module.getTargetTriple()).str()
                 << " gets no hooks\n";
    return llvm::PreservedAnalyses::all();
  }
  finish_coroutines(module, analyses);
  const Options options = find_options(module);
  const Callees callees(module, *target);
  auto& by_function =
      analyses.getResult<llvm::FunctionAnalysisManagerModuleProxy>(module).getManager();
  Checksums checksums;
  std::optional<TwoBodies> two_bodies;
  if (options.standby) two_bodies.emplace(module, *target, callees);
  std::vector<llvm::Function*> chosen;
  for (llvm::Function& function : module) {
    if (wants_hooks(function)) chosen.push_back(&function);
  }
  for (llvm::Function* original : chosen) {
    remark(*original, "hooked", "it is still a function after inlining");
    llvm::Function& function = two_bodies ? two_bodies->body_for_hooks(*original) : *original;
    announce_split_scopes(function);
    by_function.invalidate(function, llvm::PreservedAnalyses::none());
    std::optional<BlockCounters> counters;
    if (options.lines) counters.emplace(function, by_function, checksums, level_);
    if (counters && !counters->fits()) {
      remark(function, "hooked", "it has too many branches and calls to count its lines");
      counters.reset();
    }
    llvm::GlobalVariable& descriptor = FunctionHooks(function, *target, callees, options.parameters,
                                                     counters ? &*counters : nullptr)
                                           .insert();
    if (two_bodies) two_bodies->connect(*original, descriptor);
    by_function.invalidate(function, llvm::PreservedAnalyses::none());
  }
  if (two_bodies) two_bodies->finish();
  const llvm::Function* main = module.getFunction("main");
  if (!two_bodies && main != nullptr && !main->isDeclaration())
    emit_note(module, abi::NoteType::kOrdinaryMain);
  emit_cursor_copy(module);
  return llvm::PreservedAnalyses::none();
}

}  // namespace callcap::plugin
