// The filters that work on frames. This is the one place where they apply: to trees, and to the
// events that refer to paths.
#pragma once

#include "tools/model/patterns.h"

namespace callcap {

struct FrameFilterOptions {
  Patterns focus;
  Patterns hide;
  Patterns only;
  Patterns collapse;
  bool merge_templates = false;
  bool inlined = false;

  [[nodiscard]] bool any() const {
    return merge_templates || inlined ||
           focus.size() + hide.size() + only.size() + collapse.size() != 0;
  }
};

class FrameFilter {
 public:
  // Adds to `facts` the functions that stand for merged templates, the filters' text, and a warning
  // for each pattern that matches nothing. With `keeps_callers`, the paths that lead to the focus
  // stay, without their numbers.
  FrameFilter(const FrameFilterOptions& options, Facts& facts, bool keeps_callers = false);

  [[nodiscard]] CallTree apply(CallTree tree) const;
  void apply(Profile& profile) const;

  // Both are empty without a focus. Merged templates differ between the two.
  [[nodiscard]] const FunctionSet& focused_in_recording() const { return focused_; }
  [[nodiscard]] FunctionSet focused() const;

 private:
  struct State {
    bool in_focus = false;
    bool in_collapsed = false;
    bool is_shown = false;
  };

  [[nodiscard]] State below(State caller, FunctionIndex function, bool may_start_focus) const;
  [[nodiscard]] Rewritten rewrite(const CallTree& tree, std::vector<State>& states) const;
  void apply(Facts& facts) const;
  void filter_trace(Events& events, const std::vector<State>& states) const;
  void merge_templates(Facts& facts);
  FunctionSet match_one(const std::string& pattern, Facts& facts) const;
  FunctionSet match(const char* option, const Patterns& patterns, Facts& facts) const;

  bool is_active_;
  bool keeps_callers_;
  std::vector<FunctionIndex> shown_as_;
  FunctionSet focused_;  // Each is empty if its option was not given.
  FunctionSet hidden_;
  FunctionSet kept_;
  FunctionSet collapsed_;
  std::vector<std::vector<FunctionSet>> focus_steps_;  // For each --focus.
};

}  // namespace callcap
