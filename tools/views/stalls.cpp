#include <fmt/ranges.h>

#include <algorithm>

#include "tools/views/columns.h"
#include "tools/views/ranking.h"
#include "tools/views/short_names.h"
#include "tools/views/views.h"

namespace callcap::views {
namespace {

// A forked child's thread is called main too.
std::string thread_of(const Stall& stall, const Profile& profile) {
  const Thread& thread = profile.threads[stall.thread];
  const Process& process = profile.processes[thread.process];
  return profile.processes.size() > 1
             ? fmt::format("{} of {} {}", thread.name, process.label(), process.pid)
             : thread.name;
}

std::string_view mark_for(const Stall& stall, const Profile& profile) {
  return unsure_mark(stall.duration_ns < profile.shortest_sure_ns);
}

const char* activity_of(const Stall& stall) {
  return stall.blocked_ns > stall.duration_ns / 2 ? "waited" : "ran";
}

std::string call_of(const Stall& stall) {
  return stall.external_call.empty() ? "" : " in " + name_of_symbol(stall.external_call);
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
    const auto joined = std::ranges::find_if(episodes, [&](const auto& episode) {
      return episode.front()->overlaps(*stall) &&
             profile.threads[episode.front()->thread].process ==
                 profile.threads[stall->thread].process;
    });
    (joined != episodes.end() ? *joined : episodes.emplace_back()).push_back(stall);
  }
  for (auto& episode : episodes) std::ranges::stable_sort(episode, {}, &Stall::waits_for_lock);
  return episodes;
}

}  // namespace

void print_worst_stalls(const Context& context, size_t most) {
  const Profile& profile = context.profile;
  constexpr size_t kNameRoom = 40;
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
  for (const auto& [stall, waiters] : std::span(worst).first(std::min(worst.size(), most))) {
    const bool is_nested = stall->slow_depth + 1 < stall->path.size();
    context.page.say(
        fmt::format(
            "stall: {} {} {}{}{}{} (usually {}) at +{:.3f} s on {}{}",
            fit_name(context.name_of(stall->path.back()), kNameRoom), activity_of(*stall),
            mark_for(*stall, profile).empty() ? "" : "about ",
            format_time(static_cast<double>(stall->duration_ns)), call_of(*stall),
            is_nested
                ? " under " + fit_name(context.name_of(stall->path[stall->slow_depth]), kNameRoom)
                : "",
            format_time(static_cast<double>(stall->mean_ns)),
            static_cast<double>(stall->start_ns - profile.run_start_ns()) / 1e9,
            thread_of(*stall, profile),
            waiters != 0 ? fmt::format(", while {} waited for a lock", counted(waiters, "thread"))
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
    row.amount({"duration", "duration_ns"}, stall.duration_ns, Unit::kTime,
               mark_for(stall, profile))
        .amount({"mean", "mean_ns"}, stall.mean_ns, Unit::kTime);
    row.text({"thread", ""}, thread)
        .text({"", "thread"}, thread.empty() ? "" : profile.threads[stall.thread].name)
        .text({"state", "state"}, activity_of(stall));
    std::vector<std::string_view> frames;
    frames.reserve(stall.path.size());
    for (const FunctionIndex function : stall.path) frames.push_back(context.name_of(function));
    row.names({"path", ""}, frames, "", call_of(stall));
    row.text({"", "path"}, fmt::to_string(fmt::join(frames, ";")))
        .text({"", "external_call"}, stall.external_call);
    const Process& process =
        profile.processes[thread.empty() ? 0 : profile.threads[stall.thread].process];
    row.number({"", "pid"}, "", std::to_string(process.pid)).text({"", "process"}, process.label());
  };
  table.declare([&](Row& row) { fill(row, 0, {}, ""); });
  for (size_t index = 0; index < episodes.size(); ++index) {
    for (const Stall* stall : episodes[index])
      table.add([&](Row& row) { fill(row, index + 1, *stall, thread_of(*stall, profile)); });
  }
  table.print();
  say_dropped(context, dropped, "group");
  context.page.say(
      episodes.empty()
          ? std::string("no stalls: no call took over 1 ms and 100 times its path's mean")
          : fmt::format("stalls in a group overlap in time; a path keeps at most {}",
                        kMostStallsPerPath),
      Tone::kFaint);
}

}  // namespace callcap::views
