// What x86-64 and i386 have in common.
#pragma once

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Regex.h>

#include "common/abi/arch/x86_hooks.h"
#include "common/abi/hooks.h"
#include "plugin/base/assembly.h"
#include "plugin/base/command_line.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/target/target.h"

namespace callcap::plugin {

inline constexpr const char* kClobbersFlags = "~{dirflag},~{fpsr},~{flags}";

// Inline assembly in AT&T syntax that an assembler also takes in a file of Intel syntax.
inline std::string in_any_syntax(const std::string& text) {
  static const bool kIsIntel = [] {
    bool is_intel = false;
    for (const std::string& argument : compiler_arguments()) {
      if (argument.starts_with("-masm=") || argument.starts_with("-x86-asm-syntax="))
        is_intel = argument.ends_with("=intel");
    }
    return is_intel;
  }();
  return kIsIntel ? ".att_syntax\n" + text + "\n.intel_syntax noprefix" : text;
}

inline llvm::CallInst* create_x86_assembly(llvm::IRBuilder<>& builder, Assembly assembly,
                                           llvm::ArrayRef<llvm::Value*> inputs = {}) {
  assembly.text = in_any_syntax(assembly.text);
  return create_assembly(builder, assembly, inputs);
}

class X86 : public Target {
 public:
  [[nodiscard]] size_t largest_page() const override { return abi::x86::kLargestPage; }

  [[nodiscard]] bool may_switch_stacks(llvm::StringRef assembly) const override {
    static const llvm::Regex kTelltale("%[re]sp|[^a-z][re]sp[^a-z]|call|jmp");
    return kTelltale.match(assembly);
  }

  llvm::Instruction* load_word(llvm::IRBuilder<>& builder, llvm::Value* address) const override {
    return create_x86_assembly(builder, {"mov ($1), $0", "=r,r", 1}, {address});
  }

  void store_word(llvm::IRBuilder<>& builder, llvm::Value* address,
                  llvm::Value* word) const override {
    create_x86_assembly(builder, {"mov $1, ($0)", "r,r"}, {address, word});
  }

  llvm::Instruction* store_byte(llvm::IRBuilder<>& builder, llvm::Value* base, unsigned offset,
                                uint8_t byte) const override {
    return create_x86_assembly(
        builder, {llvm::formatv("movb $${0}, {1}($0)", int{byte}, offset), "r"}, {base});
  }

  llvm::Instruction* test_flag(llvm::IRBuilder<>& builder, llvm::Value* cell,
                               uint8_t flag) const override {
    auto* type = llvm::FunctionType::get(builder.getInt8Ty(), {cell->getType()}, false);
    const std::string text = llvm::formatv("testb $${0}, {1}($1)", int{flag}, abi::kCellFlags);
    llvm::CallInst* test = builder.CreateCall(
        type,
        llvm::InlineAsm::get(type, in_any_syntax(text),
                             std::string("={@ccnz},r,").append(kClobbersFlags), true),
        {cell});
    test->setDoesNotThrow();
    return llvm::cast<llvm::Instruction>(builder.CreateIsNotNull(test));
  }

  llvm::Constant* gate(llvm::Function& function, llvm::Constant* flag, bool if_zero,
                       llvm::Function& other) const override {
    using namespace abi::x86;
    const llvm::Module& module = *function.getParent();
    const bool is_64_bit = module.getDataLayout().getPointerSize() == 8;
    const Gate& gate = is_64_bit ? kGate64 : kGate32;
    // The compiler's own mark for indirect calls comes too late.
    const unsigned start = module.getModuleFlag("cf-protection-branch") != nullptr ? 4 : 0;
    const auto bytes = [&](const uint8_t* first, size_t size) {
      return llvm::ConstantDataArray::get(function.getContext(),
                                          llvm::ArrayRef<uint8_t>(first, size));
    };
    return llvm::ConstantStruct::getAnon(
        {bytes(is_64_bit ? kBranchTarget64 : kBranchTarget32, start),
         bytes(gate.first, gate.first_size), distance_to(flag, function, start + gate.flag_origin),
         bytes(gate.second, gate.second_size), bytes(if_zero ? &kIfZero : &kIfNotZero, 1),
         distance_to(start_of(other), function, start + gate.size())},
        /*Packed=*/true);
  }

 protected:
  // The runtime follows the stack from there, to find out who called.
  static llvm::Value* place_of_return_address(llvm::IRBuilder<>& builder) {
    return builder.CreatePtrToInt(
        builder.CreateIntrinsic(llvm::Intrinsic::addressofreturnaddress,
                                {compat::byte_pointer(builder.getContext())},
                                llvm::ArrayRef<llvm::Value*>()),
        word_type(builder));
  }
};

}  // namespace callcap::plugin
