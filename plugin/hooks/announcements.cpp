#include "plugin/hooks/announcements.h"

#include <linux/prctl.h>
#include <sched.h>
#include <sys/resource.h>

#include <optional>

#include "common/abi/hooks.h"
#include "common/abi/standby.h"
#include "plugin/base/assembly.h"
#include "plugin/base/instructions.h"
#include "plugin/base/notes.h"

namespace callcap::plugin {
namespace {

using llvm::CallBase;

abi::Ending ending_caused_by(const CallBase& call) {
  if (calls_any(call, {"_exit", "_Exit", "quick_exit"}) && call.arg_size() == 1 &&
      call.getArgOperand(0)->getType()->isIntegerTy(32)) {
    return abi::Ending::kExit;
  }
  const bool execs = calls_any(call, {"execl", "execle", "execlp", "execv", "execve", "execveat",
                                      "execvp", "execvpe", "fexecve"});
  return execs ? abi::Ending::kExec : abi::Ending::kUnknown;
}

void announce_ending(CallBase& call, abi::Ending ending) {
  llvm::IRBuilder<> builder(&call);
  const auto announce = [&](abi::Ending what, llvm::Value* status) {
    call_runtime(builder, abi::kLeavingSymbol,
                 {builder.getInt32(static_cast<uint32_t>(what)), status});
  };
  announce(ending, ending == abi::Ending::kExit ? call.getArgOperand(0) : builder.getInt32(0));
  if (ending == abi::Ending::kExit) return;
  builder.SetInsertPoint(point_after(call));
  announce(abi::Ending::kUnknown, builder.getInt32(0));
}

bool may_limit(const CallBase& call, std::initializer_list<uint64_t> resources) {
  const auto may_be_one = [&](unsigned index) {
    if (index >= call.arg_size()) return false;
    const auto* resource = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(index));
    return resource == nullptr || llvm::is_contained(resources, resource->getZExtValue());
  };
  return (calls_any(call, {"setrlimit", "setrlimit64"}) && may_be_one(0)) ||
         (calls_any(call, {"prlimit", "prlimit64"}) && may_be_one(1));
}

bool may_limit_memory(const CallBase& call) {
  return calls_any(call, {"mlockall"}) || may_limit(call, {RLIMIT_AS, RLIMIT_DATA});
}

bool may_clone_process(const CallBase& call) {
  if (!calls_any(call, {"clone"}) || call.arg_size() < 4) return false;
  const auto* flags = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(2));
  return flags == nullptr || (flags->getZExtValue() & CLONE_VM) == 0;
}

std::optional<abi::FilterCall> filter_call_in(const CallBase& call, const Target& target) {
  if (call.arg_size() == 0) return std::nullopt;
  if (may_limit_memory(call)) return abi::FilterCall::kMemoryLimit;
  if (may_clone_process(call)) return abi::FilterCall::kClone;
  const auto* first = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(0));
  if (calls_any(call, {"prctl"}) && (first == nullptr || first->equalsInt(PR_SET_SECCOMP)))
    return abi::FilterCall::kPrctl;
  if (calls_any(call, {"syscall"}) &&
      (first == nullptr || target.may_install_filter(first->getZExtValue())))
    return abi::FilterCall::kSyscall;
  // Where a library is built with hooks, its own call of the kernel says more.
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration()) return std::nullopt;
  if (calls_any(call, {"seccomp_load"})) return abi::FilterCall::kLibseccomp;
  if (calls_any(call, {"minijail_enter"})) return abi::FilterCall::kOpaque;
  return std::nullopt;
}

