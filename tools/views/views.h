// The views of `callcap report`. Each has a file of its own.
#pragma once

#include <algorithm>
#include <string>

#include "tools/model/function_totals.h"
#include "tools/model/patterns.h"
#include "tools/model/profile.h"
#include "tools/model/pruning.h"
#include "tools/model/source_files.h"
#include "tools/model/spread.h"
#include "tools/views/page.h"

namespace callcap::views {

// What happened from a mark to the next.
struct PhaseSummary {
  uint64_t calls = 0;
  std::string busiest;
};

struct Options {
  PruningOptions pruning;
  bool full_names = false;
  size_t screen_lines = 44;
  FunctionSet focus;  // For the views of callers, source and latency.
  bool call_sites = false;
  bool by_function = false;  // For a comparison.
  std::string recording;     // As the user named it, for the commands that a view suggests.
  SourceFiles sources;
  std::optional<Spread> spread;           // For the view of ranks.
  std::map<size_t, PhaseSummary> phases;  // For the view of marks, by mark.
};

// What a view works from.
struct Context {
  const Profile& profile;
  const Options& options;
  Page& page;

  [[nodiscard]] const std::string& name_of(FunctionIndex function) const {
    const FunctionNames& names = profile.names[function];
    return options.full_names || page.is_for_scripts() ? names.full : names.brief;
  }

  // Whether to cut the view down to what fits a screen.
  [[nodiscard]] bool prunes_by_default() const {
    return !options.pruning.all && !page.is_for_scripts();
  }
};

// The summary line, the warnings and the filters.
void print_header(const Profile& profile, Page& page);
void print_filters(const Profile& profile, Page& page);

// Needs all threads in one group.
void print_overview(const Context& context);
void print_tree(const Context& context);
void print_flat(const Context& context);
void print_marks(const Context& context);
void print_callers(const Context& context);
void print_source(const Context& context);
void print_threads(const Context& context);
void print_ranks(const Context& context);
void print_measures(const Context& context);
void print_trace(const Context& context);
void print_types(const Context& context);
void print_allocator(const Context& context);
void print_heap(const Context& context);
void print_stalls(const Context& context);
void print_worst_stalls(const Context& context, size_t most);
void print_latency(const Context& context);
void print_source_of(const Context& context, std::vector<FunctionTotal> totals);
// The histogram of one function, and where its slowest calls were seen.
void print_distribution(const Context& context, const FunctionTotal& total);
void print_status(const Context& context);

// Throws Failure if the chosen functions, or all, have no percentiles.
void require_percentiles(const Profile& profile, const FunctionSet& chosen);

struct ListView {
  const char* name;
  void (*print)(const Context&);
};

// The views that are plain lists, and for which the profile has anything to show.
inline std::vector<ListView> list_views_for(const Profile& profile) {
  std::vector<ListView> found;
  if (!profile.marks.empty()) found.push_back({"marks", print_marks});
  if (!profile.stalls.empty()) found.push_back({"stalls", print_stalls});
  if (!profile.collected.measures.empty()) found.push_back({"measures", print_measures});
  if (profile.has_metric("bytes") && profile.has_option(kAllocPerClass))
    found.push_back({"types", print_types});
  if (profile.has_metric("live") && profile.has_option(kGcSummary))
    found.push_back({"allocator", print_allocator});
  if (profile.has_metric("live_blocks") && profile.has_metric("live") &&
      profile.has_option(kDumpHeap))
    found.push_back({"heap", print_heap});
  return found;
}

}  // namespace callcap::views
