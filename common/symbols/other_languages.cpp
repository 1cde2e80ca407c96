#include "common/symbols/other_languages.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>

#include <algorithm>

namespace callcap {
namespace {

bool is_fortran_file(std::string_view file) {
  const std::string extension = llvm::StringRef(file).rsplit('.').second.lower();
  return llvm::is_contained(
      std::initializer_list<std::string_view>{"f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03",
                                              "f08", "f18"},
      extension);
}

void replace_all(std::string& text, std::string_view old_part, std::string_view new_part) {
  for (size_t at = 0; (at = text.find(old_part, at)) != std::string::npos; at += new_part.size())
    text.replace(at, old_part.size(), new_part);
}

// The first place outside all brackets where `wanted` stands, or the text's size.
size_t find_at_top(std::string_view text, std::string_view wanted) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (depth == 0 && text.substr(at).starts_with(wanted)) return at;
    if (text[at] == '<' || text[at] == '(' || text[at] == '[') ++depth;
    if (text[at] == '>' || text[at] == ')' || text[at] == ']') --depth;
  }
  return text.size();
}

// "<app::Shape as core::fmt::Display>::fmt" becomes "app::Shape::fmt". A type without a name of its
// own, such as a slice, becomes an argument of the trait.
void take_method_apart(Demangled& parts) {
  const std::string_view inside = std::string_view(parts.name).substr(1);
  const size_t end = find_at_top(inside, ">");
  const size_t end_of_type = std::min(find_at_top(inside, " as "), end);
  const std::string type(inside.substr(0, end_of_type));
  const std::string trait(
      inside.substr(end_of_type, end - end_of_type).substr(end_of_type < end ? 4 : 0));
  const std::string rest(inside.substr(std::min(end + 1, inside.size())));
  const std::string bare_trait = trait.substr(0, trait.find('<'));
  const bool has_name = !type.empty() && llvm::isAlpha(type.front()) &&
                        find_at_top(type, " ") == type.size() &&
                        find_at_top(type, "(") == type.size();
  parts.name = (has_name ? type : (trait.empty() ? "impl" : bare_trait) + "<" + type + ">") + rest;
  parts.variant = trait.substr(bare_trait.rfind(':') + 1);
  parts.is_member = true;
}

}  // namespace

// Flang writes names in lower case, each after a capital that says what it is.
bool demangle_fortran(std::string_view symbol, std::string_view file, Demangled& parts) {
  const size_t end = std::min(symbol.find('.'), symbol.size());
  const std::string_view mangled = symbol.substr(0, end);
  std::string name;
  if (mangled == "_QQmain") {
    name = "MAIN";
  } else if (mangled.starts_with("_QM") || mangled.starts_with("_QF") ||
             mangled.starts_with("_QP")) {
    for (const char c : mangled.substr(2)) {
      if (c < 'A' || c > 'Z')
        name += c;
      else if (!name.empty() && !name.ends_with(':'))
        name += "::";
    }
  } else if (mangled.ends_with('_') && is_fortran_file(file)) {
    name = mangled.substr(0, end - 1);
  }
  if (name.empty()) return false;
  parts.name = name;
  parts.suffix = symbol.substr(symbol.substr(end).starts_with("..") ? end + 1 : end);
  parts.is_function = true;
  return true;
}

bool demangle_rust(const std::string& symbol, Demangled& parts) {
  if (!symbol.starts_with("_R")) return false;
  const std::string mangled = symbol.substr(0, symbol.find('.'));
  std::string name = llvm::demangle(mangled);
  if (name == mangled || name.empty()) return false;
  replace_all(name, "::<", "<");
  replace_all(name, " -> ", ": ");  // It would look like a bracket.
  parts.name = name;
  parts.is_function = true;
  if (name.front() == '<') take_method_apart(parts);
  return true;
}

}  // namespace callcap
