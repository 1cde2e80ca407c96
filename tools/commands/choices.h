// For tables of things that users pick by name.
#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <vector>

#include "common/support/failure.h"
#include "common/support/strings.h"

namespace callcap::commands {

template <class Choices>
std::vector<std::string> names_in(const Choices& choices) {
  std::vector<std::string> names;
  for (const auto& choice : choices) names.emplace_back(choice.name);
  return names;
}

// Case and surrounding space do not matter. Throws Failure.
template <class Choices>
const auto& choose(const Choices& choices, std::string_view option, std::string_view wanted) {
  const std::string name = lowercase(trimmed(wanted));
  for (const auto& choice : choices) {
    if (name == choice.name) return choice;
  }
  throw Failure("{} cannot be '{}'; choose one of: {}", option, wanted,
                fmt::join(names_in(choices), ", "));
}

}  // namespace callcap::commands
