// What x86-64 and i386 have in common.
#pragma once

#include <llvm/Support/FormatVariadic.h>

#include "common/abi/arch/x86_hooks.h"
#include "common/abi/hooks.h"
#include "plugin/base/assembly.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/target/target.h"

namespace callcap::plugin {

class X86 : public Target {
 public:
  llvm::Instruction* test_flag(llvm::IRBuilder<>& builder, llvm::Value* cell,
                               uint8_t flag) const override {
    auto* type = llvm::FunctionType::get(builder.getInt8Ty(), {cell->getType()}, false);
    const std::string text = llvm::formatv("testb $${0}, {1}($1)", int{flag}, abi::kCellFlags);
    llvm::CallInst* test =
        builder.CreateCall(type,
                           llvm::InlineAsm::get(type, in_any_syntax(text),
                                                std::string("={@ccnz},r,") + kClobbersFlags, true),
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
