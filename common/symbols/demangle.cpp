#include "common/symbols/demangle.h"

#include <cxxabi.h>
#include <llvm/Demangle/Demangle.h>

#include <cstdlib>
#include <memory>
#include <string_view>

#include "common/symbols/long_names.h"
#include "common/symbols/other_languages.h"

namespace callcap {
namespace {

// The demangler recurses once per level of nesting, and a level can be one character.
constexpr size_t kLongestSymbol = 16384;

std::string take_text(char* text) {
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

// Splits "auto main::$_0::operator()<int>(int) const". False if it is no function.
bool split_declaration(const std::string& text, Demangled& parts) {
  const size_t close = text.rfind(')');
  if (close == std::string::npos) return false;
  size_t open = close;
  for (int depth = 1; depth > 0 && open > 0;) {
    --open;
    depth += (text[open] == ')' ? 1 : 0) - (text[open] == '(' ? 1 : 0);
  }
  size_t start = open;
  for (int depth = 0; start > 0; --start) {
    const std::string_view before(text.data(), start);
    const std::string_view after(text.data() + start);
    const bool is_inside_name = before.ends_with("operator ") || after.starts_with("const::") ||
                                after.starts_with("const &") || after.starts_with('&');
    if (depth == 0 && before.back() == ' ' && !is_inside_name) break;
    depth += (before.back() == '>' || before.back() == ')' ? 1 : 0) -
             (before.back() == '<' || before.back() == '(' ? 1 : 0);
  }
  parts.name = text.substr(start, open - start);
  parts.parameters = text.substr(open, close + 1 - open);
  parts.qualifiers = text.substr(close + 1);
  return true;
}

}  // namespace

Demangled demangle(const std::string& symbol, const std::string& source_file) {
  Demangled parts;
  parts.name = symbol;
  if (symbol.size() > kLongestSymbol || demangle_fortran(symbol, source_file, parts) ||
      demangle_rust(symbol, parts))
    return parts;
  // Any short C name is also the code of some type.
  if (!symbol.starts_with("_Z")) return parts;
  const std::string mangled = symbol.substr(0, symbol.find('.'));
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(mangled.c_str())) {
    // LLVM 18 and 19 reject the member templates of local classes, such as generic lambdas.
    parts.is_function = split_declaration(
        take_text(__cxxabiv1::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr)), parts);
    if (parts.is_function) parts.suffix = symbol.substr(mangled.size());
    return parts;
  }
  parts.suffix = symbol.substr(mangled.size());
  parts.is_function = demangler.isFunction();
  if (parts.is_function && demangler.isCtorOrDtor()) parts.variant = variant_of(mangled);
  if (abridge_if_too_long(mangled, parts)) return parts;
  if (!parts.is_function) {
    parts.name = take_text(demangler.finishDemangle(nullptr, nullptr));
    return parts;
  }
  parts.name = take_text(demangler.getFunctionName(nullptr, nullptr));
  parts.parameters = take_text(demangler.getFunctionParameters(nullptr, nullptr));
  if (demangler.hasFunctionQualifiers()) {
    const std::string whole = take_text(demangler.finishDemangle(nullptr, nullptr));
    parts.qualifiers = whole.substr(whole.rfind(')') + 1);
  }
  return parts;
}

}  // namespace callcap
