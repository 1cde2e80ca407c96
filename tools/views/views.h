// The views of `callcap report`. Each has a file of its own.
#pragma once

#include <algorithm>
#include <string>

#include "tools/model/source_files.h"
#include "tools/queries/pruning.h"
#include "tools/queries/query.h"
#include "tools/views/page.h"

namespace callcap::views {

struct Options {
  PruningOptions pruning;
  bool full_names = false;
  size_t screen_lines = 44;
  bool call_sites = false;
  bool by_function = false;  // For a comparison.
  std::string recording;     // As the user named it, for the commands that a view suggests.
  SourceFiles sources;
};

// What a view works from.
struct Context {
  const Query& query;
  const Options& options;
  Page& page;

  [[nodiscard]] const std::string& name_of(FunctionIndex function) const {
    const FunctionNames& names = query.names[function];
    return options.full_names || page.is_for_scripts() ? names.full : names.brief;
  }

  [[nodiscard]] std::vector<std::string_view> names_on(const CallTree& tree, PathIndex path) const {
    std::vector<std::string_view> names;
    for (const FunctionIndex function : functions_on(tree, path))
      names.push_back(name_of(function));
    return names;
  }

  // Whether to cut the view down to what fits a screen.
  [[nodiscard]] bool prunes_by_default() const {
    return !options.pruning.all && !page.is_for_scripts();
  }
};

// The summary line, the warnings and the filters.
void print_header(const Query& query, Page& page);
void print_filters(const Query& query, Page& page);

void print_overview(const Context& context);
void print_tree(const Context& context);
void print_flat(const Context& context);
void print_marks(const Context& context);
void print_callers(const Context& context);
void print_source(const Context& context);
void print_threads(const Context& context);
void print_ranks(const Context& context);
void print_measures(const Context& context);
void print_cases(const Context& context);
void print_trace(const Context& context);
void print_types(const Context& context);
void print_allocator(const Context& context);
void print_heap(const Context& context);
void print_stalls(const Context& context);
void print_worst_stalls(const Context& context, size_t most);
void print_latency(const Context& context);
void print_source_of(const Context& context, std::vector<const FunctionTotal*> totals);
// The histogram of one function, and where its slowest calls were seen.
void print_distribution(const Context& context, const FunctionTotal& total,
                        const Query::Group* group = nullptr);
void print_status(const Context& context);

// Empty unless none of the functions in focus, or else none at all, has percentiles.
std::string lacks_percentiles(const Query& query);

struct View {
  const char* name;
  void (*print)(const Context&);
  Needs needs{};
  // Why it cannot be shown, with the remedy. Empty if it can.
  std::string (*lacks)(const Query&) = nullptr;
  // For a view that is a plain list: whether the page should have a tab for it.
  bool (*has_rows)(const Query&) = nullptr;
};

std::span<const View> all_views();

}  // namespace callcap::views
