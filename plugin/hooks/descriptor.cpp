#include "plugin/hooks/descriptor.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/MD5.h>

#include <array>
#include <cstring>

#include "abi/hooks.h"
#include "abi/short_names.h"
#include "plugin/base/llvm_compat.h"
#include "plugin/base/names.h"
#include "plugin/choose/select.h"

namespace callcap::plugin {
namespace {

// A mangled name does not tell a class from a namespace. But the C++ ABI needs the low bit of a
// member function's address, so Clang aligns exactly those to 2 bytes.
bool is_member(const llvm::Function& function) {
  if (const llvm::DISubprogram* debug_info = function.getSubprogram()) {
    if (llvm::isa_and_nonnull<llvm::DICompositeType>(debug_info->getScope())) return true;
  }
  return function.getAlign().valueOrOne().value() == 2;
}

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
    header_.parts |= 1U << static_cast<int>(part);
    parts_.push_back(target);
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

Descriptor emit_descriptor(llvm::Function& function, const std::string& signature,
                           const std::vector<std::string>& external_calls,
                           const std::string& line_table, llvm::Constant* cursor_offset) {
  const std::string symbol = source_symbol(function);
  const llvm::DISubprogram* debug_info = definition_of(function);
  const std::string file = debug_info != function.getSubprogram() ? path_of(*debug_info->getFile())
                                                                  : source_file(function);
  const std::string qualified = qualified_name(function);

  // Copies of an inline function or template are one function. Any other name may be defined anew
  // in another file, as in two plugins with the same entry point.
  const bool is_shared = function.hasLinkOnceODRLinkage() || function.hasWeakODRLinkage();
  // Copies that were compiled differently cannot share their counters.
  const abi::Descriptor header{
      .id = llvm::MD5Hash((is_shared ? symbol : symbol + '\0' + file) + line_table) | 1U,
      .flags = static_cast<uint16_t>(LLVM_VERSION_MAJOR << abi::kCompilerShift |
                                     (function.hasOptNone() ? abi::kUnoptimized : 0) |
                                     (is_shared ? 0 : abi::kDefinedOnce) |
                                     (function.hasFnAttribute(kKeptAttribute) ? abi::kKept : 0) |
                                     (is_member(function) ? abi::kMemberFunction : 0)),
      .parts = 0,
      .external_calls = static_cast<uint8_t>(external_calls.size())};

  DescriptorBuilder descriptor(function, header);
  if (debug_info != nullptr)
    descriptor.add(abi::Part::kLine,
                   llvm::ConstantInt::get(llvm::Type::getInt32Ty(function.getContext()),
                                          debug_info->getLine()));
  descriptor.add(abi::Part::kName, symbol);
  descriptor.add(abi::Part::kFile, file);
  descriptor.add(abi::Part::kSignature, signature);
  if (qualified != symbol) descriptor.add(abi::Part::kQualifiedName, shortened(qualified));
  descriptor.add(abi::Part::kCursorOffset, cursor_offset);
  descriptor.add(abi::Part::kLineTable, line_table);
  for (const std::string& callee : external_calls)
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
