// runtime/arch/thunks_x86_64.S describes each thunk's registers.
#include <llvm/Support/FormatVariadic.h>

#include "common/abi/hooks.h"
#include "plugin/base/assembly.h"
#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/target/x86.h"

namespace callcap::plugin {
namespace {

// Stack-aligning assembly turns off the red zone, which the call would overwrite, in whatever
// function it ends up; but it costs a leaf function a frame.
Assembly thunk_call(const Hooked& function, const std::string& thunk, unsigned results,
                    const std::string& registers) {
  return {"call *" + thunk + "@GOTPCREL(%rip)", registers + kClobbersFlags, results,
          !function.is_frameless};
}

class X86_64 : public X86 {
  [[nodiscard]] bool can_go_frameless() const override { return true; }

  [[nodiscard]] bool may_install_filter(uint64_t system_call) const override {
    return system_call == 157 || system_call == 317;  // prctl and seccomp
  }

  // In a program the linker turns the load from the GOT into a constant.
  llvm::Instruction* load_cursor(llvm::IRBuilder<>& builder, llvm::Value* offset) const override {
    if (offset != nullptr)
      return create_x86_assembly(builder, {"movq %fs:($1), $0", "=r,r", 1}, {offset});
    return create_x86_assembly(builder, {"movq " + std::string(abi::kCursorSymbol) +
                                             "@gottpoff(%rip), $0\nmovq %fs:($0), $0",
                                         "=r", 1});
  }

  // $0 token, $1 cell, $2 scratch, $3 cursor, then the label.
  Entry try_fast_enter(llvm::IRBuilder<>& builder, const Hooked& function, llvm::Value* cursor,
                       llvm::BasicBlock* hit, llvm::BasicBlock* miss) const override {
    const std::string to_node =
        llvm::formatv("movslq {0}($1), $2\nleaq ($1,$2,{1}), $1\n", abi::kCellRow, abi::kRowUnit);
    const std::string text = llvm::formatv(
        "movq ($3), $0\n"
        "movslq {0}($0), $1\n"
        "imull $${1}, {2}($3), ${{2:k}\n"
        "leaq {3}($0,$1,{4}), $1\n"
        "cmpl ${{2:k}, {5}($1)\n"
        "jne ${{4:l}\n"
        "incq ($1)\n"
        "{6}movq $1, ($3)",
        abi::kCellRow, static_cast<int32_t>(abi::key_of(function.id)), abi::kCursorStamp,
        abi::column_of(function.id) * abi::kCellSize, abi::kRowUnit, abi::kCellKey,
        function.counts_blocks ? to_node : "");
    llvm::Value* outputs =
        compat::create_asm_goto(builder, words(builder, 3), in_any_syntax(text), "=&r,=&r,=&r,r,",
                                kClobbersFlags, {cursor}, hit, miss);
    llvm::IRBuilder<> after(hit);
    return {after.CreateExtractValue(outputs, 0), after.CreateExtractValue(outputs, 1), cursor};
  }

  Entry call_enter(llvm::IRBuilder<>& builder, const Hooked& function) const override {
    Assembly call =
        thunk_call(function, abi::kEnterSymbol, 3, "={r11},={r10},=r,{r11},{r10},~{rax},");
    call.text += "\nmovq %rax, $2";  // The function will want rax for its result.
    llvm::Value* results =
        create_x86_assembly(builder, call, {function.descriptor, place_of_return_address(builder)});
    Entry entry{.token = builder.CreateExtractValue(results, 0),
                .cursor = builder.CreateExtractValue(results, 2),
                .start = builder.CreateExtractValue(results, 1)};
    entry.cell = load_word(builder, entry.cursor);
    if (function.is_frameless) return entry;
    // In the frame the start time costs an untimed call no register.
    llvm::Value* place = reserve_in_frame(builder, 1);
    hide_from_sanitizers(builder.CreateStore(entry.start, place, true));
    entry.start = place;
    return entry;
  }

  llvm::Value* load_start(llvm::IRBuilder<>& builder, const Entry& entry) const override {
    return hide_from_sanitizers(builder.CreateLoad(word_type(builder), entry.start, true));
  }

  void call_exit(llvm::IRBuilder<>& builder, const Hooked& function,
                 const Entry& entry) const override {
    llvm::Value* start = function.is_frameless ? entry.start : load_start(builder, entry);
    create_x86_assembly(builder,
                        thunk_call(function, abi::kExitSymbol, 2, "={r11},={r10},{r11},{r10},"),
                        {entry.token, start});
  }

  llvm::Instruction* call_resume(llvm::IRBuilder<>& builder, const Hooked& function,
                                 llvm::Value* cell) const override {
    return create_x86_assembly(
        builder, thunk_call(function, abi::kResumeSymbol, 1, "={r11},{r11},"), {cell});
  }

  llvm::Instruction* add_to_counter(llvm::IRBuilder<>& builder, llvm::Value* base, int offset,
                                    llvm::Value* amount) const override {
    const std::string counter = std::to_string(offset) + "($0)";
    if (amount == nullptr)
      return create_x86_assembly(
          builder, {"incq " + counter, std::string("r,").append(kClobbersFlags)}, {base});
    return create_x86_assembly(builder,
                               {"addq $1, " + counter, std::string("r,r,").append(kClobbersFlags)},
                               {base, amount});
  }
};

}  // namespace

std::unique_ptr<Target> make_x86_64() { return std::make_unique<X86_64>(); }

}  // namespace callcap::plugin
