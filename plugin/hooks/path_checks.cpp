#include "plugin/hooks/path_checks.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InlineAsm.h>

#include "plugin/base/instructions.h"
#include "plugin/choose/select.h"
#include "plugin/hooks/descriptor.h"
#include "plugin/hooks/scopes.h"

namespace callcap::plugin {
namespace {

using llvm::CallBase;
using llvm::Instruction;

// What must follow a call. It is noted on the call, which may yet be turned into an invoke.
constexpr const char* kTestFlag = "callcap-test-flag";
constexpr const char* kRestorePath = "callcap-restore-path";
constexpr const char* kHoldCell = "callcap-hold-cell";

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

// As abi::CallFacts::tail_callees. Code without hooks may pass a call on to any function.
uint32_t names_reached_by(const CallBase& call, const Callees& callees) {
  const llvm::Function* callee = callee_of(call);
  if (callee == nullptr ||
      (!callee->isDeclarationForLinker() && callees.hooked_callee(call) == nullptr))
    return abi::CallFacts::kAnyName;
  return 1U << abi::CallFacts::bit_for(descriptor_symbol(*callee).c_str());
}

// `how` is 0, abi::kResumeAlways or abi::kResumeAfterJump.
llvm::Value* resume(llvm::IRBuilder<>& builder, const HookTools& tools, llvm::Value* cell,
                    uintptr_t how) {
  return tools.target.call_resume(builder, tools.function,
                                  how != 0 ? builder.CreateOr(cell, how) : cell);
}

void insert_resume(Instruction* before, const HookTools& tools, uintptr_t how) {
  llvm::IRBuilder<> builder(before);
  // A forked child goes on with line counters of its own.
  if (how == abi::kResumeAlways && tools.cell.has_own_position() && tools.function.counts_blocks)
    tools.cell.store(builder, resume(builder, tools, tools.cell.load(builder), how));
  tools.cell.set_position(builder, resume(builder, tools, tools.cell.position(builder), how));
}

using Blocks = llvm::df_iterator_default_set<llvm::BasicBlock*>;

Blocks blocks_that_lead_to_a_return(llvm::Function& function) {
  Blocks found;
  for (llvm::BasicBlock& block : function) {
    if (!llvm::isa<llvm::ReturnInst>(block.getTerminator())) continue;
    for ([[maybe_unused]] const llvm::BasicBlock* _ :
         llvm::inverse_depth_first_ext(&block, found)) {
    }
  }
  return found;
}

// Makes no code, but the cell stays in a register or in the frame until here.
void hold_cell(Instruction* before, const HookTools& tools) {
  llvm::IRBuilder<> builder(before);
  llvm::Value* cell = tools.cell.position(builder);
  auto* type = llvm::FunctionType::get(builder.getVoidTy(), {cell->getType()}, /*isVarArg=*/false);
  builder.CreateCall(llvm::InlineAsm::get(type, "", "r", /*hasSideEffects=*/true), {cell});
}

void insert_chosen_checks(CallBase& call, const HookTools& tools) {
  if (call.hasFnAttr(kHoldCell)) hold_cell(point_after(call), tools);
  if (!call.hasFnAttr(kTestFlag) && !call.hasFnAttr(kRestorePath)) return;
  Instruction* after = point_after(call);
  llvm::IRBuilder<> builder(after);
  if (call.hasFnAttr(kTestFlag)) {
    llvm::Value* is_watched =
        tools.cursor.test_flag(builder, tools.cell.position(builder), abi::kWatched);
    insert_resume(
        llvm::SplitBlockAndInsertIfThen(is_watched, after, /*Unreachable=*/false, seldom(builder)),
        tools, 0);
    builder.SetInsertPoint(after);
  }
  if (call.hasFnAttr(kRestorePath))
    tools.cursor.set_current_cell(builder, tools.cell.position(builder));
}

}  // namespace

bool needs_runtime_around(const CallBase& call) {
  return may_fork(call) || needs_record_first(call);
}

PathChecks::PathChecks(llvm::Function& function, const Callees& callees,
                       const ExternalCalls& external_calls, llvm::ArrayRef<CallBase*> last_calls) {
  const auto note = [&](CallBase& call, const char* check) {
    call.addFnAttr(llvm::Attribute::get(function.getContext(), check));
  };
  for (const CallBase* call : last_calls) facts_.tail_callees |= names_reached_by(*call, callees);
  facts_.tail_external_calls = external_calls.count_of_last();
  // The runtime cannot tell such a call from a tail call, so its callee may leave by a jump.
  for (CallBase* call : calls_in(function, calls_function)) {
    if (!last_calls.empty() && !llvm::is_contained(last_calls, call) &&
        callees.may_start_chain(*call) &&
        (names_reached_by(*call, callees) & facts_.tail_callees) != 0)
      note(*call, kRestorePath);
  }

  // A test after every external call would cost PostgreSQL five points or more. The runtime can do
  // without, but far more slowly, so tests go where a switch is likely, or would lose a scope.
  const std::vector<CallBase*> suspects = calls_in(function, [&](const CallBase& call) {
    return callees.may_switch_stacks(call) && !is_exceptional(call);
  });
  const auto is_likely = [](const CallBase* call) {
    return Callees::is_likely_to_switch_stacks(*call);
  };
  if (suspects.empty()) return;
  facts_.may_switch_stacks = 1;
  if (!function.hasFnAttribute(kKeptBySourceAttribute) && calls_in(function, moves_path).empty() &&
      llvm::none_of(suspects, is_likely)) {
    // The runtime then looks for the cell, which only an exit hook would otherwise keep.
    const Blocks returning = blocks_that_lead_to_a_return(function);
    for (CallBase* call : suspects) {
      if (!returning.contains(call->getParent()) && external_calls.number_of(*call) == 0)
        note(*call, kHoldCell);
    }
    return;
  }
  facts_.tests_every_call = 1;
  for (CallBase* call : suspects) note(*call, kTestFlag);
}

void PathChecks::follow_starts(llvm::ArrayRef<CallBase*> calls, const HookTools& tools) {
  for (CallBase* call : calls) {
    if (!call->hasFnAttr(kMayStartAttribute)) continue;
    Instruction* after = point_after(*call);
    llvm::IRBuilder<> builder(after);
    llvm::Value* is_idle = tools.cursor.test_flag(builder, tools.cell.load(builder), abi::kWatched);
    insert_resume(llvm::SplitBlockAndInsertIfThen(is_idle, after, /*Unreachable=*/false), tools,
                  abi::kResumeAlways);
  }
}

void PathChecks::insert(llvm::ArrayRef<llvm::LandingPadInst*> pads, llvm::ArrayRef<CallBase*> calls,
                        const HookTools& tools) {
  for (llvm::LandingPadInst* pad : pads) {
    llvm::IRBuilder<> builder(pad->getNextNode());
    llvm::Value* cell = resume(builder, tools, tools.cell.position(builder), abi::kResumeAfterJump);
    if (tools.cell.has_own_position()) tools.cell.set_position(builder, cell);
  }
  for (CallBase* call : calls) {
    if (needs_record_first(*call)) insert_resume(call, tools, abi::kResumeAlways);
    if (moves_path(*call)) {
      llvm::IRBuilder<> builder(point_after(*call));
      llvm::Value* current = tools.cursor.current_cell(builder, tools.cell.position(builder));
      tools.cell.set_position(builder, current);
    } else if (may_return_on_other_path(*call) ||
               (tools.function.counts_blocks && may_fork(*call))) {
      insert_resume(point_of_return_from_elsewhere(*call), tools,
                    may_fork(*call) ? abi::kResumeAlways : abi::kResumeAfterJump);
    } else {
      insert_chosen_checks(*call, tools);
    }
  }
}

}  // namespace callcap::plugin