void announce_filter(CallBase& call, abi::FilterCall kind) {
  llvm::IRBuilder<> builder(&call);
  std::vector<llvm::Value*> given(call.arg_begin(), call.arg_end());
  if (kind == abi::FilterCall::kLibseccomp) {
    llvm::Module& module = *call.getModule();
    llvm::Function* export_bpf = module.getFunction("seccomp_export_bpf");
    given.push_back(export_bpf != nullptr
                        ? export_bpf
                        : llvm::Function::Create(call.getFunctionType(),
                                                 llvm::GlobalValue::ExternalWeakLinkage,
                                                 "seccomp_export_bpf", module));
  }
  llvm::IntegerType* word = word_type(builder);
  std::vector<llvm::Value*> arguments(5, llvm::ConstantInt::get(word, 0));
  arguments[0] = builder.getInt32(static_cast<uint32_t>(kind));
  for (size_t index = 0; index < std::min<size_t>(given.size(), 4); ++index) {
    const llvm::Type* type = given[index]->getType();
    if (type->isPointerTy()) arguments[index + 1] = builder.CreatePtrToInt(given[index], word);
    if (type->isIntegerTy()) arguments[index + 1] = builder.CreateZExtOrTrunc(given[index], word);
  }
  call_runtime(builder, abi::kBeforeFilterSymbol, arguments);
}

bool may_change_user(const CallBase& call) {
  return calls_any(call, {"setuid", "setreuid", "setresuid", "setns", "unshare"});
}

bool starts_thread(const CallBase& call) {
  return calls_any(call, {"pthread_create"}) && call.arg_size() == 4 &&
         call.getArgOperand(1)->getType()->isPointerTy();
}

// Frames with hooks are larger, so the runtime makes stacks larger too.
void announce_thread(CallBase& call) {
  llvm::IRBuilder<> builder(&call);
  llvm::Value* given = call.getArgOperand(1);
  llvm::AllocaInst* room =
      llvm::IRBuilder<>(&call.getFunction()->getEntryBlock().front())
          .CreateAlloca(llvm::ArrayType::get(builder.getInt64Ty(),
                                             abi::kRoomForThreadAttributes / sizeof(uint64_t)));
  call.setArgOperand(
      1, call_runtime(builder, abi::kThreadAttributesSymbol, {given, room}, given->getType()));
  if (auto* plain = llvm::dyn_cast<llvm::CallInst>(&call)) plain->setTailCall(false);
}

bool names_thread(const CallBase& call) {
  if (call.arg_size() < 2 || !call.getType()->isIntegerTy(32)) return false;
  const auto* first = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(0));
  return calls_any(call, {"pthread_setname_np"}) ||
         (calls_any(call, {"prctl"}) && first != nullptr && first->equalsInt(PR_SET_NAME));
}

void announce_name(CallBase& call) {
  llvm::IRBuilder<> builder(&call);
  llvm::IntegerType* word = word_type(builder);
  const auto argument = [&](unsigned index) {
    llvm::Value* value = call.getArgOperand(index);
    return value->getType()->isPointerTy() ? builder.CreatePtrToInt(value, word)
                                           : builder.CreateZExtOrTrunc(value, word);
  };
  llvm::Value* tid = llvm::ConstantInt::get(word, 0);
  if (!calls_any(call, {"prctl"}))
    tid = builder.CreateCall(
        call.getModule()->getOrInsertFunction(abi::kThreadIdSymbol, word, word), {argument(0)});
  builder.SetInsertPoint(point_after(call));
  call_runtime(builder, abi::kThreadNamedSymbol, {tid, argument(1), &call});
}

}  // namespace

void announce_to_runtime(CallBase& call, const Target& target) {
  if (names_thread(call)) announce_name(call);
  if (const auto kind = filter_call_in(call, target)) announce_filter(call, *kind);
  if (const abi::Ending ending = ending_caused_by(call); ending != abi::Ending::kUnknown)
    announce_ending(call, ending);
  if (starts_thread(call)) announce_thread(call);
  if (may_limit_memory(call)) emit_note(*call.getModule(), abi::NoteType::kLimitsMemory);
  if (may_limit(call, {RLIMIT_STACK}) || may_change_user(call)) {
    llvm::IRBuilder<> builder(point_after(call));
    call_runtime(builder,
                 may_change_user(call) ? abi::kUserChangedSymbol : abi::kLimitsChangedSymbol, {});
  }
}

bool is_announced(const CallBase& call, const Target& target) {
  return names_thread(call) || filter_call_in(call, target) || starts_thread(call) ||
         may_change_user(call) || ending_caused_by(call) != abi::Ending::kUnknown ||
         may_limit(call, {RLIMIT_STACK});
}

}  // namespace callcap::plugin
