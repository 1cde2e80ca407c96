#include <charconv>

#include "common/recording/store/live_recording.h"
#include "common/support/output.h"
#include "tools/commands/choices.h"
#include "tools/commands/input.h"
#include "tools/load/live_selection.h"
#include "tools/load/load.h"
#include "tools/model/headline.h"

namespace callcap::commands {
namespace {

struct Order {
  const char* name;
  Action action;
  size_t most_arguments;
};

constexpr Order kOrders[] = {{"start", Action::kStart, 0},     {"stop", Action::kStop, 0},
                             {"suspend", Action::kSuspend, 0}, {"resume", Action::kResume, 0},
                             {"mark", Action::kNone, 2},       {"snapshot", Action::kNone, 1},
                             {"status", Action::kNone, 0}};

// A number, a comment, both or neither.
void set_mark(const recording::LiveRecording& recording, Words words) {
  int64_t marker = 1;
  if (!words.empty()) {
    const char* end = words[0].data() + words[0].size();
    int64_t number = 0;
    if (!words[0].empty() && std::from_chars(words[0].data(), end, number).ptr == end) {
      marker = number;
      words.erase(words.begin());
    }
  }
  if (marker <= 0 || words.size() > 1)
    throw Failure("a mark is a positive number and then a comment, such as: mark 2 'cache warm'");
  if (recording.mark(marker, words.empty() ? "" : words[0])) return;
  tell_user(
      fmt::format("warning: the mark is set, but cannot bound a range: only the first {} can, "
                  "while their copies fit in half of --max-size",
                  kMaxPhases));
}

void print_status(const recording::LiveRecording& recording, const CtlOptions& options) {
  const uint32_t pid = options.process != 0 ? options.process : recording.pid();
  const Query query(load_profile(recording.directory(), Apart::kKinds,
                                 select_task(recording, pid, options.thread)));
  write_output("", [&](std::ostream& out) {
    views::Page page(out, views::Layout::kText, 0);
    page.say(headline_of(query), views::Tone::kStrong);
    views::print_status({query, {}, page});
  });
}

}  // namespace

int ctl(const CtlOptions& options) {
  const Order& order = choose(kOrders, "the action", options.action);
  if (options.arguments.size() > order.most_arguments)
    throw Failure("too many arguments for {}; see `callcap ctl --help`", order.name);
  const recording::LiveRecording recording(options.target);
  const std::string_view name = order.name;
  if (name == "mark") {
    set_mark(recording, options.arguments);
  } else if (name == "snapshot") {
    const std::string place =
        recording.snapshot(options.arguments.empty() ? options.output : options.arguments[0]);
    write_output("", [&](std::ostream& out) { out << printable(place) << '\n'; });
  } else if (name == "status") {
    print_status(recording, options);
  } else {
    const uint32_t pid = options.process != 0 ? options.process : recording.pid();
    recording.flip(order.action, options.global ? 0 : pid, options.thread);
  }
  return 0;
}

}  // namespace callcap::commands
