// What the page's source pane shows.
#pragma once

#include "tools/exports/json_writer.h"
#include "tools/page/page_writer.h"
#include "tools/queries/tree.h"

namespace callcap::html {

// The lines of the heaviest functions. It writes no text of other lines, since people share the
// page.
void write_sources(exports::JsonWriter& json, const Query& query, const PageOptions& options);

}  // namespace callcap::html
