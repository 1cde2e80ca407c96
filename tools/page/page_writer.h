// The page of `callcap html`: its scripts and style, with a profile's data put in.
#pragma once

#include <ostream>

#include "tools/views/views.h"

namespace callcap::html {

struct PageOptions {
  bool with_source = false;
  views::Options views{};
};

// With `old_query`, which must have the same functions, the page shows the differences.
void write_page(const Query& query, const Query* old_query, const PageOptions& options,
                std::ostream& out);

}  // namespace callcap::html
