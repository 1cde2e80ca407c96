// From a recording's directory to the answers about it, the same way for every command.
#pragma once

#include <filesystem>

#include "tools/queries/filter.h"
#include "tools/queries/pruning.h"

namespace callcap {

// As the user gave them.
struct Filters {
  Patterns threads{};
  Patterns processes{};
  std::string between{};
  bool library_rows = false;
  FrameFilterOptions frames{};
  PruningOptions pruning{};
};

// A large recording's answers come from its summary where they can. Throws Failure.
Query ask(const std::filesystem::path& directory, const Filters& filters, Needs needs);

// For a comparison, which must align its two sides before any frame is hidden. It has all filters
// but those of FrameFilter.
Profile load_for_comparison(const std::filesystem::path& directory, const Filters& filters);

}  // namespace callcap
