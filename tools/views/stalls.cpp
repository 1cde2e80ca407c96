#include <fmt/ranges.h>

#include <algorithm>

#include "tools/views/columns.h"
#include "tools/views/ranking.h"
#include "tools/views/short_names.h"
#include "tools/views/views.h"

namespace callcap::views {
namespace {

// A forked child's thread is called main too.
std::string thread_of(const Stall& stall, const Query& query) {
  const Thread& thread = query.threads[stall.thread];
  const Process& process = query.process_of(stall.thread);
  return query.processes.size() > 1
             ? fmt::format("{} of {} {}", thread.name, process.label(), process.pid)
             : thread.name;
}

std::string_view mark_for(const Stall& stall, const Query& query) {
  return unsure_mark(stall.duration_ns < query.shortest_sure_ns);
}

const char* activity_of(const Stall& stall) {
  return stall.blocked_ns > stall.duration_ns / 2 ? "waited" : "ran";
}

std::string call_of(const Stall& stall) {
  return stall.external_call.empty() ? "" : " in " + name_of_symbol(stall.external_call);
}

// Stalls that overlap in time, longest episode first. In each, those that wait for a lock come
// last.
std::vector<std::vector<const Stall*>> episodes_of(const Query& query) {
  std::vector<const Stall*> stalls;
  stalls.reserve(query.stalls.size());
  for (const Stall& stall : query.stalls) stalls.push_back(&stall);
  std::ranges::stable_sort(stalls, std::greater(), &Stall::duration_ns);
  constexpr size_t kMostConsidered = 2000;
  stalls.resize(std::min(stalls.size(), kMostConsidered));
  std::vector<std::vector<const Stall*>> episodes;
  for (const Stall* stall : stalls) {
    const auto joined = std::ranges::find_if(episodes, [&](const auto& episode) {
      return episode.front()->overlaps(*stall) &&
             query.threads[episode.front()->thread].process == query.threads[stall->thread].process;
    });
    (joined != episodes.end() ? *joined : episodes.emplace_back()).push_back(stall);
  }
  for (auto& episode : episodes) std::ranges::stable_sort(episode, {}, &Stall::waits_for_lock);
  return episodes;
}

}  // namespace

void print_worst_stalls(const Context& context, size_t most) {
  const Query& query = context.query;
  constexpr size_t kNameRoom = 40;
  // Any program has shorter ones, such as where a container grows. The view of stalls lists them.
  constexpr uint64_t kWorthTellingNs = 10'000'000;
  // A lock's waiters are told of with its holder.
  std::vector<std::pair<const Stall*, size_t>> worst;
  for (const auto& episode : episodes_of(query)) {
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
    if (stall->duration_ns < kWorthTellingNs) break;
    const bool is_nested = stall->call != stall->path;
    context.page.say(
        fmt::format(
            "stall: {}{} {} {}{}{}{}{} at +{:.3f} s on {}{}",
            stall->is_in_hidden_call ? "a call under " : "",
            fit_name(context.name_of(query.function_at(stall->path)), kNameRoom),
            activity_of(*stall), mark_for(*stall, query).empty() ? "" : "about ",
            format_time(static_cast<double>(stall->duration_ns)), call_of(*stall),
            is_nested
                ? " under " + fit_name(context.name_of(query.function_at(stall->call)), kNameRoom)
                : "",
            stall->mean_ns
                ? fmt::format(" (usually {})", format_time(static_cast<double>(*stall->mean_ns)))
                : "",
            static_cast<double>(stall->start_ns - query.run_start_ns()) / 1e9,
            thread_of(*stall, query),
            waiters != 0 ? fmt::format(", while {} waited for a lock", counted(waiters, "thread"))
                         : ""),
        Tone::kWarning);
  }
}

void print_stalls(const Context& context) {
  const Query& query = context.query;
  auto episodes = episodes_of(query);
  const std::string& min = context.options.pruning.min;
  const double minimum =
      min.empty() ? 0
                  : minimum_amount(min, Metric(Metric::kTime),
                                   static_cast<double>(query.end_ns() - query.start_ns()));
  std::erase_if(episodes, [&](const auto& episode) {
    return static_cast<double>(episode.front()->duration_ns) < minimum;
  });
  const size_t dropped = keep_first(episodes, context);
  Table table(context.page);
  const auto fill = [&](Row& row, size_t episode, const Stall& stall, std::string_view thread) {
    row.amount({"group", "group"}, uint64_t{episode}, Unit::kCount);
    add_moment(row, query, stall.start_ns, 3);
    row.amount({"duration", "duration_ns"}, stall.duration_ns, Unit::kTime, mark_for(stall, query));
    stall.mean_ns ? row.amount({"mean", "mean_ns"}, *stall.mean_ns, Unit::kTime)
                  : row.unknown({"mean", "mean_ns"});
    row.text({"thread", ""}, thread)
        .text({"", "thread"}, thread.empty() ? "" : query.threads[stall.thread].name)
        .text({"state", "state"}, activity_of(stall));
    const std::vector<std::string_view> frames = context.names_on(query.event_paths, stall.path);
    row.names({"path", ""}, frames, "", (stall.is_in_hidden_call ? " > ..." : "") + call_of(stall));
    row.text({"", "path"}, fmt::to_string(fmt::join(frames, ";")))
        .text({"", "external_call"}, stall.external_call);
    const Process& process =
        query.processes[thread.empty() ? 0 : query.threads[stall.thread].process];
    row.number({"", "pid"}, "", std::to_string(process.pid)).text({"", "process"}, process.label());
  };
  table.declare([&](Row& row) { fill(row, 0, {}, ""); });
  for (size_t index = 0; index < episodes.size(); ++index) {
    for (const Stall* stall : episodes[index])
      table.add([&](Row& row) {
        fill(row, index + 1, *stall, thread_of(*stall, query));
        row.item = stall - query.stalls.data();
      });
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
