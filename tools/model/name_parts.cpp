#include "tools/model/name_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string_view>
#include <utility>

#include "common/support/strings.h"

namespace callcap {
namespace {

using Kind = NamePart::Kind;
using std::string_view;

constexpr string_view kAnonymous = "(anonymous namespace)";
constexpr int kDeepestNesting = 24;

NamePart part(Kind kind, string_view text, NameParts children = {}) {
  return {.kind = kind, .text = std::string(text), .children = std::move(children)};
}

void append(NameParts& parts, NameParts more) {
  std::ranges::move(more, std::back_inserter(parts));
}

bool is_word_character(unsigned char c) {
  return std::isalnum(c) != 0 || c == '_' || c == '$' || c > 127;
}

// The offset of the first of `wanted` outside all brackets, or the text's size.
size_t find_outside_brackets(string_view text, string_view wanted) {
  size_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (depth == 0 && wanted.find(text[at]) != string_view::npos) return at;
    if (string_view("<([{").find(text[at]) != string_view::npos) ++depth;
    if (depth > 0 && string_view(">)]}").find(text[at]) != string_view::npos) --depth;
  }
  return text.size();
}

string_view take(string_view& text, size_t length) {
  const string_view taken = text.substr(0, length);
  text.remove_prefix(taken.size());
  return taken;
}

// Returns what is between the bracket that `text` starts with and `closing`.
string_view take_bracketed(string_view& text, string_view closing) {
  take(text, 1);
  const string_view inside = take(text, find_outside_brackets(text, closing));
  take(text, 1);
  return inside;
}

size_t operator_length(string_view text) {
  constexpr string_view kKeyword = "operator";
  const string_view rest = text.substr(kKeyword.size());
  for (const string_view symbol :
       {"()", "[]", " new[]", " new", " delete[]", " delete", "<=>", "<<=", "<="}) {
    if (rest.starts_with(symbol)) return kKeyword.size() + symbol.size();
  }
  if (rest.starts_with('<')) {
    // In "operator<<int>" the second bracket opens the template's arguments.
    const bool shifts = rest == "<<" || rest.starts_with("<<<") || rest.starts_with("<<(");
    return kKeyword.size() + (shifts ? 2 : 1);
  }
  return kKeyword.size() + std::min(rest.find_first_not_of("+-*/%^&|~!=>,"), rest.size());
}

// One of the names between "::".
struct Component {
  string_view name;
  string_view abi_tags;
  string_view arguments;
  string_view parameters;  // Of a lambda, or of the function around a local name.
  string_view conversion;  // The type after "operator".

  [[nodiscard]] bool is_lambda() const {
    return name.starts_with("'lambda") || name.starts_with("$_");
  }
};

size_t name_length(string_view text) {
  if (text.starts_with(kAnonymous)) return kAnonymous.size();
  if (text.starts_with('{'))
    return std::min(text.find('}'), text.size() - 1) + 1;  // Rust's closures.
  if (text.starts_with('\'')) return std::min(text.find('\'', 1), text.size() - 1) + 1;
  size_t length = text.starts_with('~') ? 1 : 0;
  while (length < text.size() && is_word_character(text[length])) ++length;
  return text.substr(0, length) == "operator" ? operator_length(text) : length;
}

Component take_component(string_view& text) {
  Component component;
  component.name = take(text, name_length(text));
  if (component.name == "operator") {
    component.conversion = take(text, text.size());
    return component;
  }
  if (text.starts_with("[abi:")) component.abi_tags = take(text, text.find(']') + 1);
  if (text.starts_with('<')) component.arguments = take_bracketed(text, ">");
  if (string_view rest = text; rest.starts_with('(')) {
    const string_view parameters = take_bracketed(rest, ")");
    for (const string_view qualifier : {" const", " volatile", " &&", " &"}) {
      if (rest.starts_with(qualifier)) take(rest, qualifier.size());
    }
    if (rest.starts_with("::") || component.is_lambda()) {
      component.parameters = parameters;
      text = rest;
    }
  }
  return component;
}

std::vector<Component> take_qualified_name(string_view& text) {
  std::vector<Component> components{take_component(text)};
  while (text.starts_with("::") && name_length(text.substr(2)) > 0) {
    take(text, 2);
    components.push_back(take_component(text));
  }
  return components;
}

// Each level of brackets is split by a splitter of its own, so that their depth has a limit.
class Splitter {
 public:
  explicit Splitter(int depth = 0) : depth_(depth) {}

