// The fast paths. They are inline assembly, not IR: so they are the same few instructions at every
// -O level, sanitizers do not check them, and no signal can split the count's update.
#pragma once

#include "plugin/hooks/thread_pointer.h"

namespace callcap::plugin {

// These two end the builder's block. The returned token is valid in `hit`.
Entry fast_enter(llvm::IRBuilder<>& builder, ThreadPointer& thread, const Target& target,
                 uint64_t id, llvm::BasicBlock* hit, llvm::BasicBlock* miss);
void fast_exit(llvm::IRBuilder<>& builder, ThreadPointer& thread, llvm::Value* token,
               llvm::BasicBlock* done, llvm::BasicBlock* needs_thunk);

void note_external_call(llvm::IRBuilder<>& builder, ThreadPointer& thread, uint32_t word);

}  // namespace callcap::plugin
