// Takes any bytes for a process file, and also for its samples, all the way to every output.
#include <fstream>

#include "common/support/failure.h"
#include "tools/analysis/profile_builder.h"
#include "tools/analysis/warnings.h"
#include "tools/exports/exports.h"
#include "tools/queries/callers.h"
#include "tools/reader/decode.h"
#include "tools/views/views.h"

namespace {

using namespace callcap;

void show(const Query& query) {
  std::ofstream nowhere("/dev/null");
  const views::Options options;
  for (const views::Layout layout : {views::Layout::kText, views::Layout::kTabSeparated}) {
    views::Page page(nowhere, layout, 100);
    if (layout == views::Layout::kText) views::print_header(query, page);
    for (const views::View& view : views::all_views()) {
      // `report --table` shows the tree in its place.
      if (view.print == views::print_overview && layout != views::Layout::kText) continue;
      if (view.lacks == nullptr || view.lacks(query).empty()) view.print({query, options, page});
    }
  }
  for (const auto write : {exports::write_folded, exports::write_pprof, exports::write_callgrind,
                           exports::write_speedscope, exports::write_json, exports::write_chrome}) {
    write(query, query.metrics().front(), nowhere);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const size_t samples = std::min(bytes.rfind("CCAPSMPL"), size);
  analysis::ProfileBuilder builder({});
  const std::optional<reader::Decoded> decoded =
      reader::decode({bytes.substr(0, samples), bytes.substr(samples)}, builder.facts().functions);
  if (!decoded) return 0;
  analysis::ProcessProfile process =
      analysis::interpret(decoded->process, builder.facts(),
                          {.library_rows = true, .lines = true, .timeline = true, .trace = true});
  builder.add(process);
  Profile profile = std::move(builder).finish();
  analysis::add_warnings(profile);
  Query query(std::move(profile));
  query.callers = invert(query.groups, key_for_callers("", query), 5, true, false, query);
  show(query);
  return 0;
} catch (const callcap::Failure&) {
  return 0;
}
