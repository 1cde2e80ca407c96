#include "plugin/base/names.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Regex.h>

#include <cstdlib>
#include <memory>
#include <optional>

#include "common/symbols/demangle.h"
#include "plugin/base/command_line.h"

namespace callcap::plugin {
namespace {

// Its value has a line for each field of an Identity.
constexpr const char* kIdentityAttribute = "callcap-identity";

std::optional<Identity> inherited_identity(const llvm::Function& function) {
  if (!function.hasFnAttribute(kIdentityAttribute)) return std::nullopt;
  llvm::SmallVector<llvm::StringRef> fields;
  function.getFnAttribute(kIdentityAttribute).getValueAsString().split(fields, '\n', 4);
  Identity identity{.symbol = fields[3].str(),
                    .file = fields[4].str(),
                    .is_shared = fields[1] == "1",
                    .is_member = fields[2] == "1"};
  fields[0].getAsInteger(10, identity.line);
  return identity;
}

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
  return with_prefix_mapped(absolute.str().str());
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
  if (debug_info != nullptr && debug_info->getFile() != nullptr)
    return path_of(*debug_info->getFile());
  // An inline function may come from any header.
  return function.hasLinkOnceLinkage() ? ""
                                       : absolute_path(function.getParent()->getSourceFileName());
}

const llvm::DISubprogram* definition_of(const llvm::Function& function) {
  static const llvm::Regex kWrapper("^_ZN?St.*(9_M_invokeE|6_M_runEv|6__funcI|14__thread_proxy)");
  const llvm::DISubprogram* own = function.getSubprogram();
  if (own == nullptr || !kWrapper.match(function.getName())) return own;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    const llvm::DISubprogram* outermost = nullptr;
    for (const llvm::DILocation* place = instruction.getDebugLoc(); place != nullptr;
         place = place->getInlinedAt()) {
      const llvm::DISubprogram* inlined = place->getScope()->getSubprogram();
      if (inlined->getFile() != nullptr &&
          path_of(*inlined->getFile()).find("/include/c++/") == std::string::npos)
        outermost = inlined;
    }
    if (outermost != nullptr) return outermost;
  }
  return own;
}

std::string source_symbol(const llvm::Function& function) {
  static const llvm::Regex kCloneSuffix(R"(\.(specialized|cold|__uniq|llvm)\.[0-9]+$)");
  if (const auto identity = inherited_identity(function)) return identity->symbol;
  llvm::StringRef name = function.getName();
  name.consume_front("\x01");
  for (llvm::SmallVector<llvm::StringRef> match; kCloneSuffix.match(name, &match);) {
    name = name.drop_back(match.front().size());
  }
  return name.str();
}

std::string qualified_name(const llvm::Function& function) {
  const std::string symbol = source_symbol(function);
  const Demangled name = demangle(symbol, function.getParent()->getSourceFileName());
  return name.is_function ? name.name : symbol;
}

Identity identity_of(const llvm::Function& function) {
  if (const auto identity = inherited_identity(function)) return *identity;
  const llvm::DISubprogram* debug_info = definition_of(function);
  return {.symbol = source_symbol(function),
          .file = debug_info != function.getSubprogram() ? path_of(*debug_info->getFile())
                                                         : source_file(function),
          .line = debug_info != nullptr ? debug_info->getLine() : 0,
          .is_shared = function.hasLinkOnceODRLinkage() || function.hasWeakODRLinkage(),
          .is_member = is_member(function)};
}

void pass_on_identity(const Identity& identity, llvm::Function& heir) {
  heir.addFnAttr(kIdentityAttribute,
                 llvm::formatv("{0}\n{1}\n{2}\n{3}\n{4}", identity.line, identity.is_shared ? 1 : 0,
                               identity.is_member ? 1 : 0, identity.symbol, identity.file)
                     .str());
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
