#include "plugin/base/names.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Regex.h>

#include <cstdlib>
#include <memory>

namespace callcap::plugin {
namespace {

// Two files of one name, compiled from different directories, differ only in this.
std::string absolute_path(llvm::StringRef path) {
  llvm::SmallString<256> absolute(path);
  if (llvm::sys::fs::make_absolute(absolute)) return path.str();
  llvm::sys::path::remove_dots(absolute, true);
  return absolute.str().str();
}

}  // namespace

std::string path_of(const llvm::DIFile& file) {
  llvm::SmallString<256> path(file.getFilename());
  if (llvm::sys::path::is_relative(path) && !file.getDirectory().empty())
    path = (file.getDirectory() + "/" + path).str();
  llvm::sys::path::remove_dots(path, true);
  return path.str().str();
}

std::string source_file(const llvm::Function& function) {
  const llvm::DISubprogram* debug_info = function.getSubprogram();
  if (debug_info != nullptr && debug_info->getFile() != nullptr) return path_of(*debug_info->getFile());
  // An inline function may come from any header.
  return function.hasLinkOnceLinkage() ? ""
                                       : absolute_path(function.getParent()->getSourceFileName());
}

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

bool is_callcap_api(llvm::StringRef name) {
  static const llvm::Regex kApi(
      "^((Start|Stop|Suspend|Resume|Name|Mark|CommentMark|CommentMarkAt)Profile|"
      "RegisterUserCounter|_CAP_.*|Msr_.*|"
      "(__)?callcap_.*|_ZN(7PerfLog|7CmTimer|16CmPerfStatistics).*)$");
  return kApi.match(name);
}

bool is_template(const llvm::Function& function) {
  static const llvm::Regex kTemplateArguments("<.*>");
  return kTemplateArguments.match(qualified_name(function));
}

}  // namespace callcap::plugin
