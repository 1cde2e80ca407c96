// runtime/arch/thunks_x86_64.S describes each thunk's registers.
#include "abi/hooks.h"
#include "plugin/base/assembly.h"
#include "plugin/base/instructions.h"
#include "plugin/target/target.h"

namespace callcap::plugin {
namespace {

// Stack-aligning assembly turns off the red zone, which the call would overwrite, in whatever
// function it ends up; but it costs a leaf function a frame.
Assembly thunk_call(const Hooked& function, const std::string& thunk, unsigned results,
                    const std::string& registers) {
  return {"call *" + thunk + "@GOTPCREL(%rip)", registers + kClobbersFlags, results,
          !function.is_frameless};
}

class X86_64 : public Target {
  [[nodiscard]] bool can_go_frameless() const override { return true; }

  [[nodiscard]] bool may_install_filter(uint64_t system_call) const override {
    return system_call == 157 || system_call == 317;  // prctl and seccomp
  }

  [[nodiscard]] std::string increment(const std::string& address) const override {
    return "incq " + address;
  }

  // In a program the linker turns the first load into a constant.
  llvm::Instruction* load_thread(llvm::IRBuilder<>& builder) const override {
    return create_assembly(builder, {"movq " + std::string(abi::kThreadSymbol) +
                                         "@gottpoff(%rip), $0\nmovq %fs:($0), $0",
                                     "=r", 1});
  }

  Entry call_enter(llvm::IRBuilder<>& builder, const Hooked& function) const override {
    Assembly call = thunk_call(function, abi::kEnterSymbol, 3, "={r11},={r10},=r,{r11},~{rax},");
    call.text += "\nmovq %rax, $2";  // The function will want rax for its result.
    llvm::Value* results = create_assembly(builder, call, {function.descriptor});
    Entry entry{.token = builder.CreateExtractValue(results, 0),
                .thread = builder.CreateExtractValue(results, 2),
                .start = builder.CreateExtractValue(results, 1)};
    if (function.is_frameless) return entry;
    // In the frame the start time costs an untimed call no register.
    llvm::Value* place = reserve_in_frame(builder, 1);
    hide_from_sanitizers(builder.CreateStore(entry.start, place, true));
    entry.start = place;
    return entry;
  }

  void call_exit(llvm::IRBuilder<>& builder, const Hooked& function,
                 const Entry& entry) const override {
    llvm::Value* start =
        function.is_frameless
            ? entry.start
            : hide_from_sanitizers(builder.CreateLoad(word_type(builder), entry.start, true));
    create_assembly(builder,
                    thunk_call(function, abi::kExitSymbol, 3,
                               "={rdi},={rsi},={r10},{rdi},{rsi},{r10},~{rcx},~{r8},~{r9},~{r11},"),
                    {entry.token, function.descriptor, start});
  }

  void call_resume(llvm::IRBuilder<>& builder, const Hooked& function,
                   const Entry& entry) const override {
    create_assembly(builder,
                    thunk_call(function, abi::kResumeSymbol, 2,
                               "={rdi},={rsi},{rdi},{rsi},~{rcx},~{r8},~{r9},~{r10},~{r11},"),
                    {entry.token, function.descriptor});
  }
};

}  // namespace

std::unique_ptr<Target> make_x86_64() { return std::make_unique<X86_64>(); }

}  // namespace callcap::plugin
