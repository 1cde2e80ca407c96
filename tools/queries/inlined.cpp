#include "tools/queries/inlined.h"

#include <algorithm>
#include <unordered_map>

#include "common/support/failure.h"
#include "tools/queries/call_sites.h"

namespace callcap {
namespace {

using Item = CodeCounts::Item;

class Expander {
 public:
  Expander(const Execution& execution, FunctionTable& functions, const CallTree& tree)
      : has_times_(execution.has_times()),
        functions_(functions),
        tree_(tree),
        children_(tree),
        parents_(tree.size(), CallTree::kRoot) {}

  Rewritten expand() && {
    for (const PathIndex path : tree_.indexes()) expand(path);
    Rewritten expanded(tree_);
    expanded.tree = std::move(result_);
    expanded.places = std::move(parents_);
    return expanded;
  }

 private:
  void expand(PathIndex path) {
    Values own = tree_[path].values;
    own.lines = {};
    const PathIndex frame = parents_[path] = result_.child(parents_[path], tree_[path].function);
    for (const PathIndex callee : children_.of(path)) parents_[callee] = frame;
    for (const CodeCounts& counts : tree_[path].values.lines->all) {
      frames_.assign(counts.code->scopes.size(), CallTree::kRoot);
      frames_[0] = frame;
      split(path, counts, own);
    }
    result_.values(frame) += own;
  }

  PathIndex frame_of(const Code& code, uint32_t scope) {
    std::vector<uint32_t> missing;
    for (uint32_t one = scope; frames_[one] == CallTree::kRoot; one = code.caller_of(one))
      missing.push_back(one);
    for (; !missing.empty(); missing.pop_back()) {
      frames_[missing.back()] = result_.child(frames_[code.caller_of(missing.back())],
                                              code.intern_inlined(missing.back(), functions_));
    }
    return frames_[scope];
  }

  // A path is not split, so one that is called from several scopes goes to the innermost of all.
  std::unordered_map<const Item*, uint32_t> place_callees(PathIndex path, const Code& code) {
    std::unordered_map<const Item*, uint32_t> scopes_of_calls;
    for (const PathIndex callee : children_.of(path)) {
      const std::vector<SiteShare> sites = sites_of(tree_, callee, functions_);
      if (sites.empty() || std::ranges::count(sites, &code, &SiteShare::code) != std::ssize(sites))
        continue;
      uint32_t common = code.positions[sites.front().position].scope;
      for (const SiteShare& site : sites) {
        for (uint32_t other = code.positions[site.position].scope; other != common;) {
          uint32_t& deeper = other > common ? other : common;
          deeper = code.caller_of(deeper);
        }
      }
      parents_[callee] = frame_of(code, common);
      for (const SiteShare& site : sites) scopes_of_calls[site.item] = common;
    }
    return scopes_of_calls;
  }

  // Time is split as the work is.
  void split(PathIndex path, const CodeCounts& counts, Values& own) {
    const Code& code = *counts.code;
    const auto scopes_of_calls = place_callees(path, code);
    std::map<uint32_t, CodeCounts> parts;
    for (const Item& item : counts.items) {
      uint32_t scope = item.index;
      if (item.kind == Item::Kind::kPosition) scope = code.positions[item.index].scope;
      if (item.kind == Item::Kind::kCall) {
        scope = scopes_of_calls.contains(&item)
                    ? scopes_of_calls.at(&item)
                    : code.positions[code.calls[item.index].position].scope;
      }
      parts.try_emplace(scope, CodeCounts{counts.code, scope, {}, counts.was_running})
          .first->second.items.push_back(item);
    }
    const Values& whole = tree_[path].values;
    for (const auto& [scope, part] : parts) {
      Values values;
      values.lines.edit().add(part);
      if (scope == 0) {
        own += values;
        continue;
      }
      int64_t work = 0;
      for (const Item& item : part.items) work += item.work;
      values.has_work = values.is_inlined = true;
      values.self_sampled = values.total_sampled = has_times_;
      values.calls = part.items.back().kind == Item::Kind::kScope ? part.items.back().count : 0;
      values.extras.add(Metric::kWork, work);
      const uint64_t running_ns = whole.ns - std::min(whole.ns, whole.wait_ns);
      values.ns = std::min(
          own.ns,
          static_cast<uint64_t>(
              static_cast<double>(running_ns) * static_cast<double>(work) /
              static_cast<double>(std::max({whole.extras[Metric::kWork], work, int64_t{1}}))));
      own.extras.add(Metric::kWork, -std::min(work, own.extras[Metric::kWork]));
      values.cpu_ns = std::min(
          own.cpu_ns,
          static_cast<uint64_t>(static_cast<double>(whole.cpu_ns) * static_cast<double>(values.ns) /
                                static_cast<double>(std::max<uint64_t>(running_ns, 1))));
      // Instructions differ too much in what they take for this to be sure.
      values.doubt.time = static_cast<float>(values.ns) * static_cast<float>(values.ns) / 16;
      own.doubt += values.doubt;
      own.cpu_ns -= values.cpu_ns;
      own.ns -= values.ns;
      own.self_sampled |= values.ns != 0;
      result_.values(frame_of(code, scope)) += values;
    }
  }

  bool has_times_;
  FunctionTable& functions_;
  const CallTree& tree_;
  Children children_;
  CallTree result_;
  std::vector<PathIndex> parents_;  // In the result, by path: its caller's frame, and then its own.
  std::vector<PathIndex> frames_;   // In the result, by scope.
};

}  // namespace

CallTree with_inlined_calls(const CallTree& tree, const Execution& execution,
                            FunctionTable& functions) {
  return Expander(execution, functions, tree).expand().tree;
}

void show_inlined_calls(Profile& profile) {
  if (!profile.has(Metric::kWork))
    throw Failure("--inlined needs line counts; {}", how_to_record(Metric::kWork));
  // An event has the inlined frames of its path in the first tree that has that path.
  const CallTree& events = profile.event_paths;
  Rewritten moved(events);
  for (Profile::Group& group : profile.groups) {
    Rewritten expanded = Expander(profile, profile.functions, group.tree).expand();
    const std::vector<PathIndex> own = group.tree.add(events);
    for (const PathIndex path : events.indexes()) {
      if (moved.places[path] != CallTree::kRoot || own[path] >= expanded.places.size()) continue;
      moved.places[path] = moved.tree.descendant(
          CallTree::kRoot, functions_on(expanded.tree, expanded.places[own[path]]));
    }
    group.tree = std::move(expanded.tree);
  }
  for (const PathIndex path : events.indexes()) {
    if (moved.places[path] == CallTree::kRoot) moved.keep(path, events[path].function);
  }
  profile.move_events(std::move(moved));
  profile.names = name_functions(profile.functions);
  profile.filters.emplace_back("--inlined");
}

}  // namespace callcap
