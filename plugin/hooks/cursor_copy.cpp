#include "plugin/hooks/cursor_copy.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "common/abi/hooks.h"
#include "common/abi/notes.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/choose/select.h"
#include "plugin/hooks/cursor.h"

namespace callcap::plugin {
namespace {

using llvm::ConstantExpr;
using llvm::GlobalValue;

constexpr const char* kNoteName = "__callcap_cursor_note";

llvm::Function* emit_finder(llvm::GlobalVariable& copy) {
  auto* finder = llvm::Function::createWithDefaultAttr(
      llvm::FunctionType::get(copy.getType(), false), GlobalValue::InternalLinkage, 0,
      "__callcap_find_copy", copy.getParent());
  finder->addFnAttr(kSkipAttribute, "it is callcap's");
  finder->setDoesNotThrow();
  llvm::IRBuilder<>(llvm::BasicBlock::Create(copy.getContext(), "", finder)).CreateRet(&copy);
  return finder;
}

}  // namespace

void emit_cursor_copy(llvm::Module& module) {
  const llvm::Function* main = module.getFunction("main");
  if (main == nullptr || main->isDeclaration() || is_for_library(module) ||
      module.getNamedGlobal(kNoteName) != nullptr)
    return;
  llvm::Type* word = module.getDataLayout().getIntPtrType(module.getContext());
  auto* copy = llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal(abi::kCursorSymbol, word));
  copy->setInitializer(
      ConstantExpr::getPtrToInt(module.getOrInsertGlobal(abi::kDormantCursorSymbol, word), word));
  copy->setThreadLocalMode(GlobalValue::InitialExecTLSModel);
  copy->setLinkage(GlobalValue::WeakAnyLinkage);
  copy->setVisibility(GlobalValue::HiddenVisibility);

  const abi::Note header{.description_size = 4, .type = abi::NoteType::kCursorCopy};
  llvm::Constant* start = llvm::ConstantDataArray::getString(
      module.getContext(), {reinterpret_cast<const char*>(&header), sizeof header}, false);
  auto* distance = llvm::Type::getInt32Ty(module.getContext());
  auto* type = llvm::StructType::get(start->getType(), distance);
  auto* note =
      new llvm::GlobalVariable(module, type, true, GlobalValue::PrivateLinkage, nullptr, kNoteName);
  llvm::Constant* from_note = ConstantExpr::getSub(
      ConstantExpr::getPtrToInt(emit_finder(*copy), word), ConstantExpr::getPtrToInt(note, word));
  note->setInitializer(llvm::ConstantStruct::get(
      type, start,
      ConstantExpr::getTruncOrBitCast(
          ConstantExpr::getSub(from_note, llvm::ConstantInt::get(word, sizeof header)), distance)));
  note->setSection(abi::kNoteSection);
  note->setAlignment(llvm::Align(4));
  compat::keep_from_sanitizers(*note);
  llvm::appendToUsed(module, {copy, note});
}

}  // namespace callcap::plugin
