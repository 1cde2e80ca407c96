#include "plugin/base/notes.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/Support/MD5.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace callcap::plugin {

void emit_note(llvm::Module& module, abi::NoteType type, std::string description) {
  description.resize(description.size() / 4 * 4 + 4);
  const abi::Note header{.description_size = static_cast<uint32_t>(description.size()),
                         .type = type};
  const std::string bytes = bytes_of(header) + description;
  const std::string name = "__callcap_note." + llvm::utohexstr(llvm::MD5Hash(bytes));
  if (module.getNamedValue(name) != nullptr) return;
  auto* contents = llvm::ConstantDataArray::getString(module.getContext(), bytes, false);
  auto* note = new llvm::GlobalVariable(module, contents->getType(), true,
                                        llvm::GlobalValue::LinkOnceODRLinkage, contents, name);
  note->setVisibility(llvm::GlobalValue::HiddenVisibility);
  note->setComdat(module.getOrInsertComdat(name));
  note->setSection(abi::kNoteSection);
  note->setAlignment(llvm::Align(4));
  llvm::appendToUsed(module, {note});
}

}  // namespace callcap::plugin
