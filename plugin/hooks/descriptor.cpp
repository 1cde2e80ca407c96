#include "plugin/hooks/descriptor.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/MD5.h>

#include <array>
#include <bit>
#include <cstring>

#include "common/abi/hooks.h"
#include "common/abi/short_names.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/base/names.h"
#include "plugin/choose/select.h"
#include "plugin/hooks/coroutines.h"

namespace callcap::plugin {
namespace {

std::string shortened(llvm::StringRef name) {
  using abi::kDigitBase;
  using abi::kShortestRepeat;
  std::string text;
  llvm::DenseMap<llvm::StringRef, size_t> first_places;
  for (size_t at = 0; at < name.size();) {
    size_t& earlier = first_places.try_emplace(name.substr(at, kShortestRepeat), at).first->second;
    if (at - earlier >= kDigitBase * kDigitBase) earlier = at;
    size_t length = 0;
    while (earlier != at && at + length < name.size() &&
           length + 1 < kShortestRepeat + kDigitBase && name[earlier + length] == name[at + length])
      ++length;
    if (length < kShortestRepeat) {
      text += name[at] != abi::kRepeat ? name[at] : '?';
      ++at;
      continue;
    }
    text += abi::kRepeat;
    for (const size_t digit :
         {(at - earlier) / kDigitBase, (at - earlier) % kDigitBase, length - kShortestRepeat})
      text += static_cast<char>(digit + 1);
    at += length;
  }
  return text;
}

// The linker keeps one copy of each such string, however many files have it.
llvm::Constant* string_in(llvm::Module& module, const std::string& text) {
  const std::string name = "__callcap_text." + llvm::utohexstr(llvm::MD5Hash(text));
  if (llvm::GlobalVariable* known = module.getNamedGlobal(name)) return known;
  auto* contents = llvm::ConstantDataArray::getString(module.getContext(), text);
  auto* global = new llvm::GlobalVariable(module, contents->getType(), true,
                                          llvm::GlobalValue::PrivateLinkage, contents, name);
  global->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::Global);
  global->setAlignment(llvm::Align(1));
  compat::keep_from_sanitizers(*global);
  return global;
}

class DescriptorBuilder {
 public:
  DescriptorBuilder(llvm::Function& user, const abi::Descriptor& header)
      : user_(user), header_(header) {}

  // In the order of abi::Part.
  void add(abi::Part part, llvm::Constant* target) {
    if (target == nullptr) return;
    if (part != abi::Part::kExternalCalls) header_.parts |= 1U << static_cast<int>(part);
    parts_.push_back(target);
  }
  void add(abi::Part part, uint32_t number) {
    if (number != 0)
      add(part, llvm::ConstantInt::get(llvm::Type::getInt32Ty(user_.getContext()), number));
  }
  void add(abi::Part part, const std::string& text) {
    if (!text.empty()) add(part, string_in(*user_.getParent(), text));
  }

  Descriptor emit() {
    llvm::Module& module = *user_.getParent();
    auto* distance = llvm::Type::getInt32Ty(module.getContext());
    auto* type = llvm::ArrayType::get(distance, sizeof header_ / 4 + parts_.size());
    auto* global = new llvm::GlobalVariable(module, type, true, llvm::GlobalValue::PrivateLinkage,
                                            nullptr, "__callcap_descriptor." + user_.getName());
    std::array<uint32_t, sizeof header_ / 4> header_words{};
    std::memcpy(header_words.data(), &header_, sizeof header_);
    std::vector<llvm::Constant*> words;
    words.reserve(type->getNumElements());
    for (const uint32_t word : header_words)
      words.push_back(llvm::ConstantInt::get(distance, word));
    using llvm::ConstantExpr;
    llvm::Type* address = module.getDataLayout().getIntPtrType(module.getContext());
    for (llvm::Constant* part : parts_) {
      words.push_back(part->getType() == distance
                          ? part
                          : ConstantExpr::getTruncOrBitCast(
                                ConstantExpr::getSub(ConstantExpr::getPtrToInt(part, address),
                                                     ConstantExpr::getPtrToInt(global, address)),
                                distance));
    }
    global->setInitializer(llvm::ConstantArray::get(type, words));
    global->setAlignment(llvm::Align(alignof(abi::Descriptor)));
    global->setComdat(user_.getComdat());
    compat::keep_from_sanitizers(*global);
    return {.id = header_.id, .global = global};
  }

 private:
  llvm::Function& user_;
  abi::Descriptor header_;
  std::vector<llvm::Constant*> parts_;
};

}  // namespace

std::string descriptor_symbol(const llvm::Function& function) {
  return source_symbol(function) + (continues_coroutine(function) ? abi::kContinuationSuffix : "");
}

Descriptor emit_descriptor(llvm::Function& function, const DescriptorParts& parts) {
  const Identity identity = identity_of(function);
  const std::string symbol = descriptor_symbol(function);
  const std::string qualified = qualified_name(function);

  // Copies of an inline function or template are one function. Any other name may be defined anew
  // in another file, as in two plugins with the same entry point. Copies that were compiled
  // differently cannot share their counters, and nor can the parts of a coroutine.
  const std::string unique = identity.symbol + (identity.is_shared ? "" : '\0' + identity.file) +
                             parts.line_table + part_of_coroutine(function);
  const abi::Descriptor header{
      .id = llvm::MD5Hash(unique) | 1U,
      .flags = static_cast<uint16_t>(LLVM_VERSION_MAJOR << abi::kCompilerShift |
                                     (function.hasOptNone() ? abi::kUnoptimized : 0) |
                                     (identity.is_shared ? 0 : abi::kDefinedOnce) |
                                     (function.hasFnAttribute(kKeptAttribute) ? abi::kKept : 0) |
                                     (identity.is_member ? abi::kMemberFunction : 0)),
      .parts = 0,
      .external_calls = static_cast<uint8_t>(parts.external_calls.size())};

  DescriptorBuilder descriptor(function, header);
  descriptor.add(abi::Part::kLine, identity.line);
  descriptor.add(abi::Part::kName, symbol);
  descriptor.add(abi::Part::kFile, identity.file);
  descriptor.add(abi::Part::kSignature, parts.signature);
  if (qualified != symbol) descriptor.add(abi::Part::kQualifiedName, shortened(qualified));
  descriptor.add(abi::Part::kCursorOffset, parts.cursor_offset);
  descriptor.add(abi::Part::kLineTable, parts.line_table);
  descriptor.add(abi::Part::kCallFacts, std::bit_cast<uint32_t>(parts.call_facts));
  for (const std::string& callee : parts.external_calls)
    descriptor.add(abi::Part::kExternalCalls, callee);
  return descriptor.emit();
}

Descriptor emit_type_descriptor(llvm::Function& user, const std::string& type_name) {
  // The top bit sets it apart from the ids of size classes.
  const uint64_t id = llvm::MD5Hash(type_name) | uint64_t{1} << 63U;
  DescriptorBuilder descriptor(user, {.id = id, .flags = 0, .parts = 0, .external_calls = 0});
  descriptor.add(abi::Part::kName, type_name);
  return descriptor.emit();
}

}  // namespace callcap::plugin
