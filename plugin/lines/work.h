// Estimates how many machine instructions the compiler will make of a function's IR, without hooks.
#pragma once

#include <llvm/Analysis/BlockFrequencyInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>

namespace callcap::plugin {

class WorkModel {
 public:
  WorkModel(const llvm::Function& function, const llvm::TargetTransformInfo& costs,
            const llvm::BlockFrequencyInfo& frequencies);

  [[nodiscard]] unsigned of(const llvm::Instruction& instruction) const;
  // Setting up the frame and taking it down.
  [[nodiscard]] unsigned of_frame() const;
  // Where that is done: as late as the calls allow, so that an early return does without.
  [[nodiscard]] const llvm::BasicBlock* frame_block() const { return frame_block_; }

 private:
  [[nodiscard]] unsigned of_call(const llvm::CallBase& call) const;
  [[nodiscard]] unsigned of_terminator(const llvm::Instruction& terminator) const;
  [[nodiscard]] bool falls_through(const llvm::BasicBlock& from, const llvm::BasicBlock& to) const;

  const llvm::Function& function_;
  const llvm::TargetTransformInfo& costs_;
  const llvm::BlockFrequencyInfo& frequencies_;
  const llvm::BasicBlock* frame_block_;
};

}  // namespace callcap::plugin
