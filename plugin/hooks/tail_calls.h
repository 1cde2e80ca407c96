// Calls that the compiler would make into jumps, if no exit hook followed them.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <vector>

namespace callcap::plugin {

struct TailCall {
  llvm::CallInst* call;
  std::vector<llvm::CastInst*> casts;  // What happens to its result.
};

// Without those under `musttail`, which are jumps in any case.
std::vector<TailCall> find_tail_calls(llvm::Function& function);

// What runs from there to the return, without the two.
std::vector<llvm::Instruction*> instructions_after(llvm::CallInst& call);

// Ends the builder's block with a copy of the call and a return. Nothing must get between them.
llvm::ReturnInst* create_jump(llvm::IRBuilder<>& builder, const TailCall& original);

bool is_jump(const llvm::CallInst& call);

}  // namespace callcap::plugin
