// The filters that work on frames. Each turns a tree into another tree.
#pragma once

#include <vector>

#include "tools/model/patterns.h"

namespace callcap {

struct FrameFilterOptions {
  Patterns focus;
  Patterns hide;
  Patterns only;
  Patterns collapse;
  bool merge_templates = false;
};

class FrameFilter {
 public:
  // Adds to the profile the functions that stand for merged templates, the filters' text, and a
  // warning for each pattern that matches nothing.
  FrameFilter(const FrameFilterOptions& options, Profile& profile);

  [[nodiscard]] CallTree apply(const CallTree& tree) const;
  void apply(Profile& profile) const;

  // For a view of callers: returns the focused functions, and no longer drops what is above them.
  FunctionSet take_focus();

 private:
  void merge_templates(Profile& profile);
  void apply(std::vector<TracedCall>& trace) const;
  [[nodiscard]] bool hides(FunctionIndex function, bool starts_focus) const;
  FunctionSet match(const char* option, const Patterns& patterns, Profile& profile) const;

  std::vector<FunctionIndex> shown_as_;
  FunctionSet focused_;  // Each is empty if its option was not given.
  FunctionSet hidden_;
  FunctionSet kept_;
  FunctionSet collapsed_;
  bool merges_ = false;
};

// For a frame that is left out: what it cost stays, and its calls go.
void give_cost_to_caller(const Values& frame, Values& caller);

}  // namespace callcap
