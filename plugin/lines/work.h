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

 private:
  [[nodiscard]] unsigned of_call(const llvm::CallBase& call) const;
  [[nodiscard]] unsigned of_terminator(const llvm::Instruction& terminator) const;
  [[nodiscard]] bool falls_through(const llvm::BasicBlock& from, const llvm::BasicBlock& to) const;

  const llvm::Function& function_;
  const llvm::TargetTransformInfo& costs_;
  const llvm::BlockFrequencyInfo& frequencies_;
};

}  // namespace callcap::plugin
