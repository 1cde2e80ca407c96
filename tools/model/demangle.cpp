#include "tools/model/demangle.h"

#include <llvm/Demangle/Demangle.h>

#include <cstdlib>
#include <memory>
#include <string_view>
#include <utility>

namespace callcap {
namespace {

// The demangler recurses once per level of nesting, and a level can be one character.
constexpr size_t kLongestSymbol = 16384;

std::string take(char* text) {
  const std::unique_ptr<char, decltype(&std::free)> owner(text, std::free);
  return text != nullptr ? text : "";
}

std::string variant_of(std::string_view symbol) {
  constexpr std::pair<const char*, const char*> kVariants[] = {
      {"D0Ev", "deleting"}, {"D2Ev", "base"}, {"C2E", "base"}, {"C2I", "base"}};
  for (const auto& [code, name] : kVariants) {
    if (symbol.find(code) != std::string_view::npos) return name;
  }
  return "";
}

}  // namespace

Demangled demangle(const std::string& symbol) {
  Demangled parts;
  const std::string mangled = symbol.substr(0, symbol.find('.'));
  llvm::ItaniumPartialDemangler demangler;
  // Any short C name is also the code of some type.
  if (!symbol.starts_with("_Z") || symbol.size() > kLongestSymbol ||
      demangler.partialDemangle(mangled.c_str())) {
    parts.name = symbol;
    return parts;
  }
  parts.suffix = symbol.substr(mangled.size());
  const std::string whole = take(demangler.finishDemangle(nullptr, nullptr));
  parts.is_cxx_function = demangler.isFunction();
  if (!parts.is_cxx_function) {
    parts.name = whole;
    return parts;
  }
  parts.name = take(demangler.getFunctionName(nullptr, nullptr));
  parts.parameters = take(demangler.getFunctionParameters(nullptr, nullptr));
  if (demangler.hasFunctionQualifiers()) parts.qualifiers = whole.substr(whole.rfind(')') + 1);
  if (demangler.isCtorOrDtor()) parts.variant = variant_of(mangled);
  return parts;
}

}  // namespace callcap