  // Shows the last `shown` components, "std::", and the function around a lambda.
  [[nodiscard]] NameParts qualified(const std::vector<Component>& components, size_t shown,
                                    uint32_t lambda_line = 0) const {
    size_t first_shown = components.size() - std::min(shown, components.size());
    while (first_shown > 0 &&
           (components[first_shown].is_lambda() || components[first_shown].name.starts_with('{')))
      --first_shown;
    NameParts parts;
    NameParts scopes;
    for (size_t index = 0; index < components.size(); ++index) {
      const bool is_last = index + 1 == components.size();
      if (index == 0 && first_shown > 0 && components[index].name == "std") {
        parts.push_back(part(Kind::kText, "std::"));
      } else if (index < first_shown) {
        append(scopes, component(components[index], 0));
        NamePart scope = part(Kind::kScope, "::", std::move(scopes));
        scopes.clear();
        scopes.push_back(std::move(scope));
      } else {
        append(parts, std::exchange(scopes, {}));
        append(parts, component(components[index], is_last ? lambda_line : 0));
        if (!is_last) parts.push_back(part(Kind::kText, "::"));
      }
    }
    return parts;
  }

  [[nodiscard]] NamePart parameters(string_view list) const {
    NameParts parts{part(Kind::kText, "(")};
    for (NameParts& type : types(list)) {
      if (parts.size() > 1) parts.push_back(part(Kind::kText, ", "));
      append(parts, std::move(type));
    }
    return part(Kind::kParameters, ")", std::move(parts));
  }

 private:
  [[nodiscard]] NameParts component(const Component& component, uint32_t lambda_line) const {
    NameParts parts;
    if (component.is_lambda()) {
      const string_view name = component.name;
      const size_t digit = std::min(name.find_first_of("0123456789"), name.size());
      // The ABI numbers a function's lambdas '', '0', '1'; Clang's own names count from 0.
      const size_t number = std::strtoul(std::string(name.substr(digit)).c_str(), nullptr, 10);
      const size_t ordinal = 1 + number + (name.starts_with('\'') && digit < name.size() ? 1 : 0);
      parts = {
          part(Kind::kText, lambda_line != 0 ? fmt::format("{{lambda:{}", lambda_line) : "{lambda"),
          part(Kind::kOrdinal, fmt::format("#{}", ordinal)), part(Kind::kText, "}")};
    } else {
      parts = {part(Kind::kText, component.name), part(Kind::kAbiTag, component.abi_tags)};
    }
    append(parts, Splitter(depth_ + 1).type(component.conversion));
    NameParts arguments;
    for (NameParts& type : types(component.arguments)) {
      arguments.push_back(part(Kind::kArgument, "", std::move(type)));
    }
    parts.push_back(part(Kind::kArguments, "", std::move(arguments)));
    if (!component.parameters.empty()) parts.push_back(parameters(component.parameters));
    return parts;
  }

  [[nodiscard]] std::vector<NameParts> types(string_view list) const {
    std::vector<NameParts> result;
    for (; !list.empty(); take(list, 1)) {
      result.push_back(
          Splitter(depth_ + 1).type(trimmed(take(list, find_outside_brackets(list, ",")))));
    }
    return result;
  }

  [[nodiscard]] NameParts type(string_view text) const {
    if (text.empty()) return {};
    if (depth_ > kDeepestNesting) return {part(Kind::kText, text)};
    constexpr string_view kConst = " const";
    const size_t declarator = find_outside_brackets(text, "*&");
    if (!text.substr(0, declarator).ends_with(kConst)) return words(text);
    NameParts parts{part(Kind::kText, "const ")};
    append(parts, words(text.substr(0, declarator - kConst.size())));
    append(parts, words(text.substr(declarator)));
    return parts;
  }

