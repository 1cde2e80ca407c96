#include <fmt/ranges.h>

#include "tools/views/table.h"
#include "tools/views/views.h"

namespace callcap::views {

void print_status(const Context& context) {
  const Query& query = context.query;
  Table table(context.page);
  size_t shown = 0;
  for (const Thread& thread : query.threads) {
    const Process& process = query.processes[thread.process];
    if (thread.is_finished || process.fate != Fate::kRunning) continue;
    if (context.options.pruning.limit != 0 && shown++ == context.options.pruning.limit) break;
    std::vector<std::string_view> path;
    path.reserve(thread.current_path.size() + 1);
    for (const FunctionIndex function : thread.current_path)
      path.push_back(context.name_of(function));
    const std::string call = name_of_symbol(thread.current_call);
    if (!thread.current_call.empty()) path.push_back(call);
    table.add([&](Row& row) {
      row.number({"pid", "pid"}, std::to_string(process.pid), std::to_string(process.pid));
      row.number({"tid", "tid"}, std::to_string(thread.tid), std::to_string(thread.tid));
      row.text({"name", "name"}, thread.name)
          .text({"state", "state"}, thread.is_recording ? "recording" : "not recording");
      row.amount({"calls", "calls"}, thread.calls, Unit::kCount);
      // Whoever asks where a program hangs wants the whole path. A screen has a line for it.
      context.options.pruning.limit != 0
          ? row.names({"now in", "path"}, path)
          : row.text({"now in", "path"}, fmt::to_string(fmt::join(path, " > ")), "", "  ");
    });
  }
  table.print();
}

}  // namespace callcap::views
