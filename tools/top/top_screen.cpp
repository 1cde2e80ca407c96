#include "tools/top/top_screen.h"

#include <sstream>

#include "support/failure.h"
#include "support/strings.h"
#include "tools/model/frame_filter.h"
#include "tools/model/summary.h"
#include "tools/views/views.h"

namespace callcap {
namespace {

constexpr const char* kSorts[] = {"", "self", "calls", "wait"};
constexpr size_t kFirstFoldDepth = 4;
constexpr int kEscape = 27;

std::string headline(const Profile& profile, bool has_ended) {
  if (has_ended) return summary_of(profile) + " | the program has ended; this is the whole run";
  int64_t interval_ns = 1;
  for (const Process& process : profile.processes) {
    if (process.fate == Fate::kRunning)
      interval_ns = std::max(interval_ns, process.end_ns - process.start_ns);
  }
  const double rate = 1e9 * static_cast<double>(profile.sum_over_threads(&Thread::calls)) /
                      static_cast<double>(interval_ns);
  return fmt::format("{} {} | last {} | {} calls/s", title_of(profile),
                     profile.processes.front().pid, format_time(static_cast<double>(interval_ns)),
                     format_amount(rate, Unit::kCount));
}

}  // namespace

void TopScreen::refresh() {
  has_ended_ = !recording_.is_live();
  Selection selection = chosen_;
  selection.details.library_rows = true;
  selection.previous = has_ended_ ? nullptr : &previous_;
  profile_ = load_profile(recording_.directory(), Grouping::kByFirstFunction, std::move(selection));
}

void TopScreen::control(Action action, const char* done) try {
  if (has_ended_) return;
  message_ = done;
  if (action != Action::kNone) {
    recording_.flip(action, recording_.pid(), 0);
  } else if (!recording_.mark(++marks_, "from top")) {
    message_ += ", but there is no room to let this mark bound a range";
  }
} catch (const Failure& failure) {
  message_ = failure.what();
}

bool TopScreen::press(int key) {
  message_.clear();
  if (key == kEscape) search_.clear();
  if (is_typing_) {
    is_typing_ = key != '\n' && key != kEscape;
    if (key == '\b' && !search_.empty()) search_.pop_back();
    if (key >= ' ' && key <= '~') search_ += static_cast<char>(key);
    return true;
  }
  if (key == 't' || key == 'f') is_flat_ = key == 'f';
  if (key == 's')
    sort_ = (sort_ + 1) % (profile_.has_metric("wait") ? std::size(kSorts) : std::size(kSorts) - 1);
  if (key == '-') depth_ = depth_ == 0 ? kFirstFoldDepth : std::max<size_t>(depth_ - 1, 1);
  if (key == '+') depth_ = depth_ == 0 || depth_ >= 2 * kFirstFoldDepth ? 0 : depth_ + 1;
  if (key == 'r') control(Action::kStart, "started");
  if (key == 'x') control(Action::kStop, "stopped");
  if (key == 'm') control(Action::kNone, "marked");
  is_typing_ = key == '/';
  return key != 'q';
}

std::vector<std::string> TopScreen::lines(size_t width, size_t height) const {
  Profile profile = profile_;
  FrameFilterOptions frames;
  if (!search_.empty()) frames.focus = {"*" + search_ + "*"};
  FrameFilter(frames, profile).apply(profile);

  std::stringstream text;
  views::Page page(text, views::Layout::kText, width);
  page.say(headline(profile, has_ended_));
  views::Options options;
  options.pruning.limit = std::max<size_t>(height / 5, 1);
  views::print_status({profile, options, page});
  options.pruning.sort = kSorts[sort_];
  options.pruning.limit = 0;
  options.pruning.depth = depth_;
  options.screen_lines =
      height - std::min(height / 2, static_cast<size_t>(std::ranges::count(text.view(), '\n')) + 2);
  (is_flat_ ? views::print_flat : views::print_tree)({profile, options, page});

  std::vector<std::string> result;
  for (std::string line; result.size() < height && std::getline(text, line);)
    result.push_back(line);
  return result;
}

std::string TopScreen::footer() const {
  if (is_typing_) return "search: " + search_;
  if (!message_.empty()) return printable(message_);
  return fmt::format(
      "q quit  t tree  f flat  s sort{}{}  / search{}{}  -+ fold  r start  x stop  m mark",
      sort_ != 0 ? ":" : "", kSorts[sort_], search_.empty() ? "" : ":", search_);
}

}  // namespace callcap
