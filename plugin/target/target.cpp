#include "plugin/target/target.h"

#include <dlfcn.h>

#include <mutex>

#include "plugin/base/llvm_compat.h"

namespace callcap::plugin {

namespace {

// Flang does not set up LLVM for inline assembly.
std::unique_ptr<Target> with_assembler(const char* initializer, std::unique_ptr<Target> target) {
  if (auto* initialize = reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, initializer))) {
    static std::once_flag once;
    std::call_once(once, initialize);
  }
  return target;
}

}  // namespace

std::unique_ptr<Target> Target::of(const llvm::Module& module) {
  const llvm::Triple triple(module.getTargetTriple());
  if (!triple.isOSLinux() || triple.isX32()) return nullptr;
  if (triple.getArch() == llvm::Triple::x86_64)
    return with_assembler("LLVMInitializeX86AsmParser", make_x86_64());
  if (triple.getArch() == llvm::Triple::x86)
    return with_assembler("LLVMInitializeX86AsmParser", make_i386());
  if (triple.getArch() == llvm::Triple::aarch64 && module.getDataLayout().getPointerSize() == 8)
    return with_assembler("LLVMInitializeAArch64AsmParser", make_aarch64());
  return nullptr;
}

}  // namespace callcap::plugin
