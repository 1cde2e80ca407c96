#include "reader/waits.h"

#include <algorithm>
#include <cstring>

#include "reader/extra_values.h"
#include "reader/lifetime.h"

namespace callcap::reader {
namespace {

constexpr uint64_t kTimesTheMean = 100;
constexpr uint64_t kFewestCallsForMean = 10;

bool is_lock(std::string_view symbol) {
  return symbol.find("lock") != std::string_view::npos &&
         symbol.find("clock") == std::string_view::npos;
}

void add_stalls(const RawProcess& raw, const std::vector<PathIndex>& paths,
                ProcessProfile& result) {
  std::vector<std::vector<Subtree>> subtrees(result.trees.size());
  for (const format::Stall& record : raw.stalls) {
    const auto node = raw.find_node(record.node);
    const auto culprit = raw.find_node(record.culprit);
    if (!node || !culprit || paths[*node] == CallTree::kRoot ||
        raw.nodes[*culprit].thread != raw.nodes[*node].thread)
      continue;
    const uint32_t thread = raw.nodes[*node].thread;
    CallTree& tree = result.trees[thread];
    if (subtrees[thread].empty()) subtrees[thread] = sum_subtrees(tree);
    Values& values = tree.values(paths[*node]);
    const uint64_t total_ns = subtrees[thread][paths[*node]].total_ns;
    const uint64_t duration_ns = std::min(record.duration_ns, total_ns);
    if (raw.nodes[*node].untimed) values.longest_ns = std::max(values.longest_ns, duration_ns);
    if (values.calls < kFewestCallsForMean) continue;
    const uint64_t mean_ns = (total_ns - duration_ns) / (values.calls - 1);
    if (duration_ns <= kTimesTheMean * mean_ns || duration_ns == 0) continue;

    Stall stall{.thread = thread,
                .tid = record.tid,
                .start_ns = record.start_ns & INT64_MAX >> 2U,
                .duration_ns = duration_ns,
                .blocked_ns = record.blocked_ns,
                .mean_ns = mean_ns,
                .path = functions_on(tree, paths[*culprit]),
                .slow_depth = functions_on(tree, paths[*node]).size() - 1,
                .external_call = raw.external_symbol(*culprit, record.culprit_call)};
    stall.waits_for_lock = stall.blocked_ns > duration_ns / 2 && is_lock(stall.external_call);
    if (stall.slow_depth < stall.path.size()) result.stalls.push_back(std::move(stall));
  }
}

// Nested slow calls are one stall: the innermost.
void drop_enclosing_stalls(std::vector<Stall>& stalls) {
  std::ranges::sort(stalls, {}, [](const Stall& one) {
    return std::tuple(one.thread, one.start_ns, one.slow_depth);
  });
  std::vector<Stall> kept;
  for (Stall& stall : stalls) {
    const bool nests =
        !kept.empty() && kept.back().thread == stall.thread && kept.back().overlaps(stall);
    if (nests && stall.duration_ns > kept.back().duration_ns / 2)
      kept.back() = std::move(stall);
    else if (!nests)
      kept.push_back(std::move(stall));
  }
  stalls = std::move(kept);
}

}  // namespace

void add_waits(const RawProcess& raw, const std::vector<Values>& values,
               const std::vector<PathIndex>& paths, bool with_library_rows, Profile& names,
               ProcessProfile& result) {
  if (raw.header.mode != format::Mode::kAdaptive || !raw.sampler) return;
  for (uint32_t node = 0; node < raw.nodes.size(); ++node) {
    if (raw.nodes[node].untimed)
      result.trees[raw.nodes[node].thread].values(paths[node]).longest_ns = 0;
  }
  const size_t wait = index_in(names.extra_metrics, Metric::wait());
  add_stalls(raw, paths, result);
  drop_enclosing_stalls(result.stalls);
  for (const auto& [node, samples] : raw.samples) {
    const RawNode& about = raw.nodes[node];
    if (paths[node] == CallTree::kRoot || about.sample_weight == 0) continue;
    const auto share_of = [&, index = node](uint64_t weight) {
      return to_whole_ns(static_cast<double>(values[index].self_ns) *
                         static_cast<double>(std::min(weight, about.sample_weight)) /
                         static_cast<double>(about.sample_weight));
    };
    CallTree& tree = result.trees[about.thread];
    PathIndex path = paths[node];
    const std::string symbol = with_library_rows ? raw.external_symbol(node, samples.call) : "";
    const uint64_t ns = std::min(share_of(samples.weight_ns), tree[path].values.self_ns);
    // A function of another file or library may have hooks after all.
    if (!symbol.empty() && !raw.hooked_symbols.contains(symbol) && ns != 0) {
      const std::string library(samples.library, strnlen(samples.library, sizeof samples.library));
      tree.values(path).self_ns -= ns;
      tree.values(path).self_sampled = true;
      path = tree.child(
          path,
          names.functions.intern(
              {.symbol = symbol, .file = "", .library = library.empty() ? "no hooks" : library}));
      Values& row = tree.values(path);
      row.self_ns += ns;
      row.self_sampled = row.total_sampled = row.is_library = true;
    }
    tree.values(path).extras.add(wait, static_cast<int64_t>(share_of(samples.blocked_ns)));
  }
}

}  // namespace callcap::reader
