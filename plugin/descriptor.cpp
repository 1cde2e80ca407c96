#include "plugin/descriptor.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MD5.h>
#include <llvm/Support/Path.h>

#include "format/hook_abi.h"
#include "plugin/llvm_compat.h"
#include "plugin/names.h"

namespace callcap::plugin {
namespace {

// A mangled name does not tell a class from a namespace. But the C++ ABI needs the low bit of a
// member function's address, so Clang aligns exactly those to 2 bytes.
bool is_member(const llvm::Function& function) {
  if (const llvm::DISubprogram* debug_info = function.getSubprogram()) {
    if (llvm::isa_and_nonnull<llvm::DICompositeType>(debug_info->getScope())) return true;
  }
  return function.getAlign().valueOrOne().value() == 2;
}

// Two files of one name, compiled from different directories, differ only in this.
std::string absolute_path(llvm::StringRef path) {
  llvm::SmallString<256> absolute(path);
  if (llvm::sys::fs::make_absolute(absolute)) return path.str();
  llvm::sys::path::remove_dots(absolute, true);
  return absolute.str().str();
}

std::string source_file(const llvm::Function& function) {
  if (const llvm::DISubprogram* debug_info = function.getSubprogram()) {
    llvm::SmallString<256> path(debug_info->getFilename());
    llvm::sys::fs::make_absolute(debug_info->getDirectory(), path);
    llvm::sys::path::remove_dots(path, true);
    return path.str().str();
  }
  // An inline function may come from any header.
  return function.hasLinkOnceLinkage() ? ""
                                       : absolute_path(function.getParent()->getSourceFileName());
}

}  // namespace

Descriptor emit_descriptor(llvm::Function& function) {
  llvm::Module& module = *function.getParent();
  const std::string symbol = source_symbol(function);
  const std::string file = source_file(function);
  const std::string qualified = qualified_name(function);

  // Copies of an inline function or template are one function. Any other name may be defined anew
  // in another file, as in two plugins with the same entry point.
  const bool is_shared = function.hasLinkOnceODRLinkage() || function.hasWeakODRLinkage();
  const llvm::DISubprogram* debug_info = function.getSubprogram();
  const abi::Descriptor header{
      .id = llvm::MD5Hash(is_shared ? symbol : symbol + '\0' + file) | 1U,
      .line = debug_info != nullptr ? debug_info->getLine() : 0,
      .hook_version = abi::kHookVersion,
      .flags = static_cast<uint16_t>(LLVM_VERSION_MAJOR << format::kCompilerShift |
                                     (function.hasOptNone() ? format::kUnoptimized : 0) |
                                     (is_shared ? 0 : format::kDefinedOnce) |
                                     (is_member(function) ? format::kMemberFunction : 0))};

  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  bytes += symbol + '\0' + file + '\0' + (qualified != symbol ? qualified : "");
  auto* contents = llvm::ConstantDataArray::getString(module.getContext(), bytes);
  auto* global = llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal(
      ("__callcap_descriptor." + function.getName()).str(), contents->getType()));
  global->setInitializer(contents);
  global->setConstant(true);
  global->setLinkage(llvm::GlobalValue::PrivateLinkage);
  global->setAlignment(llvm::Align(alignof(abi::Descriptor)));
  global->setComdat(function.getComdat());
  return {.id = header.id, .global = global};
}

}  // namespace callcap::plugin
