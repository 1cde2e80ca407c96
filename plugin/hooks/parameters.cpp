#include "plugin/hooks/parameters.h"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "common/abi/hooks.h"
#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"

namespace callcap::plugin {
namespace {

namespace dwarf = llvm::dwarf;

bool takes_value(char letter) { return llvm::StringRef("iubfp").contains(letter); }

char letter_of(const llvm::Type& type, bool is_unsigned) {
  if (type.isVoidTy()) return 'v';
  if (type.isPointerTy()) return 'p';
  if (type.isFloatingPointTy() && !type.isBFloatTy()) return 'f';
  if (!type.isIntegerTy() || type.getIntegerBitWidth() > 64) return 'a';
  if (type.isIntegerTy(1)) return 'b';
  return is_unsigned ? 'u' : 'i';
}

// Without qualifiers, aliases and enumerations.
const llvm::DIType* underlying(const llvm::DIType* type) {
  const auto* derived = llvm::dyn_cast_or_null<llvm::DIDerivedType>(type);
  if (derived != nullptr && derived->getSizeInBits() == 0 &&
      derived->getTag() != dwarf::DW_TAG_pointer_type)
    return underlying(derived->getBaseType());
  const auto* composite = llvm::dyn_cast_or_null<llvm::DICompositeType>(type);
  const bool is_enum =
      composite != nullptr && composite->getTag() == dwarf::DW_TAG_enumeration_type;
  return is_enum ? underlying(composite->getBaseType()) : type;
}

char letter_of(const llvm::DIType* declared, const llvm::Type* passed) {
  declared = underlying(declared);
  if (llvm::isa_and_nonnull<llvm::DICompositeType>(declared)) return 'a';
  if (passed == nullptr) return '?';
  const auto* basic = llvm::dyn_cast_or_null<llvm::DIBasicType>(declared);
  if (basic != nullptr && basic->getEncoding() == dwarf::DW_ATE_complex_float) return 'a';
  return letter_of(*passed, basic != nullptr &&
                                basic->getSignedness() == llvm::DIBasicType::Signedness::Unsigned);
}

// At -O0 the variable is the stack slot that the argument is stored in, perhaps after a cast.
const llvm::DILocalVariable* parameter_held_in(llvm::Value* value,
                                               const llvm::DISubprogram& function, int steps = 2) {
  const llvm::DILocalVariable* found = nullptr;
  for (const llvm::DILocalVariable* variable : compat::variables_of(value)) {
    if (variable->isParameter() && variable->getScope() == &function &&
        (found == nullptr || variable->getArg() < found->getArg()))
      found = variable;
  }
  for (llvm::User* user : value->users()) {
    if (found != nullptr || steps == 0) break;
    auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
    if (store != nullptr && store->getValueOperand() == value)
      found = parameter_held_in(store->getPointerOperand(), function, 0);
    if (llvm::isa<llvm::CastInst>(user)) found = parameter_held_in(user, function, steps - 1);
  }
  return found;
}

llvm::Value* as_64_bits(llvm::IRBuilder<>& builder, llvm::Value* value, char letter) {
  if (letter == 'p') return builder.CreatePtrToInt(value, builder.getInt64Ty());
  if (letter == 'f')
    return builder.CreateBitCast(builder.CreateFPCast(value, builder.getDoubleTy()),
                                 builder.getInt64Ty());
  return builder.CreateIntCast(value, builder.getInt64Ty(), letter == 'i');
}

}  // namespace

Parameters::Parameters(llvm::Function& function) : function_(function) {
  const llvm::DISubprogram* declaration = function.getSubprogram();
  // Flang's debug information ties no parameter to its value.
  if (declaration != nullptr && !declaration->getUnit()->getProducer().contains("flang") &&
      declaration->getType() != nullptr && declaration->getType()->getTypeArray().size() > 0) {
    describe_as_declared(*declaration);
  } else {
    describe_as_passed();
  }
}

void Parameters::describe_as_passed() {
  result_.letter =
      letter_of(*function_.getReturnType(), function_.hasRetAttribute(llvm::Attribute::ZExt));
  for (llvm::Argument& argument : function_.args()) {
    // Callers may pass anything for an argument that optimised code does not use.
    const bool is_gone = argument.use_empty() && !function_.hasOptNone();
    arguments_.push_back(
        {is_gone ? '?' : letter_of(*argument.getType(), argument.hasZExtAttr()), "", &argument});
  }
}

void Parameters::describe_as_declared(const llvm::DISubprogram& declaration) {
  const auto types = declaration.getType()->getTypeArray();
  result_.letter = letter_of(types[0], function_.getReturnType());
  for (unsigned index = 1; index < types.size() && types[index] != nullptr; ++index) {
    arguments_.push_back({letter_of(types[index], nullptr), "", nullptr});
  }
  const auto item_for = [&](const llvm::DILocalVariable* variable) -> Item* {
    if (variable == nullptr || !variable->isParameter() || variable->getScope() != &declaration ||
        variable->getArg() > arguments_.size())
      return nullptr;
    arguments_[variable->getArg() - 1].name = variable->getName().str();
    return &arguments_[variable->getArg() - 1];
  };
  for (const llvm::DINode* node : declaration.getRetainedNodes())
    item_for(llvm::dyn_cast<llvm::DILocalVariable>(node));
  for (llvm::Instruction& instruction : function_.getEntryBlock()) {
    if (llvm::isa<llvm::AllocaInst>(instruction))
      item_for(parameter_held_in(&instruction, declaration, 0));
  }
  for (llvm::Argument& argument : function_.args()) {
    const llvm::DILocalVariable* variable = parameter_held_in(&argument, declaration);
    Item* item = item_for(variable);
    if (item == nullptr || argument.use_empty()) continue;
    // A value that is passed in two registers is shown like an aggregate.
    item->letter =
        item->value == nullptr ? letter_of(variable->getType(), argument.getType()) : 'a';
    item->value = &argument;
  }
}

std::string Parameters::signature() const {
  std::string text(1, result_.letter);
  for (const Item& item : arguments_) text += std::string{',', item.letter} + item.name;
  return text;
}

void Parameters::pass_arguments(llvm::IRBuilder<>& builder) { pass(builder, arguments_, false); }

void Parameters::pass_result(llvm::IRBuilder<>& builder, llvm::Instruction& exit) {
  auto* instruction = llvm::dyn_cast<llvm::ReturnInst>(&exit);
  if (instruction == nullptr || instruction->getReturnValue() == nullptr ||
      llvm::isa<llvm::UndefValue>(instruction->getReturnValue()))
    return;
  pass(builder, {{result_.letter, "", instruction->getReturnValue()}}, true);
}

void Parameters::pass(llvm::IRBuilder<>& builder, const std::vector<Item>& items,
                      bool are_results) {
  llvm::Type* word = builder.getInt64Ty();
  unsigned count = 0;
  for (const Item& item : items) {
    if (!takes_value(item.letter)) continue;
    if (buffer_ == nullptr) {
      buffer_ = llvm::IRBuilder<>(&function_.getEntryBlock().front())
                    .CreateAlloca(word, builder.getInt32(arguments_.size() + 1));
    }
    hide_from_sanitizers(builder.CreateStore(as_64_bits(builder, item.value, item.letter),
                                             builder.CreateConstGEP1_32(word, buffer_, count++)));
  }
  if (count == 0) return;
  const llvm::FunctionCallee callee = function_.getParent()->getOrInsertFunction(
      abi::kValuesSymbol, builder.getVoidTy(), buffer_->getType(), builder.getInt32Ty(),
      builder.getInt32Ty());
  builder
      .CreateCall(callee, {buffer_, builder.getInt32(count), builder.getInt32(are_results ? 1 : 0)})
      ->setDoesNotThrow();
}

}  // namespace callcap::plugin
