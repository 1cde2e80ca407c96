// All that differs between the processors that callcap supports. To add one, implement this in a
// file of its own and name it in target.cpp; its thunks go in runtime/arch.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <memory>
#include <string>

namespace callcap::plugin {

// What an entry hands to the exit.
struct Entry {
  llvm::Value* token = nullptr;
  llvm::Value* thread = nullptr;  // Not after a thunk that has no register for it.
  llvm::Value* start = nullptr;   // The call's start time if frameless, else its place.
};

// A function that is getting its hooks. Frameless hooks do not make it set up a stack frame.
struct Hooked {
  llvm::Constant* descriptor;
  bool is_frameless;
};

class Target {
 public:
  // Null if the module is for another.
  static std::unique_ptr<Target> of(const llvm::Module& module);
  virtual ~Target() = default;

  [[nodiscard]] virtual bool can_go_frameless() const = 0;
  [[nodiscard]] virtual bool may_install_filter(uint64_t system_call) const = 0;

  // Assembly that adds 1 to the 64 bits at `address`, so that no signal can split it.
  [[nodiscard]] virtual std::string increment(const std::string& address) const = 0;
  virtual llvm::Instruction* load_thread(llvm::IRBuilder<>& builder) const = 0;

  virtual Entry call_enter(llvm::IRBuilder<>& builder, const Hooked& function) const = 0;
  virtual void call_exit(llvm::IRBuilder<>& builder, const Hooked& function,
                         const Entry& entry) const = 0;
  virtual void call_resume(llvm::IRBuilder<>& builder, const Hooked& function,
                           const Entry& entry) const = 0;
};

std::unique_ptr<Target> make_x86_64();
std::unique_ptr<Target> make_i386();

}  // namespace callcap::plugin
