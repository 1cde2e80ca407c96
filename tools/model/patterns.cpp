#include "tools/model/patterns.h"

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <functional>
#include <sstream>

#include "common/base/glob.h"
#include "common/support/strings.h"

namespace callcap {
namespace {

constexpr size_t kMostSuggestions = 3;

// Small for a misspelling, and for a part of the name.
size_t distance(const std::string& wanted, const std::string& name) {
  const std::string lower = lowercase(name);
  if (lower.find(wanted) != std::string::npos) return 1;
  const std::string last_part = lower.substr(lower.rfind(':') + 1);
  const auto most = static_cast<unsigned>(wanted.size());
  return std::min(llvm::StringRef(wanted).edit_distance(lower, true, most),
                  llvm::StringRef(wanted).edit_distance(last_part, true, most));
}

// To fit a name into a row, a report puts "..." in its brackets and drops its outer scopes.
std::string glob_for_shortened(std::string name) {
  std::ranges::replace(name, '[', '?');
  for (size_t at = 0; (at = name.find("...", at)) != std::string::npos;) name.replace(at, 3, "*");
  return name;
}

}  // namespace

bool matches(const std::string& pattern, const std::string& name) {
  return glob::matches(pattern.c_str(), name.c_str());
}

FunctionSet match_functions(const std::string& pattern, const Vocabulary& vocabulary) {
  const std::string wanted(trimmed(pattern));
  const std::vector<FunctionNames>& names = vocabulary.names;
  const std::function<bool(FunctionIndex)> ways[] = {
      [&](FunctionIndex one) { return names[one].brief == wanted || names[one].full == wanted; },
      [&](FunctionIndex one) {
        return glob::matches_function(wanted.c_str(), names[one].qualified.c_str());
      },
      [&](FunctionIndex one) {
        return matches(wanted, names[one].brief) ||
               matches(wanted, plainest_name(vocabulary.functions[one]));
      },
      [&, shortened = glob_for_shortened(wanted)](FunctionIndex one) {
        return matches(shortened, names[one].brief) || matches("*::" + shortened, names[one].brief);
      }};
  FunctionSet found(names.size());
  for (const auto& way : ways) {
    for (FunctionIndex function = 0; function < names.size(); ++function)
      found[function] = way(function);
    for (const Refactoring& one : vocabulary.refactorings) {
      if (one.kind == Refactoring::Kind::kRenamed && found[one.other]) found[one.function] = true;
    }
    // The stand-ins are no reason to stop: "[ab]*" also reads as a glob on theirs.
    if (std::find(found.begin() + FunctionTable::kFirstReal, found.end(), true) != found.end())
      return found;
    if (&way == ways && std::ranges::count(found, true) != 0) return found;
  }
  return FunctionSet(names.size());
}

Patterns steps_of(const std::string& pattern) {
  Patterns steps;
  std::istringstream text(pattern + ';');
  for (std::string step; std::getline(text, step, ';');) steps.emplace_back(trimmed(step));
  return steps;
}

std::vector<bool> match_paths(const std::vector<FunctionSet>& steps, const CallTree& tree,
                              bool from_last_but_one) {
  const auto last = static_cast<uint32_t>(steps.size() - 1);
  std::vector<uint32_t> steps_passed(tree.size());
  std::vector<bool> matched(tree.size());
  for (const PathIndex path : tree.indexes()) {
    const uint32_t passed = steps_passed[tree[path].parent];
    const bool is_next = contains(steps[passed], tree[path].function);
    steps_passed[path] = std::min(passed + (is_next ? 1 : 0), last);
    matched[path] = is_next && (from_last_but_one ? steps_passed[path] : passed) == last;
  }
  return matched;
}

std::string explain_no_match(const std::string& pattern, std::vector<std::string> names) {
  std::string wanted = lowercase(trimmed(pattern));
  std::erase_if(wanted, [](char c) { return c == '*' || c == '?'; });
  std::vector<std::pair<size_t, std::string>> ranked;
  for (std::string& name : names) {
    const size_t edits = distance(wanted, name);
    if (edits <= std::max<size_t>(wanted.size() / 3, 2))
      ranked.emplace_back(edits * 1000 + name.size(), std::move(name));
  }
  std::ranges::sort(ranked);
  ranked.erase(std::unique(ranked.begin(), ranked.end()), ranked.end());
  std::string text = "matches nothing; ";
  if (ranked.empty()) return text + "`callcap report --all` shows the names";
  for (size_t index = 0; index < std::min(ranked.size(), kMostSuggestions); ++index) {
    text += fmt::format("{} '{}'", index == 0 ? "did you mean" : " or", ranked[index].second);
  }
  return text + "?";
}

std::string explain_no_match(const std::string& pattern, const Vocabulary& vocabulary) {
  std::vector<std::string> names;
  for (size_t index = FunctionTable::kFirstReal; index < vocabulary.names.size(); ++index) {
    names.push_back(vocabulary.names[index].brief);
  }
  return explain_no_match(pattern, std::move(names));
}

}  // namespace callcap
