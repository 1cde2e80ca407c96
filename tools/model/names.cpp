#include "tools/model/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "common/support/strings.h"
#include "tools/model/name_parts.h"

namespace callcap {
namespace {

using Kind = NamePart::Kind;

// Names that read the same have their hidden parts at the same offsets, so these line them up.
using Place = std::tuple<size_t, Kind, size_t>;
using HiddenParts = std::map<Place, NamePart*>;

void render(NameParts& parts, std::string& text, HiddenParts& hidden);

void render_arguments(NameParts& arguments, std::string& text, HiddenParts& hidden) {
  const size_t start = text.size();
  bool skipped = false;
  for (size_t index = 0; index < arguments.size(); ++index) {
    NamePart& argument = arguments[index];
    if (argument.restored) {
      text += text.size() == start ? "<" : ", ";
      if (skipped) text += "..., ";
      render(argument.children, text, hidden);
    } else {
      hidden.emplace(Place{start, Kind::kArgument, index}, &argument);
    }
    skipped = !argument.restored;
  }
  if (text.size() != start) text += '>';
}

void render(NameParts& parts, std::string& text, HiddenParts& hidden) {
  for (NamePart& part : parts) {
    if (part.kind == Kind::kArguments) {
      render_arguments(part.children, text, hidden);
    } else if (part.kind == Kind::kText || part.restored) {
      render(part.children, text, hidden);
      text += part.text;
    } else if (!part.text.empty()) {
      hidden.emplace(Place{text.size(), part.kind, 0}, &part);
    }
  }
}

bool same(const NamePart& a, const NamePart& b) {
  return a.text == b.text && std::ranges::equal(a.children, b.children, same);
}

void restore_scopes(NameParts& parts) {
  for (NamePart& part : parts) {
    part.restored = part.kind == Kind::kScope || part.kind == Kind::kOrdinal;
    if (part.kind != Kind::kArguments) restore_scopes(part.children);
  }
}

struct Candidate {
  FunctionIndex function = 0;
  NameParts parts;
  HiddenParts hidden;

