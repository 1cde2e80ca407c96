#include "tools/views/table.h"
#include "tools/views/views.h"

namespace callcap::views {

void print_status(const Context& context) {
  const Profile& profile = context.profile;
  Table table(context.page);
  size_t shown = 0;
  for (const Thread& thread : profile.threads) {
    const Process& process = profile.processes[thread.process];
    if (thread.is_finished || process.fate != Fate::kRunning) continue;
    if (context.options.pruning.limit != 0 && shown++ == context.options.pruning.limit) break;
    std::string path;
    for (const FunctionIndex function : thread.current_path)
      path += (path.empty() ? "" : " > ") + context.name_of(function);
    if (!thread.current_call.empty())
      path += " > " + plainest_name({.symbol = thread.current_call, .file = ""});
    table.add([&](Row& row) {
      row.number({"pid", "pid"}, std::to_string(process.pid), std::to_string(process.pid));
      row.number({"tid", "tid"}, std::to_string(thread.tid), std::to_string(thread.tid));
      row.text({"name", "name"}, thread.name)
          .text({"state", "state"}, thread.is_recording ? "recording" : "not recording");
      row.amount({"calls", "calls"}, thread.calls, Unit::kCount)
          .text({"now in", "path"}, path, "", "  ");
    });
  }
  table.print();
}

}  // namespace callcap::views
