#include <unistd.h>

#include "common/support/output.h"
#include "tools/commands/choices.h"
#include "tools/commands/input.h"
#include "tools/exports/exports.h"

namespace callcap::commands {
namespace {

struct Format {
  const char* name;
  void (*write)(const Profile&, const Metric&, std::ostream&);
  Grouping grouping;
  bool has_trace = false;
  bool has_lines = false;
};

constexpr Format kFormats[] = {
    {"folded", exports::write_folded, Grouping::kAllInOne},
    {"pprof", exports::write_pprof, Grouping::kFirstThreadsApart, false, true},
    {"callgrind", exports::write_callgrind, Grouping::kAllInOne, false, true},
    {"speedscope", exports::write_speedscope, Grouping::kFirstThreadsApart},
    {"json", exports::write_json, Grouping::kEachThread, true},
    {"chrome", exports::write_chrome, Grouping::kAllInOne, true}};

}  // namespace

Words format_names() { return names_in(kFormats); }

int export_profile(const ExportOptions& options) {
  const Format& format = choose(kFormats, "--format", options.format);
  if (format.write == exports::write_pprof && options.output.empty() &&
      isatty(STDOUT_FILENO) != 0) {
    throw Failure("pprof is a binary format; give -o FILE, or redirect the output");
  }
  Filters filters = options.filters;
  filters.lines = format.has_lines;
  filters.timeline =
      format.write == exports::write_chrome || format.write == exports::write_speedscope;
  Profile profile = load_filtered(options.directory, filters, format.grouping, format.has_trace);
  if (format.write == exports::write_chrome && !profile.has_option(kCallTrace) &&
      !profile.has_cpu()) {
    constexpr const char* kAdvice =
        "this recording has no timeline; record with `callcap record` in mode adaptive, or with "
        "--prof calltrace";
    if (profile.marks.empty() && profile.collected.log.empty()) throw Failure("{}", kAdvice);
    profile.warnings.emplace_back(kAdvice);
  }
  prune(options.filters.pruning, options.metric, profile);
  const Metric metric =
      options.metric.empty() ? profile.metrics().front() : profile.metric_named(options.metric);
  for (const std::string& warning : profile.warnings) tell_user("warning: " + warning);
  if (options.metric.empty() && !profile.has_times()) {
    tell_user("note: a recording in mode counts has no times, so the metric is calls");
  }
  write_output(options.output, [&](std::ostream& out) { format.write(profile, metric, out); });
  return 0;
}

}  // namespace callcap::commands
