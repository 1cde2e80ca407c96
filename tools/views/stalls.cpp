#include <algorithm>

#include "tools/views/columns.h"
#include "tools/views/ranking.h"
#include "tools/views/views.h"

namespace callcap::views {
namespace {

constexpr size_t kStallsInOverview = 3;

const char* activity_of(const Stall& stall) {
  return stall.blocked_ns > stall.duration_ns / 2 ? "waited" : "ran";
}

std::string call_of(const Stall& stall) {
  return stall.external_call.empty()
             ? ""
             : " in " + plainest_name({.symbol = stall.external_call, .file = ""});
}

// Stalls that overlap in time, longest episode first. In each, those that wait for a lock come
// last.
std::vector<std::vector<const Stall*>> episodes_of(const Profile& profile) {
  std::vector<const Stall*> stalls;
  stalls.reserve(profile.stalls.size());
  for (const Stall& stall : profile.stalls) stalls.push_back(&stall);
  std::ranges::stable_sort(stalls, std::greater(), &Stall::duration_ns);
  constexpr size_t kMostConsidered = 2000;
  stalls.resize(std::min(stalls.size(), kMostConsidered));
  std::vector<std::vector<const Stall*>> episodes;
  for (const Stall* stall : stalls) {
    const auto joined = std::ranges::find_if(
        episodes, [&](const auto& episode) { return episode.front()->overlaps(*stall); });
    (joined != episodes.end() ? *joined : episodes.emplace_back()).push_back(stall);
  }
  for (auto& episode : episodes) std::ranges::stable_sort(episode, {}, &Stall::waits_for_lock);
  return episodes;
}

}  // namespace

void print_worst_stalls(const Context& context) {
  const Profile& profile = context.profile;
  // A lock's waiters are told of with its holder.
  std::vector<std::pair<const Stall*, size_t>> worst;
  for (const auto& episode : episodes_of(profile)) {
    const auto waiters =
        static_cast<size_t>(std::ranges::count(episode, true, &Stall::waits_for_lock));
    for (const Stall* stall : episode) {
      const bool is_first = stall == episode.front();
      if (is_first || !stall->waits_for_lock)
        worst.emplace_back(stall, is_first && !stall->waits_for_lock ? waiters : 0);
    }
  }
  std::ranges::stable_sort(worst, std::greater(),
                           [](const auto& one) { return one.first->duration_ns; });
  for (const auto& [stall, waiters] :
       std::span(worst).first(std::min(worst.size(), kStallsInOverview))) {
    const bool is_nested = stall->slow_depth + 1 < stall->path.size();
    context.page.say(
        fmt::format("stall: {} {} ~{}{}{} (mean {}) at +{:.3f} s on {}{}",
                    context.name_of(stall->path.back()), activity_of(*stall),
                    format_time(static_cast<double>(stall->duration_ns)), call_of(*stall),
                    is_nested ? " under " + context.name_of(stall->path[stall->slow_depth]) : "",
                    format_time(static_cast<double>(stall->mean_ns)),
                    static_cast<double>(stall->start_ns - profile.start_ns()) / 1e9,
                    profile.threads[stall->thread].name,
                    waiters != 0
                        ? fmt::format(", while {} waited for a lock", counted(waiters, "thread"))
                        : ""),
        Tone::kWarning);
  }
}

void print_stalls(const Context& context) {
  const Profile& profile = context.profile;
  auto episodes = episodes_of(profile);
  const std::string& min = context.options.pruning.min;
  const double minimum =
      min.empty() ? 0
                  : minimum_amount(min, Metric::time(),
                                   static_cast<double>(profile.end_ns() - profile.start_ns()));
  std::erase_if(episodes, [&](const auto& episode) {
    return static_cast<double>(episode.front()->duration_ns) < minimum;
  });
  const size_t dropped = keep_first(episodes, context);
  Table table(context.page);
  const auto fill = [&](Row& row, size_t episode, const Stall& stall, std::string_view thread) {
    row.amount({"group", "group"}, uint64_t{episode}, Unit::kCount);
    add_moment(row, profile, stall.start_ns, 3);
    row.amount({"duration", "duration_ns"}, stall.duration_ns, Unit::kTime, "~")
        .amount({"mean", "mean_ns"}, stall.mean_ns, Unit::kTime);
    row.text({"thread", "thread"}, thread).text({"state", "state"}, activity_of(stall));
    std::vector<std::string_view> frames;
    frames.reserve(stall.path.size());
    for (const FunctionIndex function : stall.path) frames.push_back(context.name_of(function));
    row.text({"path", ""}, fmt::format("{}{}", fmt::join(frames, " > "), call_of(stall)), "", "  ");
    row.text({"", "path"}, fmt::to_string(fmt::join(frames, ";")))
        .text({"", "external_call"}, stall.external_call);
  };
  table.declare([&](Row& row) { fill(row, 0, {}, ""); });
  for (size_t index = 0; index < episodes.size(); ++index) {
    for (const Stall* stall : episodes[index])
      table.add(
          [&](Row& row) { fill(row, index + 1, *stall, profile.threads[stall->thread].name); });
  }
  table.print();
  say_dropped(context, dropped, "group");
  context.page.say(episodes.empty()
                       ? "no stalls: no call took over 1 ms and 100 times its path's mean"
                       : "stalls in a group overlap in time",
                   Tone::kFaint);
}

}  // namespace callcap::views