  [[nodiscard]] NameParts words(string_view text) const {
    NameParts parts;
    while (!text.empty()) {
      if (name_length(text) == 0) {
        parts.push_back(part(Kind::kText, take(text, 1)));
      } else {
        append(parts, qualified(take_qualified_name(text), 1));
      }
    }
    return parts;
  }

  int depth_;
};

struct Wrapped {
  string_view callable;
  const char* wrapper;
};

// The lambda or the object that std::function or std::thread calls through this function.
std::optional<Wrapped> find_wrapped(string_view name) {
  constexpr struct {
    string_view before;  // The list of arguments that has the callable.
    size_t index;
    string_view end;
    const char* wrapper;
  } kWrappers[] = {
      {"std::_Function_handler<", 1, "::_M_invoke", "std::function"},
      {"std::thread::_State_impl<std::thread::_Invoker<std::tuple<", 0, "::_M_run", "std::thread"},
      {"std::__1::__function::__func<", 0, "::operator()", "std::function"}};
  for (const auto& one : kWrappers) {
    if (!name.starts_with(one.before) || !name.ends_with(one.end)) continue;
    take(name, one.before.size());
    for (size_t skipped = 0; skipped < one.index; ++skipped)
      take(name, find_outside_brackets(name, ",") + 1);
    const string_view callable = trimmed(name.substr(0, find_outside_brackets(name, ",>")));
    string_view rest = callable;
    take_qualified_name(rest);
    if (rest.empty() && !callable.starts_with("std::")) return Wrapped{callable, one.wrapper};
  }
  return std::nullopt;
}

}  // namespace

NameParts split_name(const Demangled& name, const Function& function) {
  NameParts parts;
  string_view rest = name.name;
  if (std::optional<Wrapped> wrapped = find_wrapped(rest)) {
    const bool has_own_line = function.file.find("/include/c++/") == std::string::npos;
    parts = Splitter().qualified(take_qualified_name(wrapped->callable), 1,
                                 has_own_line ? function.line : 0);
    parts.push_back(part(Kind::kText, fmt::format(" [in {}]", wrapped->wrapper)));
    rest = {};
  } else if (name.is_function) {
    std::vector<Component> components = take_qualified_name(rest);
    const Component* scope = components.size() > 1 ? &components[components.size() - 2] : nullptr;
    size_t shown =
        scope != nullptr && (function.member || name.is_member || !name.qualifiers.empty() ||
                             !function.library.empty() || !scope->arguments.empty())
            ? 2
            : 1;
    const bool is_lambda_body =
        scope != nullptr && scope->is_lambda() && components.back().name == "operator()";
    if (is_lambda_body) {
      const string_view arguments = components.back().arguments;
      components.pop_back();
      components.back().arguments = arguments;
      components.back().parameters = {};
      shown = 1;
    }
    parts = Splitter().qualified(components, shown, is_lambda_body ? function.line : 0);
  }
  parts.push_back(part(Kind::kText, std::string(rest) + name.suffix));
  if (string_view list = name.parameters; !list.empty()) {
    parts.push_back(Splitter().parameters(take_bracketed(list, ")")));
  }
  parts.push_back(part(Kind::kQualifiers, name.qualifiers));
  append_origin(parts, name, function);
  return parts;
}

void append_origin(NameParts& parts, const Demangled& name, const Function& function) {
  if (!name.variant.empty()) parts.push_back(part(Kind::kVariant, " [" + name.variant + "]"));
  if (!function.defined_once || function.file.empty()) return;
  const std::filesystem::path file = function.file;
  NameParts directories;
  for (const std::filesystem::path& directory : file.parent_path().relative_path()) {
    NamePart outer = part(Kind::kDirectory, directory.string() + "/", std::move(directories));
    directories.clear();
    directories.push_back(std::move(outer));
  }
  directories.insert(directories.begin(), part(Kind::kText, " ["));
  parts.push_back(part(Kind::kFile, file.filename().string() + "]", std::move(directories)));
}

}  // namespace callcap
