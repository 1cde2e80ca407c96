#include "plugin/choose/patterns.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/Support/MD5.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "base/glob.h"
#include "plugin/base/names.h"

namespace callcap::plugin {
namespace {

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace

bool Patterns::match(const llvm::Function& function) {
  if (globs_.empty()) return false;
  const bool of_files = use_ == abi::PatternUse::kExcludeFile;
  const std::string name = of_files ? source_file(function) : qualified_name(function);
  const auto matches = of_files ? glob::matches_file : glob::matches_function;
  bool any = false;
  for (size_t index = 0; index < globs_.size(); ++index) {
    if (matches(globs_[index].c_str(), name.c_str())) any = matched_[index] = true;
  }
  return any;
}

void Patterns::emit_notes(llvm::Module& module) const {
  std::vector<llvm::GlobalValue*> notes;
  for (size_t index = 0; index < globs_.size(); ++index) {
    std::string description =
        bytes_of(abi::PatternNote{use_, matched_[index] ? 1U : 0U}) + globs_[index];
    description.resize(description.size() / 4 * 4 + 4);
    const abi::Note header{.description_size = static_cast<uint32_t>(description.size()),
                           .type = abi::NoteType::kPattern};
    // Named by its contents, so that the linker keeps one of those that are alike.
    const std::string name = "__callcap_note." + llvm::utohexstr(llvm::MD5Hash(description));
    if (module.getNamedValue(name) != nullptr) continue;
    auto* contents = llvm::ConstantDataArray::getString(module.getContext(),
                                                        bytes_of(header) + description, false);
    auto* note = new llvm::GlobalVariable(module, contents->getType(), true,
                                          llvm::GlobalValue::LinkOnceODRLinkage, contents, name);
    note->setVisibility(llvm::GlobalValue::HiddenVisibility);
    note->setComdat(module.getOrInsertComdat(name));
    note->setSection(abi::kNoteSection);
    note->setAlignment(llvm::Align(4));
    notes.push_back(note);
  }
  if (!notes.empty()) llvm::appendToUsed(module, notes);
}

}  // namespace callcap::plugin
