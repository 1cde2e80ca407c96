// runtime/arch/thunks_i386.S describes the four words that the thunks take.
#include "abi/hooks.h"
#include "plugin/base/assembly.h"
#include "plugin/base/instructions.h"
#include "plugin/target/target.h"

namespace callcap::plugin {
namespace {

llvm::Value* call_thunk(llvm::IRBuilder<>& builder, const std::string& thunk,
                        const Hooked& function, const Entry& entry) {
  llvm::Type* word = word_type(builder);
  const auto store = [&](llvm::Value* value, unsigned index) {
    hide_from_sanitizers(
        builder.CreateStore(value, builder.CreateConstGEP1_32(word, entry.start, index), true));
  };
  if (entry.token != nullptr) store(entry.token, 0);
  store(builder.CreatePtrToInt(function.descriptor, word), 3);
  llvm::Constant* pointer = builder.GetInsertBlock()->getModule()->getOrInsertGlobal(
      thunk + abi::kThunkPointerSuffix, word);
  return create_assembly(
      builder, {"call *$2", std::string("={ecx},{ecx},r,~{memory},") + kClobbersFlags, 1},
      {entry.start, hide_from_sanitizers(builder.CreateLoad(word, pointer, true))});
}

class I386 : public Target {
  [[nodiscard]] bool can_go_frameless() const override { return false; }

  [[nodiscard]] bool may_install_filter(uint64_t system_call) const override {
    return system_call == 172 || system_call == 354;  // prctl and seccomp
  }

  [[nodiscard]] std::string increment(const std::string& address) const override {
    return "addl $$1, " + address + "\nadcl $$0, 4+" + address;
  }

  // Only the compiler knows where the GOT is.
  llvm::Instruction* load_thread(llvm::IRBuilder<>& builder) const override {
    llvm::Function& function = *builder.GetInsertBlock()->getParent();
    auto* variable = llvm::cast<llvm::GlobalVariable>(
        function.getParent()->getOrInsertGlobal(abi::kThreadSymbol, word_type(builder)));
    variable->setThreadLocalMode(llvm::GlobalValue::InitialExecTLSModel);
    // With this attribute the compiler may reuse the thread pointer from before a fiber switch.
    function.removeFnAttr("indirect-tls-seg-refs");
    return hide_from_sanitizers(builder.CreateLoad(word_type(builder), variable, true));
  }

  Entry call_enter(llvm::IRBuilder<>& builder, const Hooked& function) const override {
    Entry entry{.start = reserve_in_frame(builder, 4)};
    entry.token = call_thunk(builder, abi::kEnterSymbol, function, entry);
    return entry;
  }

  void call_exit(llvm::IRBuilder<>& builder, const Hooked& function,
                 const Entry& entry) const override {
    call_thunk(builder, abi::kExitSymbol, function, entry);
  }

  void call_resume(llvm::IRBuilder<>& builder, const Hooked& function,
                   const Entry& entry) const override {
    call_thunk(builder, abi::kResumeSymbol, function, entry);
  }
};

}  // namespace

std::unique_ptr<Target> make_i386() { return std::make_unique<I386>(); }

}  // namespace callcap::plugin
