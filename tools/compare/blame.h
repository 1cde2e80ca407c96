// Finds the functions and the lines in which work has changed.
#pragma once

#include "tools/compare/alignment.h"

namespace callcap::compare {

struct LineChange {
  std::string file;
  uint32_t line = 0;  // In the new build, unless it is gone.
  bool is_gone = false;
  double old_count = 0;
  double new_count = 0;
  double old_work = 0;
  double new_work = 0;
  std::string call{};  // The symbol of a function without hooks, if that has much of the change.

  [[nodiscard]] double change() const { return new_work - old_work; }
};

// Work in the system's headers counts for the line of the program that called them.
struct FunctionChange {
  FunctionIndex function = 0;
  PathIndex path = CallTree::kRoot;  // The one that changed most.
  uint64_t old_calls = 0;
  uint64_t new_calls = 0;
  double old_work = 0;
  double new_work = 0;
  std::vector<LineChange> lines{};  // Those that changed the same way, most first.

  [[nodiscard]] double change() const { return new_work - old_work; }
};

// Largest change first. Empty unless both sides have work. Only what runs in and below `top`
// counts, if that is given.
std::vector<FunctionChange> blame(const Comparison& comparison, size_t most_functions,
                                  std::optional<FunctionIndex> top = std::nullopt);

struct LibraryChange {
  std::string symbol;
  int64_t old_calls = 0;
  int64_t new_calls = 0;
};

// Functions without hooks and without a price that are called clearly more often now, largest
// growth first.
std::vector<LibraryChange> more_library_calls(const Comparison& comparison);

}  // namespace callcap::compare
