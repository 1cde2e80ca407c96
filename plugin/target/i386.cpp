// runtime/arch/thunks_i386.S describes the four words that the thunks take.
#include <llvm/Support/FormatVariadic.h>

#include "common/abi/hooks.h"
#include "plugin/base/assembly.h"
#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/target/x86.h"

namespace callcap::plugin {
namespace {

llvm::Instruction* call_thunk(llvm::IRBuilder<>& builder, const std::string& thunk,
                              llvm::Value* ecx) {
  llvm::Type* word = word_type(builder);
  llvm::Constant* pointer = builder.GetInsertBlock()->getModule()->getOrInsertGlobal(
      thunk + abi::kThunkPointerSuffix, word);
  return create_x86_assembly(
      builder, {"call *$2", std::string("={ecx},{ecx},r,~{memory},").append(kClobbersFlags), 1},
      {ecx, hide_from_sanitizers(builder.CreateLoad(word, pointer, true))});
}

llvm::Value* frame_word(llvm::IRBuilder<>& builder, const Entry& entry, unsigned index) {
  return builder.CreateConstGEP1_32(word_type(builder), entry.start, index);
}

class I386 : public X86 {
  [[nodiscard]] bool can_go_frameless() const override { return false; }

  [[nodiscard]] bool may_install_filter(uint64_t system_call) const override {
    return system_call == 172 || system_call == 354;  // prctl and seccomp
  }

  // Only the compiler knows where the GOT is.
  llvm::Instruction* load_cursor(llvm::IRBuilder<>& builder, llvm::Value* offset) const override {
    if (offset != nullptr)
      return create_x86_assembly(builder, {"movl %gs:($1), $0", "=r,r", 1}, {offset});
    llvm::Function& function = *builder.GetInsertBlock()->getParent();
    auto* variable = llvm::cast<llvm::GlobalVariable>(
        function.getParent()->getOrInsertGlobal(abi::kCursorSymbol, word_type(builder)));
    variable->setThreadLocalMode(llvm::GlobalValue::InitialExecTLSModel);
    // With this attribute the compiler may reuse the thread pointer from before a fiber switch.
    function.removeFnAttr("indirect-tls-seg-refs");
    return hide_from_sanitizers(builder.CreateLoad(word_type(builder), variable, true));
  }

  // $0 token, $1 cell, $2 cursor, then the label. Registers are few, so the token is loaded twice.
  Entry try_fast_enter(llvm::IRBuilder<>& builder, const Hooked& function, llvm::Value* cursor,
                       llvm::BasicBlock* hit, llvm::BasicBlock* miss) const override {
    const std::string to_node =
        llvm::formatv("movl {0}($1), $0\nleal ($1,$0,{1}), $1\n", abi::kCellRow, abi::kRowUnit);
    const std::string text = llvm::formatv(
        "movl ($2), $0\n"
        "movl {0}($0), $1\n"
        "leal {3}($0,$1,{4}), $1\n"
        "imull $${1}, {2}($2), $0\n"
        "cmpl $0, {5}($1)\n"
        "jne ${{3:l}\n"
        "addl $$1, ($1)\n"
        "adcl $$0, {5}($1)\n"
        "{6}movl ($2), $0\n"
        "movl $1, ($2)",
        abi::kCellRow, static_cast<int32_t>(abi::key_of(function.id)), abi::kCursorStamp,
        abi::column_of(function.id) * abi::kCellSize, abi::kRowUnit, abi::kCellKey,
        function.counts_blocks ? to_node : "");
    llvm::Value* outputs =
        compat::create_asm_goto(builder, words(builder, 2), in_any_syntax(text), "=&r,=&r,r,",
                                kClobbersFlags, {cursor}, hit, miss);
    llvm::IRBuilder<> after(hit);
    return {after.CreateExtractValue(outputs, 0), after.CreateExtractValue(outputs, 1), cursor};
  }

  Entry call_enter(llvm::IRBuilder<>& builder, const Hooked& function) const override {
    llvm::Type* word = word_type(builder);
    Entry entry{.start = reserve_in_frame(builder, 4)};
    hide_from_sanitizers(builder.CreateStore(builder.CreatePtrToInt(function.descriptor, word),
                                             frame_word(builder, entry, 3), true));
    hide_from_sanitizers(
        builder.CreateStore(place_of_return_address(builder), frame_word(builder, entry, 1), true));
    entry.cursor = call_thunk(builder, abi::kEnterSymbol, entry.start);
    entry.token =
        hide_from_sanitizers(builder.CreateLoad(word, frame_word(builder, entry, 0), true));
    entry.cell = load_word(builder, entry.cursor);
    return entry;
  }

  llvm::Value* load_start(llvm::IRBuilder<>& builder, const Entry& entry) const override {
    return hide_from_sanitizers(
        builder.CreateLoad(word_type(builder), frame_word(builder, entry, 1), true));
  }

  void call_exit(llvm::IRBuilder<>& builder, const Hooked& /*function*/,
                 const Entry& entry) const override {
    hide_from_sanitizers(builder.CreateStore(entry.token, frame_word(builder, entry, 0), true));
    call_thunk(builder, abi::kExitSymbol, entry.start);
  }

  llvm::Instruction* call_resume(llvm::IRBuilder<>& builder, const Hooked& /*function*/,
                                 llvm::Value* cell) const override {
    return call_thunk(builder, abi::kResumeSymbol, cell);
  }

  llvm::Instruction* add_to_counter(llvm::IRBuilder<>& builder, llvm::Value* base, int offset,
                                    llvm::Value* amount) const override {
    const std::string text =
        llvm::formatv("addl $1, {0}($0)\nadcl $$0, {1}($0)", offset, offset + 4);
    return create_x86_assembly(builder, {text, std::string("r,ri,").append(kClobbersFlags)},
                               {base, amount != nullptr ? amount : builder.getInt32(1)});
  }
};

}  // namespace

std::unique_ptr<Target> make_i386() { return std::make_unique<I386>(); }

}  // namespace callcap::plugin
