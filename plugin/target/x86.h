// What x86-64 and i386 have in common.
#pragma once

#include <llvm/Support/FormatVariadic.h>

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
