#include "commands/choices.h"
#include "commands/commands.h"
#include "exports/exports.h"
#include "reader/load.h"
#include "reader/recording.h"
#include "support/output.h"

namespace callcap::commands {
namespace {

struct Format {
  const char* name;
  void (*write)(const Profile&, const Metric&, std::ostream&);
  reader::Grouping grouping;
};

constexpr Format kFormats[] = {{"folded", exports::write_folded, reader::Grouping::kAllInOne}};

}  // namespace

Words format_names() { return names_in(kFormats); }

int export_profile(const ExportOptions& options) {
  const Format& format = choose(kFormats, "--format", options.format);
  const Profile profile = load_profile(reader::find_recording(options.directory), format.grouping);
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
