#include <unistd.h>

#include "common/recording/store/find.h"
#include "common/support/output.h"
#include "tools/commands/choices.h"
#include "tools/commands/input.h"
#include "tools/exports/exports.h"

namespace callcap::commands {
namespace {

struct Format {
  const char* name;
  void (*write)(const Query&, const Metric&, std::ostream&);
  Needs needs;
};

constexpr Format kFormats[] = {
    {"folded", exports::write_folded, {}},
    {"pprof", exports::write_pprof, {.grouping = Grouping::kFirstThreadsApart, .lines = true}},
    {"callgrind", exports::write_callgrind, {.lines = true}},
    {"speedscope",
     exports::write_speedscope,
     {.grouping = Grouping::kFirstThreadsApart, .timeline = true}},
    {"json", exports::write_json, {.grouping = Grouping::kEachThread, .trace = true}},
    {"chrome", exports::write_chrome, {.timeline = true, .trace = true}}};

}  // namespace

Words format_names() { return names_in(kFormats); }

int export_profile(const ExportOptions& options) {
  const Format& format = choose(kFormats, "--format", options.format);
  if (format.write == exports::write_pprof && options.output.empty() &&
      isatty(STDOUT_FILENO) != 0) {
    throw Failure("pprof is a binary format; give -o FILE, or redirect the output");
  }
  Needs needs = format.needs;
  needs.paths = Needs::Paths::kAll;
  Query query = ask(recording::find_recording(options.directory), options.filters, needs);
  if (format.write == exports::write_chrome && !query.has_option(kCallTrace) && !query.has_cpu()) {
    constexpr const char* kAdvice =
        "this recording has no timeline; record with `callcap record` in mode adaptive, or with "
        "--prof calltrace";
    if (query.marks.empty() && query.collected.log.empty()) throw Failure("{}", kAdvice);
    query.warnings.push_back({"no-timeline", kAdvice});
  }
  prune(options.filters.pruning, options.metric, false, query);
  const Metric metric =
      options.metric.empty() ? query.metrics().front() : query.metric_named(options.metric);
  for (const Warning& warning : query.warnings) tell_user("warning: " + warning.text);
  if (options.metric.empty() && !query.has_times()) {
    tell_user("note: a recording in mode counts has no times, so the metric is calls");
  }
  write_output(options.output, [&](std::ostream& out) { format.write(query, metric, out); });
  return 0;
}

}  // namespace callcap::commands