  std::string rendered() {
    std::string text;
    hidden.clear();
    render(parts, text, hidden);
    return text;
  }
};

bool restore_first_difference(std::vector<Candidate>& alike) {
  std::map<Place, std::vector<NamePart*>> places;
  for (const Candidate& candidate : alike) {
    for (const auto& [place, part] : candidate.hidden) places[place].push_back(part);
  }
  for (const auto& [place, parts] : places) {
    const auto is_like_first = [&first = *parts.front()](const NamePart* part) {
      return same(*part, first);
    };
    if (parts.size() == alike.size() && std::ranges::all_of(parts, is_like_first)) continue;
    for (NamePart* part : parts) part->restored = true;
    return true;
  }
  return false;
}

// `split` is called again for functions that collide, so that only their parts stay in memory.
template <class Split>
std::vector<std::string> unique_names(const FunctionTable& functions, Split split) {
  // Rows of two libraries differ by those, which are added to their names afterwards.
  const auto key_of = [&](const std::string& name, FunctionIndex index) {
    return name + '\0' + functions[index].library;
  };
  std::vector<std::string> names(functions.size());
  std::unordered_map<std::string, FunctionIndex> owners;
  std::map<std::string, std::vector<FunctionIndex>> collisions;
  for (FunctionIndex index = 0; index < functions.size(); ++index) {
    names[index] = Candidate{index, split(index), {}}.rendered();
    const auto [owner, is_new] = owners.try_emplace(key_of(names[index], index), index);
    if (is_new) continue;
    collisions.try_emplace(owner->first, 1, owner->second).first->second.push_back(index);
  }

  for (const auto& [name, colliding] : collisions) {
    owners.erase(name);
    std::map<std::string, std::vector<Candidate>> pending;
    const auto enqueue = [&](Candidate candidate) {
      const std::string text = candidate.rendered();
      pending[text].push_back(std::move(candidate));
    };
    for (const FunctionIndex index : colliding) enqueue({index, split(index), {}});
    while (!pending.empty()) {
      auto alike = pending.extract(pending.begin());
      if (alike.mapped().size() > 1 && restore_first_difference(alike.mapped())) {
        for (Candidate& candidate : alike.mapped()) enqueue(std::move(candidate));
        continue;
      }
      // Nothing that can be shown differs, or a function of another shape has the name already.
      std::ranges::sort(alike.mapped(), {}, [&](const Candidate& candidate) {
        return functions[candidate.function].symbol;
      });
      int number = 1;
      for (const Candidate& candidate : alike.mapped()) {
        std::string& text = names[candidate.function] = alike.key();
        while (!owners.try_emplace(key_of(text, candidate.function), candidate.function).second) {
          text = fmt::format("{} #{}", alike.key(), ++number);
        }
      }
    }
  }
  return names;
}

}  // namespace

std::string plainest_name(const Function& function) {
  return printable(
      Candidate{0, split_name(demangle(function.symbol, function.file), function), {}}.rendered());
}

std::string name_of_symbol(const std::string& symbol) {
  return plainest_name({.symbol = symbol, .file = "", .library = Function::kUnknownLibrary});
}

std::vector<std::string> distinct_qualified_names(const FunctionTable& functions,
                                                  const std::vector<FunctionNames>& names,
                                                  const std::vector<bool>& used) {
  return unique_names(functions, [&](FunctionIndex index) {
    // One that is not used must take no name from another.
    NameParts parts{{.text = used[index] ? names[index].qualified : fmt::format("\n{}", index),
                     .children = {}}};
    const Demangled name = demangle(used[index] ? functions[index].symbol : "");
    parts.push_back(
        {.kind = Kind::kParameters, .text = printable(name.parameters), .children = {}});
    parts.push_back({.kind = Kind::kQualifiers, .text = name.qualifiers, .children = {}});
    append_origin(parts, name, functions[index]);
    return parts;
  });
}

std::string name_without_template_arguments(const Function& function) {
  Candidate candidate{0, split_name(demangle(function.symbol, function.file), function), {}};
  restore_scopes(candidate.parts);
  return printable(candidate.rendered());
}

std::vector<FunctionNames> name_functions(const FunctionTable& functions) {
  std::vector<Demangled> demangled;
  demangled.reserve(functions.size());
  for (FunctionIndex index = 0; index < functions.size(); ++index) {
    demangled.push_back(demangle(functions[index].symbol, functions[index].file));
  }
  // A symbol does not tell a class from a namespace, but any member that is known as one does.
  const auto scope_of = [&](FunctionIndex index) {
    const std::string_view name = demangled[index].name;
    return name.substr(0, name.rfind("::") + 1);
  };
  std::set<std::string_view> classes;
  for (FunctionIndex index = 0; index < functions.size(); ++index) {
    const Demangled& name = demangled[index];
    if (functions[index].member || !name.qualifiers.empty() || !name.variant.empty())
      classes.insert(scope_of(index));
  }
  const auto brief = unique_names(functions, [&](FunctionIndex index) {
    Function function = functions[index];
    function.member = classes.contains(scope_of(index));
    return split_name(demangled[index], function);
  });
  const auto full = unique_names(functions, [&](FunctionIndex index) {
    const Demangled& name = demangled[index];
    NameParts parts(1);
    parts.front().text = name.name + name.suffix + name.parameters + name.qualifiers;
    append_origin(parts, name, functions[index]);
    return parts;
  });

  std::vector<FunctionNames> names;
  names.reserve(functions.size());
  for (FunctionIndex index = 0; index < functions.size(); ++index) {
    names.push_back({.brief = printable(brief[index]),
                     .qualified = printable(demangled[index].name + demangled[index].suffix),
                     .full = printable(full[index])});
    if (functions[index].library.empty() || functions[index].symbol.starts_with('[')) continue;
    const std::string suffix = fmt::format(" [{}]", printable(functions[index].library));
    for (std::string* name : {&names.back().brief, &names.back().qualified, &names.back().full})
      *name += suffix;
  }
  return names;
}

}  // namespace callcap
