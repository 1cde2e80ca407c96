#include "tools/browse/live_view.h"

#include "common/support/failure.h"
#include "tools/model/headline.h"

namespace callcap::browse {
namespace {

constexpr size_t kMostThreadsListed = 8;
constexpr size_t kWidthOfStatus = 100;

std::string headline(const Query& query, bool has_ended) {
  if (has_ended) return "The program has ended, and this is the whole run: " + headline_of(query);
  int64_t interval_ns = 1;
  for (const Process& process : query.processes) {
    if (process.fate == Fate::kRunning)
      interval_ns = std::max(interval_ns, process.end_ns - process.start_ns);
  }
  const double rate = 1e9 * static_cast<double>(query.sum_over_threads(&Thread::calls)) /
                      static_cast<double>(interval_ns);
  return fmt::format("{} {} | last {} | {} calls/s", title_of(query), query.processes.front().pid,
                     format_time(static_cast<double>(interval_ns)),
                     format_amount(rate, Unit::kCount));
}

}  // namespace

void LiveView::refresh() {
  has_ended_ = !recording_.is_live();
  Selection selection = chosen_;
  selection.details = {.library_rows = true, .lines = true};
  if (has_ended_) previous_.processes.clear();
  selection.previous = &previous_;
  Query query = Query(load_profile(recording_.directory(), Apart::kKinds, std::move(selection)))
                    .regrouped(Grouping::kByThreadName, false);
  std::vector<std::string> header{headline(query, has_ended_)};
  views::Options options;
  options.pruning.limit = kMostThreadsListed;
  for (const Item& item : text_items(
           kWidthOfStatus, [&](views::Page& page) { views::print_status({query, options, page}); }))
    header.push_back(item.text);
  browser_.show(std::move(query), std::move(header));
}

void LiveView::control(Action action, const char* done) try {
  if (has_ended_) return;
  browser_.say(
      can_switch_
          ? done
          : "a program in standby records for as long as top runs; `callcap record -p` keeps that");
  if (!can_switch_) return;
  if (action != Action::kNone) {
    recording_.flip(action, recording_.pid(), 0);
  } else if (!recording_.mark(++marks_, "from top")) {
    browser_.say("marked, but there is no room to let this mark bound a range");
  }
} catch (const Failure& failure) {
  browser_.say(failure.what());
}

bool LiveView::press(int key) {
  const bool is_command = !browser_.is_typing();
  const bool goes_on = browser_.press(key);
  if (is_command && key == 'r') control(Action::kStart, "started");
  if (is_command && key == 'x') control(Action::kStop, "stopped");
  if (is_command && key == 'm') control(Action::kNone, "marked");
  return goes_on;
}

}  // namespace callcap::browse
