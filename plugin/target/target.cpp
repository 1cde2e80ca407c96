#include "plugin/target/target.h"

#include "plugin/base/llvm_compat.h"

namespace callcap::plugin {

std::unique_ptr<Target> Target::of(const llvm::Module& module) {
  const llvm::Triple triple(module.getTargetTriple());
  if (!triple.isOSLinux() || triple.isX32()) return nullptr;
  if (triple.getArch() == llvm::Triple::x86_64) return make_x86_64();
  if (triple.getArch() == llvm::Triple::x86) return make_i386();
  return nullptr;
}

}  // namespace callcap::plugin
