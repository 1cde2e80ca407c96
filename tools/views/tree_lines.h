// What the views of callees and of callers share: their rules, and the words on their lines.
#pragma once

#include <functional>
#include <string>

#include "tools/views/table.h"
#include "tools/views/tree_outline.h"
#include "tools/views/views.h"

namespace callcap::views {

// `screen_lines` holds unless the user has asked for another cut.
OutlineRules rules_for(const RankedTree& ranked, const Context& context, size_t screen_lines,
                       bool inverted);

// "a > b", or "4 smaller callees", after its branch.
void add_line(Row& row, Row::Column column, const char* mark, const OutlineLine& line,
              const RankedTree& ranked, const OutlineRules& rules, const Context& context);

// For scripts: a line for each path, with its frames joined by ";".
void for_each_path_line(const RankedTree& ranked, const OutlineRules& rules, const Context& context,
                        const std::function<void(const OutlineLine&, std::string_view)>& visit);

}  // namespace callcap::views
