#include "tools/analysis/library_rows.h"

#include <cmath>

namespace callcap::analysis {
namespace {

using reader::RawKernelSamples;

constexpr uint64_t kFewestTellingSamples = 10;

PathIndex add_row(CallTree& tree, PathIndex caller, FunctionIndex function) {
  Values row;
  row.self_sampled = row.total_sampled = row.is_library = true;
  return tree.append(caller, function, row);
}

// `moved.doubt.time` is that of the division.
void move_time(const Cost& moved, Values& from, Values& to) {
  const float doubt = from.doubt.time * static_cast<float>(moved.ns) /
                      static_cast<float>(std::max<uint64_t>(from.ns, 1));
  from.ns -= moved.ns;
  from.cpu_ns -= moved.cpu_ns;
  from.wait_ns -= moved.wait_ns;
  from.doubt.state = std::max(from.doubt.state - moved.doubt.state, 0.0F);
  from.doubt.time += moved.doubt.time - doubt;
  from.self_sampled = true;
  to.cost() += moved;
  to.doubt.time += doubt;
}

}  // namespace

Function library_function(const reader::RawSamples& samples) {
  return {.symbol = samples.external_call,
          .file = "",
          .library = samples.library.empty() ? Function::kUnknownLibrary : samples.library};
}

// A path that has enough samples of its own need not be like its function's others.
Dealer& LibraryRows::dealer_for(const TimeShare& share) {
  const KernelProfile::Site& site = kernel_.sites()[share.site];
  const auto own = site.weights_on_paths.find(share.node);
  const bool has_own = own != site.weights_on_paths.end() &&
                       std::accumulate(own->second.begin(), own->second.end(), 0.0) >=
                           static_cast<double>(kFewestTellingSamples * process_.kernel_interval_ns);
  return dealers_
      .try_emplace({share.site, has_own ? share.node : UINT32_MAX},
                   has_own ? own->second : site.weights)
      .first->second;
}

void LibraryRows::add(const TimeShare& share, PathIndex path, CallTree& tree) {
  if (share.library_call() != nullptr && share.ns != 0) {
    const PathIndex row =
        add_row(tree, path, functions_.intern(library_function(*share.library_call())));
    move_time(
        {.ns = share.ns, .cpu_ns = share.cpu_ns, .wait_ns = share.blocked_ns, .doubt = share.doubt},
        tree.values(path), tree.values(row));
    path = row;
  }
  if (share.site == KernelProfile::kNoSite || share.cpu_ns == 0) return;
  const KernelProfile::Site& site = kernel_.sites()[share.site];
  if (std::ranges::all_of(site.pieces, &KernelProfile::Rows::empty) ||
      *std::ranges::max_element(site.weights) <= 0)
    return;
  // A thread is queued where it was running.
  const double with_queue = static_cast<double>(share.ns - share.blocked_ns - share.unknown_ns) /
                            static_cast<double>(share.cpu_ns);
  Dealer& dealer = dealer_for(share);
  uint64_t dealt_ns = 0;
  const auto dealt_with_queue = [&] {
    return std::round(static_cast<double>(dealt_ns) * with_queue);
  };
  dealer.deal(share.cpu_ns, [&](size_t piece, uint64_t cpu_ns) {
    // Rounded so that nothing is left over.
    const double before_ns = dealt_with_queue();
    dealt_ns += cpu_ns;
    const double ns = dealt_with_queue() - before_ns;
    if (site.pieces[piece].empty()) return;
    PathIndex row = path;
    for (const Function& function : site.pieces[piece])
      row = add_row(tree, row, functions_.intern(function));
    const double variance = ns * with_queue * static_cast<double>(process_.kernel_interval_ns) *
                            (1 - dealer.share_of(piece));
    Values& own = tree.values(path);
    move_time({.ns = std::min(std::max(static_cast<uint64_t>(ns), cpu_ns), own.ns),
               .cpu_ns = cpu_ns,
               .doubt = {.time = static_cast<float>(variance)}},
              own, tree.values(row));
  });
}

CallTree LibraryRows::outside_time(bool with_rows) {
  CallTree tree;
  uint64_t outside_ns = 0;
  uint64_t all_ns = 0;
  for (const RawKernelSamples& samples : kernel_.samples()) {
    all_ns += samples.weight_ns;
    if (samples.function != RawNode::kNoFunction ||
        samples.kind != RawKernelSamples::Kind::kProgram)
      continue;
    outside_ns += samples.weight_ns;
    PathIndex row = tree.child(CallTree::kRoot, FunctionTable::kOutside);
    for (const Function& function : with_rows ? kernel_.rows_of(samples) : KernelProfile::Rows())
      row = add_row(tree, row, functions_.intern(function));
    const auto variance =
        static_cast<float>(samples.weight_ns) * static_cast<float>(process_.kernel_interval_ns);
    tree.values(row).cost() +=
        {.ns = samples.weight_ns, .cpu_ns = samples.weight_ns, .doubt = {.time = variance}};
    tree.values(row).self_sampled = tree.values(row).total_sampled = true;
  }
  return outside_ns >= std::max(kFewestTellingSamples * process_.kernel_interval_ns, all_ns / 100)
             ? tree
             : CallTree();
}

std::vector<LineTimes> find_line_times(const RawProcess& process, const Times& times,
                                       FunctionTable* library_rows) {
  struct Sums {
    double cpu_ns = 0;
    double weight_ns = 0;
  };
  const KernelProfile& kernel = times.kernel;
  std::vector<Sums> sites(kernel.sites().size());
  for (const TimeShare& share : times.shares) {
    if (share.site != KernelProfile::kNoSite)
      sites[share.site].cpu_ns += static_cast<double>(share.cpu_ns);
  }
  std::vector<std::pair<const RawKernelSamples*, uint32_t>> placed;
  for (const RawKernelSamples& samples : kernel.samples()) {
    const uint32_t site = kernel.site_of(samples);
    if (site == KernelProfile::kNoSite || samples.kind != RawKernelSamples::Kind::kProgram)
      continue;
    sites[site].weight_ns += static_cast<double>(samples.weight_ns);
    if (samples.line != nullptr && samples.thread && samples.weight_ns != 0)
      placed.emplace_back(&samples, site);
  }
  std::vector<LineTimes> lines(process.threads.size());
  for (const auto& [samples, site] : placed) {
    const double scale = sites[site].cpu_ns / sites[site].weight_ns;
    const double ns = scale * static_cast<double>(samples->weight_ns);
    if (ns < 1) continue;
    const bool has_call = !samples->call.symbol.empty();
    const FunctionIndex call =
        library_rows != nullptr && (has_call || samples->is_in_kernel)
            ? library_rows->intern(has_call ? samples->call : Function::kernel())
            : 0;
    lines[*samples->thread].add(
        samples->function,
        {samples->line, call, ns, ns * scale * static_cast<double>(process.kernel_interval_ns)});
  }
  return lines;
}

}  // namespace callcap::analysis
