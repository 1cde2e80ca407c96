// The views of `callcap report`. Each has a file of its own.
#pragma once

#include <string>

#include "model/profile.h"
#include "model/pruning.h"
#include "views/page.h"

namespace callcap::views {

struct Options {
  PruningOptions pruning;
  bool full_names = false;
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

void print_tree(const Context& context);
void print_flat(const Context& context);
void print_marks(const Context& context);

}  // namespace callcap::views
