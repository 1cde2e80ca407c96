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

// Which member a program calls depends on what was inlined, so they go by their verb.
std::optional<Part> part_written_by(const llvm::CallBase& call) {
  static constexpr std::pair<const char*, Part> kVerbs[] = {{"C", Part::kWhole},
                                                            {"aS", Part::kWhole},
                                                            {"construct", Part::kWhole},
                                                            {"assign", Part::kWhole},
                                                            {"substr", Part::kWhole},
                                                            {"mutate", Part::kWhole},
                                                            {"reserve", Part::kWholeIfMoved},
                                                            {"shrink", Part::kWholeIfMoved},
                                                            {"pL", Part::kAddedEnd},
                                                            {"append", Part::kAddedEnd},
                                                            {"resize", Part::kAddedEnd},
                                                            {"push", Part::kAddedEnd},
                                                            {"erase", Part::kFromPosition},
                                                            {"insert", Part::kFromPosition},
                                                            {"replace", Part::kFromPosition}};
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclarationForLinker() || call.isMustTailCall())
    return std::nullopt;
  llvm::StringRef name = callee->getName();
  if (!(name.consume_front("_ZNK") || name.consume_front("_ZN")) ||
      !name.consume_front("St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"))
    return std::nullopt;
  // These take nothing, or the text of another string as it is.
  if (name.take_back(5) == "EOS4_" || name == "C1Ev" || name == "C2Ev") return std::nullopt;
  name = name.ltrim("0123456789");
  name.consume_front("_M_");
  // It is a step of `replace`, and takes an address.
  if (name.consume_front("replace_cold")) return std::nullopt;
  for (const auto& [verb, part] : kVerbs) {
    if (name.consume_front(verb)) return part;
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
  llvm::Value* old_length = read_word(before, string, kLength);
  llvm::Value* start = part == Part::kAddedEnd ? old_length : position_in(call, index, before);
  llvm::Value* rest = builder.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, length, start);
  if (part == Part::kAddedEnd) return rest;
  // If the length stays, so does the text after what is replaced.
  llvm::Value* replaced = none;
  if (index + 2 < call.arg_size() && call.getArgOperand(index + 2)->getType() == none->getType())
    replaced =
        builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, call.getArgOperand(index + 2), rest);
  return builder.CreateSelect(builder.CreateICmpEQ(length, old_length), replaced, rest);
}

}  // namespace callcap::plugin
