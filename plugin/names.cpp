#include "plugin/names.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/Regex.h>

#include <cstdlib>
#include <memory>

namespace callcap::plugin {

std::string source_symbol(const llvm::Function& function) {
  static const llvm::Regex kCloneSuffix(R"(\.(specialized|cold|__uniq|llvm)\.[0-9]+$)");
  llvm::StringRef name = function.getName();
  name.consume_front("\x01");
  for (llvm::SmallVector<llvm::StringRef> match; kCloneSuffix.match(name, &match);) {
    name = name.drop_back(match.front().size());
  }
  return name.str();
}

std::string qualified_name(const llvm::Function& function) {
  std::string symbol = source_symbol(function);
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(symbol.c_str()) || !demangler.isFunction()) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> name(
      demangler.getFunctionName(nullptr, nullptr), std::free);
  return name.get();
}

bool is_template(const llvm::Function& function) {
  static const llvm::Regex kTemplateArguments("<.*>");
  return kTemplateArguments.match(qualified_name(function));
}

}  // namespace callcap::plugin
