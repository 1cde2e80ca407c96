// The machine code of the hooks, for x86-64 and i386.
//
// The fast paths are inline assembly, not IR: so they are the same few instructions at every -O
// level, sanitizers do not check them, and no signal can split the count's update.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <cstdint>
#include <string>

#include "format/recording.h"
#include "plugin/descriptor.h"
#include "plugin/thread_pointer.h"

namespace callcap::plugin {

// What an entry hands to the exit.
struct Entry {
  llvm::Value* token = nullptr;
  llvm::Value* thread = nullptr;  // Not after i386's thunk, which has no register for it.
  llvm::Value* start =
      nullptr;  // After the thunk: the thread's clock if frameless, else its place.
};

class HookCode {
 public:
  // Frameless hooks do not make the function set up a stack frame, but keep it from being inlined.
  HookCode(llvm::Function& function, ThreadPointer& thread, bool is_frameless);

  [[nodiscard]] llvm::IntegerType* word_type() const { return word_; }
  [[nodiscard]] bool is_frameless() const { return is_frameless_; }

  // The fast paths end the builder's block. The returned token is valid in `hit`.
  Entry fast_enter(llvm::IRBuilder<>& builder, uint64_t id, llvm::BasicBlock* hit,
                   llvm::BasicBlock* miss) const;
  void fast_exit(llvm::IRBuilder<>& builder, llvm::Value* token, llvm::BasicBlock* done,
                 llvm::BasicBlock* needs_thunk) const;

  void note_external_call(llvm::IRBuilder<>& builder, uint32_t word) const;

  Entry call_enter(llvm::IRBuilder<>& builder, const Descriptor& descriptor) const;
  void call_exit(llvm::IRBuilder<>& builder, const Descriptor& descriptor,
                 const Entry& entry) const;
  void call_resume(llvm::IRBuilder<>& builder, const Descriptor& descriptor,
                   const Entry& entry) const;
  void call_leaving(llvm::IRBuilder<>& builder, format::Ending ending, llvm::Value* status) const;

 private:
  struct Convention {
    unsigned outputs;
    const char* registers;
    std::string code;
  };

  llvm::Value* call_thunk(llvm::IRBuilder<>& builder, const Convention& convention,
                          llvm::ArrayRef<llvm::Value*> inputs) const;
  llvm::Value* call_thunk_32(llvm::IRBuilder<>& builder, const std::string& symbol,
                             const Descriptor& descriptor, const Entry& entry) const;
  [[nodiscard]] llvm::Type* words(unsigned count) const;

  llvm::Module& module_;
  ThreadPointer& thread_;
  llvm::IntegerType* word_;
  bool is_64_bit_;
  bool is_frameless_;
};

}  // namespace callcap::plugin
