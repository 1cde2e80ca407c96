#include "tools/queries/inlined.h"

#include <algorithm>
#include <unordered_map>

#include "common/support/failure.h"
#include "tools/model/dealer.h"
#include "tools/queries/call_sites.h"

namespace callcap {
namespace {

using Item = CodeCounts::Item;

// The inlined calls that a line is in, from the outermost.
std::vector<FunctionIndex> inlined_calls_around(const SourceLine& line, FunctionTable& functions) {
  std::vector<FunctionIndex> calls;
  for (const SourceLine* one = &line; one->caller != nullptr; one = one->caller.get())
    calls.push_back(functions.intern_inlined(one->inlined));
  std::ranges::reverse(calls);
  return calls;
}

// How the kernel's samples divide a function's own time.
struct SampledCalls {
  std::vector<std::vector<FunctionIndex>> calls;
  Dealer dealer;
  double interval_ns;
};

std::optional<SampledCalls> sample_calls(const LineTimes::OfFunction& lines,
                                         FunctionTable& functions) {
  std::map<std::vector<FunctionIndex>, double> weights;
  double ns = 0;
  double variance = 0;
  for (const auto& [key, time] : lines) {
    if (time.call != 0) continue;
    weights[inlined_calls_around(*time.line, functions)] += time.ns;
    ns += time.ns;
    variance += time.variance;
  }
  if (ns <= 0) return std::nullopt;
  const auto calls = std::views::keys(weights);
  const auto times = std::views::values(weights);
  return SampledCalls{
      {calls.begin(), calls.end()}, Dealer({times.begin(), times.end()}), variance / ns};
}

class Expander {
 public:
  Expander(const Facts& facts, FunctionTable& functions, const CallTree& tree)
      : has_times_(facts.has_times()),
        line_times_(facts.line_times.as_compiled),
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
    std::optional<SampledCalls>& samples = samples_of(tree_[path].function);
    if (samples) split_by_samples(frame, *samples, own);
    for (const CodeCounts& counts : tree_[path].values.lines->all) {
      frames_.assign(counts.code->scopes.size(), CallTree::kRoot);
      frames_[0] = frame;
      split(path, counts, !samples, own);
    }
    result_.values(frame) += own;
  }

  std::optional<SampledCalls>& samples_of(FunctionIndex function) {
    const auto [entry, is_new] = samples_.try_emplace(function);
    if (is_new && line_times_.contains(function))
      entry->second = sample_calls(line_times_.at(function), functions_);
    return entry->second;
  }

  void split_by_samples(PathIndex frame, SampledCalls& samples, Values& own) {
    const Cost whole = own;
    samples.dealer.deal(whole.cpu_ns, [&](size_t part, uint64_t cpu_ns) {
      if (samples.calls[part].empty()) return;
      PathIndex path = frame;
      for (const FunctionIndex function : samples.calls[part]) {
        Values& row = result_.values(path = result_.child(path, function));
        row.is_inlined = row.self_sampled = row.total_sampled = true;
      }
      const double share = static_cast<double>(cpu_ns) / static_cast<double>(whole.cpu_ns);
      const double ns = share * static_cast<double>(whole.ns - whole.wait_ns);
      const double of_split = ns * samples.interval_ns * (1 - samples.dealer.share_of(part));
      const Cost moved{.ns = std::min(std::max(static_cast<uint64_t>(ns), cpu_ns), own.ns),
                       .cpu_ns = cpu_ns,
                       .doubt = {.time = static_cast<float>(of_split + share * whole.doubt.time)}};
      result_.values(path).cost() += moved;
      own.ns -= moved.ns;
      own.cpu_ns -= moved.cpu_ns;
      own.doubt.time += static_cast<float>(of_split - share * whole.doubt.time);
      own.self_sampled = true;
    });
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

  // Where there are no samples, time is split as the work is.
  void split(PathIndex path, const CodeCounts& counts, bool with_time, Values& own) {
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
      const uint64_t running_ns = with_time ? whole.ns - std::min(whole.ns, whole.wait_ns) : 0;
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
  const std::map<FunctionIndex, LineTimes::OfFunction>& line_times_;
  std::unordered_map<FunctionIndex, std::optional<SampledCalls>> samples_;
  FunctionTable& functions_;
  const CallTree& tree_;
  Children children_;
  CallTree result_;
  std::vector<PathIndex> parents_;  // In the result, by path: its caller's frame, and then its own.
  std::vector<PathIndex> frames_;   // In the result, by scope.
};

// Each line goes to the innermost function that it is in.
void give_lines_to_inlined_functions(Profile& profile) {
  LineTimes& lines = profile.line_times;
  lines.as_compiled = std::exchange(lines.functions, {});
  for (const auto& [function, times] : lines.as_compiled) {
    for (auto [key, time] : times) {
      const SourceLine line = *time.line;
      time.line = SourceLine::make({0, line.file, line.md5, line.number, nullptr, {}});
      const std::vector<FunctionIndex> calls = inlined_calls_around(line, profile.functions);
      lines.add(calls.empty() ? function : calls.back(), time);
    }
  }
}

}  // namespace

CallTree with_inlined_calls(const CallTree& tree, const Facts& facts, FunctionTable& functions) {
  return Expander(facts, functions, tree).expand().tree;
}

void show_inlined_calls(Profile& profile) {
  if (!profile.has(Metric::kWork) && profile.line_times.functions.empty())
    throw Failure(
        "--inlined needs kernel samples of code that was built with -g, or line counts; for those, "
        "{}",
        how_to_record(Metric::kWork));
  give_lines_to_inlined_functions(profile);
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
