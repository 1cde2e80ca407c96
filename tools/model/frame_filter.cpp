#include "tools/model/frame_filter.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "common/support/strings.h"

namespace callcap {
namespace {

bool has(const FunctionSet& set, FunctionIndex function) {
  return function < set.size() && set[function];
}

void add_to(FunctionSet& all, const FunctionSet& more) {
  all.resize(more.size());
  for (size_t function = 0; function < more.size(); ++function)
    all[function] = all[function] || more[function];
}

}  // namespace

void give_cost_to_caller(const Values& frame, Values& caller) {
  caller.self_ns += frame.self_ns;
  caller.cpu_ns += frame.cpu_ns;
  caller.doubt += frame.doubt;
  caller.self_sampled |= frame.self_sampled && frame.self_ns != 0;
  caller.extras += frame.extras;
}

FrameFilter::FrameFilter(const FrameFilterOptions& options, Profile& profile)
    : shown_as_(profile.functions.size()), merges_(options.merge_templates) {
  std::iota(shown_as_.begin(), shown_as_.end(), 0);
  if (merges_) merge_templates(profile);
  match_focus(options.focus, profile);
  hidden_ = match("--hide", options.hide, profile);
  kept_ = match("--only", options.only, profile);
  collapsed_ = match("--collapse", options.collapse, profile);
  for (FunctionIndex function = 0; function < shown_as_.size(); ++function) {
    if (!profile.functions[function].is_fold()) continue;
    // Its cost is not that of the function above it.
    if (!hidden_.empty()) hidden_[function] = false;
    if (!kept_.empty()) kept_[function] = true;
    if (focused_.empty() && collapsed_.empty()) continue;
    profile.notes.emplace_back("--focus and --collapse do not follow a (folded) call to its cost");
  }
}

void FrameFilter::merge_templates(Profile& profile) {
  profile.filters.emplace_back("--merge-templates");
  std::map<std::string, std::vector<FunctionIndex>> instances;
  std::map<std::string, size_t> users_of_short_name;
  for (FunctionIndex function = 0; function < shown_as_.size(); ++function) {
    const std::string general = name_without_template_arguments(profile.functions[function]);
    const bool is_instance = general != profile.names[function].qualified &&
                             profile.names[function].qualified.find('<') != std::string::npos;
    if (is_instance) instances[general].push_back(function);
    if (!is_instance || instances[general].size() == 1)
      ++users_of_short_name[plainest_name(profile.functions[function])];
  }
  for (const auto& [general, functions] : instances) {
    Function merged = profile.functions[functions.front()];
    const std::string plainest = plainest_name(merged);
    merged.symbol = general + "<>";
    merged.defined_once = false;
    const FunctionIndex index = profile.functions.intern(merged);
    profile.names.resize(profile.functions.size());
    profile.names[index] = {
        .brief = users_of_short_name[plainest] == 1 ? plainest : general + "<...>",
        .qualified = general,
        .full = general + "<...>"};
    for (const FunctionIndex function : functions) shown_as_[function] = index;
  }
}

// The filter that it is part of must be the profile's last.
FunctionSet FrameFilter::match_one(const std::string& pattern, Profile& profile) const {
  FunctionSet found = match_functions(pattern, profile);
  if (std::ranges::count(found, true) == 0) {
    profile.warnings.push_back(
        fmt::format("{} {}", profile.filters.back(), explain_no_match(pattern, profile)));
  }
  for (FunctionIndex function = 0; function < shown_as_.size(); ++function) {
    if (found[shown_as_[function]]) found[function] = true;
  }
  return found;
}

FunctionSet FrameFilter::match(const char* option, const Patterns& patterns,
                               Profile& profile) const {
  FunctionSet all;
  for (const std::string& pattern : patterns) {
    profile.filters.push_back(fmt::format("{} {}", option, shell_quoted(pattern)));
    add_to(all, match_one(pattern, profile));
  }
  return all;
}

void FrameFilter::match_focus(const Patterns& patterns, Profile& profile) {
  for (const std::string& pattern : patterns) {
    profile.filters.push_back("--focus " + shell_quoted(pattern));
    // A function's own name may hold a semicolon.
    const bool is_name = std::ranges::count(match_functions(pattern, profile), true) != 0;
    std::vector<FunctionSet>& steps = chosen_paths_.emplace_back();
    for (const std::string& step : is_name ? Patterns{pattern} : steps_of(pattern))
      steps.push_back(match_one(step, profile));
    add_to(focused_, steps.back());
  }
}

bool FrameFilter::is_on_chosen_path(const CallTree& tree, PathIndex path) const {
  return std::ranges::any_of(chosen_paths_, [&](const std::vector<FunctionSet>& steps) {
    if (!has(steps.back(), tree[path].function)) return false;
    size_t left = steps.size() - 1;
    for (PathIndex above = tree[path].parent; left > 0 && above != CallTree::kRoot;
         above = tree[above].parent)
      left -= has(steps[left - 1], tree[above].function) ? 1 : 0;
    return left == 0;
  });
}

FunctionSet FrameFilter::focused() const {
  FunctionSet shown(focused_.size());
  for (FunctionIndex function = 0; function < shown_as_.size(); ++function) {
    if (has(focused_, function)) shown[shown_as_[function]] = true;
  }
  return shown;
}

CallTree FrameFilter::apply(const CallTree& tree, std::vector<PathIndex>* places) const {
  struct State {
    PathIndex target = CallTree::kRoot;
    bool in_focus = false;
    bool in_collapsed = false;
  };
  CallTree result;
  std::vector<State> states(tree.size());
  states[CallTree::kRoot].in_focus = focused_.empty();
  for (PathIndex index = 1; index < tree.size(); ++index) {
    const Path& path = tree[index];
    // A process that still runs may have called a new function since the names were made.
    const FunctionIndex function =
        path.function < shown_as_.size() ? path.function : FunctionTable::kHidden;
    State& state = states[index] = states[path.parent];
    const bool starts_focus =
        !state.in_focus && focused_[function] && is_on_chosen_path(tree, index);
    state.in_focus |= starts_focus;
    if (!state.in_focus) continue;

    if (!hides(function, starts_focus) && !state.in_collapsed) {
      state.target = result.child(state.target, shown_as_[function]);
      result.values(state.target) += path.values;
      // That time is in rows which may be gone.
      if (path.values.folded && (starts_focus || !collapsed_.empty()))
        result.values(state.target).folded =
            Folded({.calls = result.values(state.target).folded->calls, .elsewhere = {}});
      state.in_collapsed = has(collapsed_, function);
    } else if (state.target != CallTree::kRoot) {
      give_cost_to_caller(path.values, result.values(state.target));
    } else if (path.values.self_ns != 0 || !path.values.extras.is_zero()) {
      give_cost_to_caller(path.values,
                          result.values(result.child(CallTree::kRoot, FunctionTable::kHidden)));
    }
  }
  if (places != nullptr)
    std::ranges::transform(states, std::back_inserter(*places), &State::target);
  return result;
}

void FrameFilter::apply(Profile& profile) const {
  if (!merges_ && focused_.empty() && hidden_.empty() && kept_.empty() && collapsed_.empty())
    return;
  for (ThreadGroup& group : profile.groups) group.tree = apply(group.tree);
  std::erase_if(profile.groups, [](const ThreadGroup& group) { return group.tree.empty(); });
  profile.sort_groups();
  for (HeapDump& dump : profile.collected.heap_dumps) dump.tree = apply(dump.tree);
  apply(profile.collected.trace);
  std::vector<PathIndex> places;
  profile.timeline.paths = apply(profile.timeline.paths, &places);
  for (Span& span : profile.timeline.spans) span.path = places[span.path];
  std::erase_if(profile.timeline.spans,
                [](const Span& span) { return span.path == CallTree::kRoot; });
  std::erase_if(profile.stalls, [&](const Stall& stall) {
    return !focused_.empty() &&
           std::ranges::none_of(stall.path, [&](FunctionIndex one) { return focused_[one]; });
  });
}

void FrameFilter::apply(std::vector<TracedCall>& trace) const {
  struct Frame {
    uint32_t depth = 0;
    uint32_t shown_depth = 0;  // Of what it calls.
    bool in_focus = false;
    bool in_collapsed = false;
  };
  std::map<uint32_t, std::vector<Frame>> open_by_fiber;
  uint32_t thread = 0;
  std::erase_if(trace, [&](TracedCall& call) {
    if (std::exchange(thread, call.thread) != call.thread) open_by_fiber.clear();
    // A fiber stands under the calls that are open in its thread when it begins.
    std::vector<Frame>& open =
        open_by_fiber.try_emplace(call.fiber, open_by_fiber[0]).first->second;
    while (!open.empty() && open.back().depth >= call.depth) open.pop_back();
    Frame& frame =
        open.emplace_back(open.empty() ? Frame{.in_focus = focused_.empty()} : open.back());
    frame.depth = call.depth;
    const bool starts_focus = !frame.in_focus && focused_[call.function];
    frame.in_focus |= starts_focus;
    if (!frame.in_focus || frame.in_collapsed || hides(call.function, starts_focus)) return true;
    frame.in_collapsed = has(collapsed_, call.function);
    call.depth = frame.shown_depth++;
    call.function = shown_as_[call.function];
    return false;
  });
}

bool FrameFilter::hides(FunctionIndex function, bool starts_focus) const {
  return has(hidden_, function) || (!kept_.empty() && !kept_[function] && !starts_focus);
}

}  // namespace callcap
