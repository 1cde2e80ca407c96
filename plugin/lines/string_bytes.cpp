#include "plugin/lines/string_bytes.h"

#include <optional>

#include "plugin/base/assembly.h"
#include "plugin/base/instructions.h"
#include "plugin/base/llvm_compat.h"

namespace callcap::plugin {
namespace {

// Which part of the string, as it is after the call, was written.
enum class Part : uint8_t {
  kWhole,
  kWholeIfMoved,
  kAddedEnd,
  kFromPosition,  // The argument after the string is an index or an iterator.
};

// Which members a program calls depends on what was inlined, so the private ones are here too.
std::optional<Part> part_written_by(const llvm::CallBase& call) {
  // By the start of the mangled name. The first that matches holds.
  static constexpr std::pair<const char*, std::optional<Part>> kMembers[] = {
      {"C1Ev", {}},
      {"C2Ev", {}},
      {"C1EOS4_", {}},
      {"C2EOS4_", {}},
      {"aSEOS4_", {}},
      {"6assignEOS4_", {}},
      {"C1", Part::kWhole},
      {"C2", Part::kWhole},
      {"aSE", Part::kWhole},
      {"6assignE", Part::kWhole},
      {"6substrE", Part::kWhole},
      {"9_M_assignE", Part::kWhole},
      {"9_M_mutateE", Part::kWhole},
      {"12_M_construct", Part::kWhole},
      {"7reserveE", Part::kWholeIfMoved},
      {"13shrink_to_fitE", Part::kWholeIfMoved},
      {"pLE", Part::kAddedEnd},
      {"6appendE", Part::kAddedEnd},
      {"6resizeE", Part::kAddedEnd},
      {"9push_backE", Part::kAddedEnd},
      {"9_M_appendE", Part::kAddedEnd},
      {"5eraseE", Part::kFromPosition},
      {"6insert", Part::kFromPosition},
      {"7replaceE", Part::kFromPosition},
      {"8_M_eraseE", Part::kFromPosition},
      {"10_M_replaceE", Part::kFromPosition},
      {"14_M_replace_auxE", Part::kFromPosition}};
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclarationForLinker() || call.isMustTailCall())
    return std::nullopt;
  llvm::StringRef name = callee->getName();
  if (!(name.consume_front("_ZNK") || name.consume_front("_ZN")) ||
      !name.consume_front("St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"))
    return std::nullopt;
  for (const auto& [member, part] : kMembers) {
    if (name.consume_front(member)) return part;
  }
  return std::nullopt;
}

// The first two words of a string.
constexpr unsigned kText = 0;
constexpr unsigned kLength = 1;

llvm::Value* read_word(llvm::IRBuilder<>& builder, llvm::Value* object, unsigned index) {
  llvm::IntegerType* word = word_type(builder);
  llvm::Value* words = builder.CreatePointerCast(object, compat::pointer_to(word));
  return hide_from_sanitizers(
      builder.CreateLoad(word, builder.CreateConstGEP1_32(word, words, index)));
}

// As an index. The builder stands before the call, since that may move the text.
llvm::Value* position_in(llvm::CallBase& call, unsigned string, llvm::IRBuilder<>& builder) {
  llvm::Value* position = call.getArgOperand(string + 1);
  if (position->getType()->isIntegerTy()) return position;
  llvm::Value* address = call.isByValArgument(string + 1)
                             ? read_word(builder, position, 0)
                             : builder.CreatePtrToInt(position, word_type(builder));
  return builder.CreateSub(address, read_word(builder, call.getArgOperand(string), kText));
}

}  // namespace

bool moves_text_of_string(const llvm::CallBase& call) { return part_written_by(call).has_value(); }

llvm::Value* bytes_of_text_moved(llvm::CallBase& call, llvm::IRBuilder<>& builder) {
  const Part part = part_written_by(call).value_or(Part::kWhole);
  // A result in memory comes first: the string that substr makes, or on i386 an iterator.
  const unsigned index = part == Part::kFromPosition && call.hasStructRetAttr() ? 1 : 0;
  llvm::Value* string = call.getArgOperand(index);
  llvm::Value* length = read_word(builder, string, kLength);
  if (part == Part::kWhole) return length;

  llvm::IRBuilder<> before(&call);
  llvm::Value* none = llvm::ConstantInt::get(word_type(builder), 0);
  if (part == Part::kWholeIfMoved) {
    llvm::Value* old_text = read_word(before, string, kText);
    return builder.CreateSelect(builder.CreateICmpNE(old_text, read_word(builder, string, kText)),
                                length, none);
  }
  llvm::Value* start = part == Part::kAddedEnd ? read_word(before, string, kLength)
                                               : position_in(call, index, before);
  return builder.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, length, start);
}

}  // namespace callcap::plugin
