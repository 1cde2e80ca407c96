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
  bool inlined = false;
};

class FrameFilter {
 public:
  // Adds to the profile the functions that stand for merged templates, the filters' text, and a
  // warning for each pattern that matches nothing.
  FrameFilter(const FrameFilterOptions& options, Profile& profile);

  // `places` gets the path that has taken each of the tree's.
  [[nodiscard]] CallTree apply(const CallTree& tree,
                               std::vector<PathIndex>* places = nullptr) const;
  void apply(Profile& profile) const;

  [[nodiscard]] FunctionSet focused() const;
  // For a view of callers: no longer drops what is above the focused functions.
  void forget_focus() { focused_.clear(); }

 private:
  void merge_templates(Profile& profile);
  void apply(std::vector<TracedCall>& trace) const;
  [[nodiscard]] bool hides(FunctionIndex function, bool starts_focus) const;
  [[nodiscard]] bool is_on_chosen_path(const CallTree& tree, PathIndex path) const;
  void match_focus(const Patterns& patterns, Profile& profile);
  FunctionSet match_one(const std::string& pattern, Profile& profile) const;
  FunctionSet match(const char* option, const Patterns& patterns, Profile& profile) const;

  std::vector<FunctionIndex> shown_as_;
  FunctionSet focused_;  // Each is empty if its option was not given.
  FunctionSet hidden_;
  FunctionSet kept_;
  FunctionSet collapsed_;
  std::vector<std::vector<FunctionSet>> chosen_paths_;  // The steps of each --focus.
  bool merges_ = false;
};

// For a frame that is left out: what it cost stays, and its calls go.
void give_cost_to_caller(const Values& frame, Values& caller);

}  // namespace callcap
