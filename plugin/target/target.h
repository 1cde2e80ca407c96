// All that differs between the processors that callcap supports. To add one, implement this in a
// file of its own and name it in target.cpp; its thunks go in runtime/arch.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <memory>
#include <string>

namespace callcap::plugin {

// What an entry hands to the rest of its function.
struct Entry {
  llvm::Value* token = nullptr;
  llvm::Value* cell = nullptr;    // The function's own.
  llvm::Value* cursor = nullptr;  // Good until the next call.
  llvm::Value* start = nullptr;   // The call's start time if frameless, else its place.
};

// A function that is getting its hooks. Frameless hooks do not make it set up a stack frame.
struct Hooked {
  uint64_t id;
  llvm::Constant* descriptor;
  bool is_frameless;
  bool counts_blocks;
};

class Target {
 public:
  static constexpr const char* kNames = "x86-64, i386 and AArch64";

  // Null if the module is for another.
  static std::unique_ptr<Target> of(const llvm::Module& module);
  virtual ~Target() = default;

  [[nodiscard]] virtual bool can_go_frameless() const = 0;
  [[nodiscard]] virtual size_t largest_page() const = 0;
  [[nodiscard]] virtual bool may_install_filter(uint64_t system_call) const = 0;
  [[nodiscard]] virtual bool may_switch_stacks(llvm::StringRef assembly) const = 0;
  // Null if the function can have hooks.
  [[nodiscard]] virtual const char* reason_to_skip(const llvm::Function& /*function*/) const {
    return nullptr;
  }

  // Sanitizers do not see these three.
  virtual llvm::Instruction* load_word(llvm::IRBuilder<>& builder, llvm::Value* address) const = 0;
  virtual void store_word(llvm::IRBuilder<>& builder, llvm::Value* address,
                          llvm::Value* word) const = 0;
  virtual llvm::Instruction* store_byte(llvm::IRBuilder<>& builder, llvm::Value* base,
                                        unsigned offset, uint8_t byte) const = 0;

  // `offset` is the value of abi::kCursorOffsetSymbol, or null in code for a program.
  virtual llvm::Instruction* load_cursor(llvm::IRBuilder<>& builder, llvm::Value* offset) const = 0;

  // The fast path is inline assembly, not IR: so it is the same few instructions at every -O level,
  // sanitizers do not check it, and no signal can split the count's update. This ends the builder's
  // block, and the result is valid in `hit`.
  virtual Entry try_fast_enter(llvm::IRBuilder<>& builder, const Hooked& function,
                               llvm::Value* cursor, llvm::BasicBlock* hit,
                               llvm::BasicBlock* miss) const = 0;

  virtual Entry call_enter(llvm::IRBuilder<>& builder, const Hooked& function) const = 0;
  virtual void call_exit(llvm::IRBuilder<>& builder, const Hooked& function,
                         const Entry& entry) const = 0;
  // The low word of a timed call's start, in a function that has a frame.
  virtual llvm::Value* load_start(llvm::IRBuilder<>& builder, const Entry& entry) const = 0;
  // Returns the function's cell, which is another after a fork or a fiber's move.
  virtual llvm::Instruction* call_resume(llvm::IRBuilder<>& builder, const Hooked& function,
                                         llvm::Value* cell) const = 0;

  // Whether the cell has that flag. The result's operand is the assembly.
  virtual llvm::Instruction* test_flag(llvm::IRBuilder<>& builder, llvm::Value* cell,
                                       uint8_t flag) const = 0;

  // The machine code that `function` starts with, before its prologue: if the byte at `flag` is
  // zero, or else if it is not, it jumps to `other` with all arguments in place.
  virtual llvm::Constant* gate(llvm::Function& function, llvm::Constant* flag, bool if_zero,
                               llvm::Function& other) const = 0;

  // The counter has 64 bits. `amount` is a word, or null for 1.
  virtual llvm::Instruction* add_to_counter(llvm::IRBuilder<>& builder, llvm::Value* base,
                                            int offset, llvm::Value* amount) const = 0;
};

std::unique_ptr<Target> make_x86_64();
std::unique_ptr<Target> make_i386();
std::unique_ptr<Target> make_aarch64();

}  // namespace callcap::plugin
