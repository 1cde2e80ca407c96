#include "plugin/choose/patterns.h"

#include "common/base/glob.h"
#include "plugin/base/names.h"
#include "plugin/base/notes.h"

namespace callcap::plugin {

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
  for (size_t index = 0; index < globs_.size(); ++index)
    emit_note(module, abi::NoteType::kPattern,
              bytes_of(abi::PatternNote{use_, matched_[index] ? 1U : 0U}) + globs_[index]);
}

}  // namespace callcap::plugin
