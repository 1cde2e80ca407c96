#include "plugin/hooks/descriptor.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/MD5.h>

#include "abi/hooks.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/base/names.h"
#include "plugin/choose/select.h"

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

Descriptor emit(const abi::Descriptor& header, const std::string& strings, llvm::Function& user) {
  const std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  auto* contents = llvm::ConstantDataArray::getString(user.getContext(), bytes + strings);
  auto* global = new llvm::GlobalVariable(*user.getParent(), contents->getType(), true,
                                          llvm::GlobalValue::PrivateLinkage, contents,
                                          "__callcap_descriptor." + user.getName());
  global->setAlignment(llvm::Align(alignof(abi::Descriptor)));
  global->setComdat(user.getComdat());
  return {.id = header.id, .global = global};
}

}  // namespace

Descriptor emit_descriptor(llvm::Function& function, const std::string& signature,
                           const std::string& external_calls) {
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
      .flags = static_cast<uint16_t>(LLVM_VERSION_MAJOR << abi::kCompilerShift |
                                     (function.hasOptNone() ? abi::kUnoptimized : 0) |
                                     (is_shared ? 0 : abi::kDefinedOnce) |
                                     (function.hasFnAttribute(kKeptAttribute) ? abi::kKept : 0) |
                                     (is_member(function) ? abi::kMemberFunction : 0))};

  return emit(header,
              symbol + '\0' + file + '\0' + signature + '\0' + external_calls + '\0' +
                  (qualified != symbol ? qualified : ""),
              function);
}

Descriptor emit_type_descriptor(llvm::Function& user, const std::string& type_name) {
  // The top bit sets it apart from the ids of size classes.
  const uint64_t id = llvm::MD5Hash(type_name) | uint64_t{1} << 63U;
  return emit({.id = id, .line = 0, .hook_version = abi::kHookVersion, .flags = 0}, type_name,
              user);
}

}  // namespace callcap::plugin
