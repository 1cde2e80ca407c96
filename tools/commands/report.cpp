#include "commands/choices.h"
#include "commands/commands.h"
#include "reader/load.h"
#include "reader/recording.h"
#include "support/output.h"
#include "views/views.h"

namespace callcap::commands {
namespace {

struct View {
  const char* name;
  void (*print)(const views::Context&);
};

constexpr View kViews[] = {
    {"tree", views::print_tree}, {"flat", views::print_flat}, {"marks", views::print_marks}};

struct NameStyle {
  const char* name;
  bool full;
};

constexpr NameStyle kNameStyles[] = {{"short", false}, {"full", true}};

}  // namespace

Words view_names() { return names_in(kViews); }

int report(const ReportOptions& options) {
  const View& view = choose(kViews, "--view", options.view);
  const views::Options view_options{
      .pruning = options.pruning,
      .full_names = choose(kNameStyles, "--names", options.text.names).full};
  const Profile profile =
      load_profile(reader::find_recording(options.directory), reader::Grouping::kByFirstFunction);
  write_output("", [&](std::ostream& out) {
    views::Page page(out, options.text.table ? views::Layout::kTabSeparated : views::Layout::kText,
                     options.text.width);
    views::print_header(profile, page);
    view.print({profile, view_options, page});
  });
  return 0;
}

}  // namespace callcap::commands
