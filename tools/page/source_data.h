// What the page's source pane shows.
#pragma once

#include "tools/exports/json_writer.h"
#include "tools/model/function_totals.h"
#include "tools/page/page_writer.h"

namespace callcap::html {

// The lines of the heaviest functions. It writes no text of other lines, since people share the
// page.
void write_sources(exports::JsonWriter& json, const Profile& profile,
                   const std::vector<FunctionTotal>& totals, const PageOptions& options);

}  // namespace callcap::html
