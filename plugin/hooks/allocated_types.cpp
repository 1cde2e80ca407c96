#include "plugin/hooks/allocated_types.h"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "common/abi/hooks.h"
#include "plugin/base/instructions.h"
#include "plugin/hooks/descriptor.h"

namespace callcap::plugin {
namespace {

const llvm::DIType* allocated_type(const llvm::CallBase& call) {
  return llvm::dyn_cast_or_null<llvm::DIType>(call.getMetadata("heapallocsite"));
}

std::string name_of(const llvm::DIType* type) {
  if (type == nullptr) return "void";
  if (type->getName().empty()) {
    const bool is_pointer = type->getTag() == llvm::dwarf::DW_TAG_pointer_type;
    if (const auto* derived = llvm::dyn_cast<llvm::DIDerivedType>(type))
      return name_of(derived->getBaseType()) + (is_pointer ? "*" : "");
    const auto* array = llvm::dyn_cast<llvm::DICompositeType>(type);
    return array != nullptr && array->getBaseType() != nullptr
               ? name_of(array->getBaseType()) + "[]"
               : "(unnamed)";
  }
  std::string name = type->getName().str();
  for (const llvm::DIScope* scope = type->getScope();
       llvm::isa_and_nonnull<llvm::DIType, llvm::DINamespace>(scope); scope = scope->getScope()) {
    if (!scope->getName().empty()) name.insert(0, scope->getName().str() + "::");
  }
  return name;
}

}  // namespace

bool names_allocated_type(const llvm::CallBase& call) { return allocated_type(call) != nullptr; }

void announce_allocated_type(llvm::CallBase& call, const Target& target, llvm::Value* cell) {
  llvm::IRBuilder<> builder(&call);
  llvm::Value* is_wanted = target.test_flag(builder, cell, abi::kWatched);
  builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(is_wanted, &call, false, seldom(builder)));
  const Descriptor type = emit_type_descriptor(*call.getFunction(), name_of(allocated_type(call)));
  call_runtime(builder, abi::kNewTypeSymbol, {type.global});
}

}  // namespace callcap::plugin
