#include "tools/queries/filter.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "common/support/strings.h"

namespace callcap {

FrameFilter::FrameFilter(const FrameFilterOptions& options, Facts& facts, bool keeps_callers)
    : is_active_(options.any()), keeps_callers_(keeps_callers), shown_as_(facts.functions.size()) {
  std::iota(shown_as_.begin(), shown_as_.end(), 0);
  if (options.merge_templates) merge_templates(facts);
  for (const std::string& pattern : options.focus) {
    facts.filters.push_back("--focus " + shell_quoted(pattern));
    // A function's own name may hold a semicolon.
    const bool is_name = std::ranges::count(match_functions(pattern, facts), true) != 0;
    std::vector<FunctionSet>& steps = focus_steps_.emplace_back();
    for (const std::string& step : is_name ? Patterns{pattern} : steps_of(pattern))
      steps.push_back(match_one(step, facts));
    add_to(focused_, steps.back());
  }
  hidden_ = match("--hide", options.hide, facts);
  kept_ = match("--only", options.only, facts);
  collapsed_ = match("--collapse", options.collapse, facts);
  for (FunctionIndex function = 0; function < shown_as_.size(); ++function) {
    if (!facts.functions[function].is_fold()) continue;
    // A fold stays, or the function above it would seem to have the cost of the whole recursion.
    if (!hidden_.empty()) hidden_[function] = false;
    if (!kept_.empty()) kept_[function] = true;
    if ((focused_.empty() || keeps_callers) && collapsed_.empty()) continue;
    facts.notes.push_back(
        {"filter-in-fold", "--focus and --collapse do not follow a (folded) call to its cost"});
  }
}

void FrameFilter::merge_templates(Facts& facts) {
  facts.filters.emplace_back("--merge-templates");
  std::map<std::string, std::vector<FunctionIndex>> instances;
  std::map<std::string, size_t> users_of_short_name;
  for (FunctionIndex function = 0; function < shown_as_.size(); ++function) {
    const std::string general = name_without_template_arguments(facts.functions[function]);
    const bool is_instance = general != facts.names[function].qualified &&
                             facts.names[function].qualified.find('<') != std::string::npos;
    if (is_instance) instances[general].push_back(function);
    if (!is_instance || instances[general].size() == 1)
      ++users_of_short_name[plainest_name(facts.functions[function])];
  }
  for (const auto& [general, functions] : instances) {
    Function merged = facts.functions[functions.front()];
    const std::string plainest = plainest_name(merged);
    merged.symbol = general + "<>";
    merged.defined_once = false;
    const FunctionIndex index = facts.functions.intern(merged);
    facts.names.resize(facts.functions.size());
    facts.names[index] = {
        .brief = users_of_short_name[plainest] == 1 ? plainest : general + "<...>",
        .qualified = general,
        .full = general + "<...>"};
    for (const FunctionIndex function : functions) {
      shown_as_[function] = index;
      facts.line_times.add(index, facts.line_times.of(function));
    }
  }
}

// The filter that it is part of must be the last in `facts`.
FunctionSet FrameFilter::match_one(const std::string& pattern, Facts& facts) const {
  FunctionSet found = match_functions(pattern, facts);
  if (std::ranges::count(found, true) == 0) {
    facts.warnings.push_back(
        {"no-match", fmt::format("{} {}", facts.filters.back(), explain_no_match(pattern, facts))});
  }
  for (FunctionIndex function = 0; function < shown_as_.size(); ++function) {
    if (found[shown_as_[function]]) found[function] = true;
  }
  return found;
}

FunctionSet FrameFilter::match(const char* option, const Patterns& patterns, Facts& facts) const {
  FunctionSet all;
  for (const std::string& pattern : patterns) {
    facts.filters.push_back(fmt::format("{} {}", option, shell_quoted(pattern)));
    add_to(all, match_one(pattern, facts));
  }
  return all;
}

FunctionSet FrameFilter::focused() const {
  FunctionSet shown(focused_.size());
  for (FunctionIndex function = 0; function < shown_as_.size(); ++function) {
    if (contains(focused_, function)) shown[shown_as_[function]] = true;
  }
  return shown;
}

FrameFilter::State FrameFilter::below(State caller, FunctionIndex function,
                                      bool may_start_focus) const {
  if (!caller.in_focus && !may_start_focus) return {};
  const bool starts_focus = !caller.in_focus && contains(focused_, function);
  const bool is_shown = !caller.in_collapsed && !contains(hidden_, function) &&
                        (kept_.empty() || contains(kept_, function) || starts_focus);
  return {true, caller.in_collapsed || (is_shown && contains(collapsed_, function)), is_shown};
}

Rewritten FrameFilter::rewrite(const CallTree& tree, std::vector<State>& states) const {
  std::vector<bool> is_chosen(tree.size());
  for (const std::vector<FunctionSet>& steps : focus_steps_)
    add_to(is_chosen, match_paths(steps, tree));
  std::vector<bool> leads_to_focus = keeps_callers_ ? is_chosen : std::vector<bool>(tree.size());
  for (const PathIndex path : tree.indexes() | std::views::reverse) {
    if (leads_to_focus[path]) leads_to_focus[tree[path].parent] = true;
  }
  states.assign(tree.size(), {.in_focus = focused_.empty()});
  Rewritten result(tree);
  for (const PathIndex path : tree.indexes()) {
    const State& caller = states[tree[path].parent];
    // A process that still runs may have called a new function since the names were made.
    const FunctionIndex function =
        tree[path].function < shown_as_.size() ? tree[path].function : FunctionTable::kHidden;
    const State& state = states[path] = below(caller, function, is_chosen[path]);
    if (state.is_shown) {
      Values& values = result.keep(path, shown_as_[function]);
      values.is_above_focus = false;
      // That time is in the fold's other rows, which this filter may have dropped or absorbed.
      if (values.folded && ((!caller.in_focus && !keeps_callers_) || !collapsed_.empty()))
        values.folded.edit().elsewhere = {};
    } else if (state.in_focus) {
      result.dissolve(path);
    } else if (leads_to_focus[path]) {
      PathIndex& place = result.places[path] = result.place_of_caller(path);
      if (!below({.in_focus = true}, function, false).is_shown) continue;
      const PathIndex known = result.tree.size();
      place = result.tree.child(place, shown_as_[function]);
      Values& values = result.tree.values(place);
      values.is_above_focus |= place == known;
      values.lines += tree[path].values.lines;  // They tell from which line it calls.
    }
  }
  return result;
}

CallTree FrameFilter::apply(CallTree tree) const {
  std::vector<State> states;
  return is_active_ ? rewrite(tree, states).tree : std::move(tree);
}

void FrameFilter::apply(Profile& profile) const {
  if (!is_active_) return;
  for (Thread& thread : profile.threads) thread.total.reset();
  for (Profile::Group& group : profile.groups) {
    group.tree = apply(std::move(group.tree));
    if (group.threads.size() == 1 && !group.tree.empty())
      profile.threads[group.threads.front()].total = total_of_thread(group.tree);
  }
  for (HeapDump& dump : profile.collected.heap_dumps) dump.tree = apply(std::move(dump.tree));
  apply(static_cast<Facts&>(profile));
}

void FrameFilter::apply(Facts& facts) const {
  std::vector<State> states;
  Rewritten moved = rewrite(facts.event_paths, states);
  std::erase_if(facts.slow_samples,
                [&](const SlowSamples& one) { return !states[one.call].is_shown; });
  for (Stall& stall : facts.stalls) {
    const auto library = facts.functions.find(
        {.symbol = stall.external_call, .file = "", .library = Function::kUnknownLibrary});
    const State& culprit = states[stall.path];
    if (culprit.in_collapsed ||
        (library ? !below(culprit, *library, false).is_shown : !kept_.empty()))
      stall.external_call.clear();
    stall.is_in_hidden_call = !culprit.is_shown;
    if (states[stall.call].is_shown) continue;
    stall.call = stall.path;
    stall.mean_ns.reset();
  }
  filter_trace(facts, states);
  // A recursive call is on an earlier path, which may be out of focus though its caller is not.
  for (TracedCall& call : facts.trace) {
    if (states[call.path].is_shown) continue;
    moved.places.push_back(
        moved.tree.child(CallTree::kRoot, shown_as_[facts.function_at(call.path)]));
    call.path = moved.places.size() - 1;
  }
  facts.move_events(std::move(moved));
}

// A trace has the true nesting of its calls, and their paths tell what is above the outermost.
void FrameFilter::filter_trace(Events& events, const std::vector<State>& states) const {
  struct Frame {
    uint32_t depth = 0;
    uint32_t shown_depth = 0;  // Of what it calls.
    State state;
  };
  std::map<uint32_t, std::vector<Frame>> open_by_fiber;
  uint32_t thread = 0;
  std::erase_if(events.trace, [&](TracedCall& call) {
    if (std::exchange(thread, call.thread) != call.thread) open_by_fiber.clear();
    // A fiber stands under the calls that are open in its thread when it begins.
    std::vector<Frame>& open =
        open_by_fiber.try_emplace(call.fiber, open_by_fiber[0]).first->second;
    while (!open.empty() && open.back().depth >= call.depth) open.pop_back();
    const auto& [parent, function, values] = events.event_paths[call.path];
    Frame& frame = open.emplace_back(open.empty() ? Frame{.state = states[parent]} : open.back());
    frame.depth = call.depth;
    frame.state = below(frame.state, function, states[call.path].in_focus);
    if (frame.state.is_shown) call.depth = frame.shown_depth++;
    return !frame.state.is_shown;
  });
}

}  // namespace callcap
