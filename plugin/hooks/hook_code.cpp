#include "plugin/hooks/hook_code.h"

#include <llvm/Support/FormatVariadic.h>

#include "abi/hooks.h"
#include "plugin/base/assembly.h"
#include "plugin/base/llvm_compat.h"

namespace callcap::plugin {

// $0 token, $1 the callee's handle, $2 thread, then the label. The registers give the sizes.
Entry fast_enter(llvm::IRBuilder<>& builder, ThreadPointer& thread, const Target& target,
                 uint64_t id, llvm::BasicBlock* hit, llvm::BasicBlock* miss) {
  const size_t cell = abi::cell_index_of(id) * abi::kCellSize;
  const std::string text = llvm::formatv(
      "mov {0}($2), $0\ncmpl $${1}, {2}($0)\njne ${{3:l}\nmov {3}($0), $1\n{4}\nmov $1, {0}($2)",
      abi::kThreadHandle, abi::key_of(id), cell, cell + abi::kCellCallee,
      target.increment(std::to_string(cell + abi::kCellCalls) + "($0)"));
  llvm::Value* own = thread.load(builder);
  llvm::Value* outputs = compat::create_asm_goto(builder, words(builder, 2), text, "=&r,=&r,r,",
                                                 kClobbersFlags, {own}, hit, miss);
  return {.token = llvm::IRBuilder<>(hit).CreateExtractValue(outputs, 0), .thread = own};
}

// $0 thread, $1 token, then the label.
void fast_exit(llvm::IRBuilder<>& builder, ThreadPointer& thread, llvm::Value* token,
               llvm::BasicBlock* done, llvm::BasicBlock* needs_thunk) {
  const std::string text = llvm::formatv("cmp $0, {0}($1)\njne ${{2:l}\nmov $1, {1}($0)",
                                         abi::kCellOwner, abi::kThreadHandle);
  compat::create_asm_goto(builder, words(builder, 0), text, "r,r,", kClobbersFlags,
                          {thread.load(builder), token}, done, needs_thunk);
}

// The word's low byte is the call's number, so a shorter store ends the call.
void note_external_call(llvm::IRBuilder<>& builder, ThreadPointer& thread, uint32_t word) {
  const std::string store =
      llvm::formatv("mov{0} $${1}, {2}($0)", word != 0 ? "l" : "b", word, abi::kThreadExternalCall);
  thread.note_harmless(create_assembly(builder, {store, "r"}, {thread.load(builder)}));
}

}  // namespace callcap::plugin
