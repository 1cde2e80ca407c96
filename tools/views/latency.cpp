// The view of how long calls take.
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "common/support/strings.h"
#include "tools/views/columns.h"
#include "tools/views/ranking.h"
#include "tools/views/short_names.h"

namespace callcap::views {
namespace {

constexpr size_t kMostDistributions = 3;
constexpr size_t kLongestBar = 40;
constexpr size_t kMostPlaces = 4;
constexpr uint64_t kWidestTailPercent = 5;
constexpr unsigned kPercents[] = {50, 90, 99};

// Those that its callers see.
uint64_t outer_calls(const Values& values) {
  return values.calls - std::min(values.calls, values.durations->inner_calls);
}

// A bucket's middle may lie beyond the longest call.
uint64_t percentile_of(const Values& values, unsigned percent) {
  const uint64_t ns = values.durations->percentile(percent);
  return values.longest_ns != 0 && ns < values.longest_ns + values.longest_ns / 16
             ? std::min(ns, values.longest_ns)
             : ns;
}

// The calls that the histogram lacks are a path's first, which may have been its slowest.
bool is_unsure(const Values& values, unsigned percent) {
  const uint64_t lacking = values.calls_without_duration();
  return lacking != 0 && values.durations->percentile_with(percent, lacking, UINT64_MAX) / 6 >
                             values.durations->percentile(percent) / 5;
}

// Steps of 1, 2 and 5.
uint64_t round_step_below(uint64_t ns) {
  uint64_t power = 1;
  while (power <= ns / 10) power *= 10;
  return ns >= 5 * power ? 5 * power : ns >= 2 * power ? 2 * power : power;
}

uint64_t step_after(uint64_t step) { return round_step_below(step * 5 / 2); }

void print_bars(const Durations& durations, Page& page) {
  std::map<uint64_t, uint64_t> bars;
  for (const auto& [ns, calls] : durations.counts) bars[round_step_below(ns)] += calls;
  const uint64_t tallest =
      std::ranges::max_element(bars, {}, [](const auto& one) { return one.second; })->second;
  const size_t room = std::clamp<size_t>(page.width() / 2, 10, kLongestBar + 10) - 9;
  Table table(page);
  for (uint64_t step = bars.begin()->first; step <= bars.rbegin()->first; step = step_after(step)) {
    const uint64_t calls = bars.contains(step) ? bars.at(step) : 0;
    table.add([&](Row& row) {
      row.amount({"from", ""}, step, Unit::kTime).amount({"calls", ""}, calls, Unit::kCount);
      row.percent(static_cast<double>(calls), static_cast<double>(durations.calls()));
      row.text({" ", ""}, std::string((calls * room + tallest - 1) / tallest, '#'));
    });
  }
  table.print();
}

void print_percentiles(const Context& context, std::vector<FunctionTotal> totals) {
  const SortKey key =
      SortKey::named(context.options.pruning.sort, context.query, SortKey::Scope::kTotal);
  const size_t dropped =
      keep_largest(totals, context, key.metric,
                   static_cast<double>(context.query.sum_over_threads(&Thread::total_ns)),
                   [&](const FunctionTotal& total) { return key.magnitude(total); });
  Table table(context.page);
  const auto fill = [&](Row& row, const FunctionTotal& total) {
    row.amount({"calls", "calls"}, outer_calls(total.values), Unit::kCount);
    for (const unsigned percent : kPercents) {
      const std::string title = fmt::format("p{}", percent);
      row.amount({title, title}, percentile_of(total.values, percent), Unit::kTime,
                 unsure_mark(is_unsure(total.values, percent)));
    }
    row.amount({"longest", "longest"}, total.values.longest_ns, Unit::kTime);
    row.name({"function", "function"}, context.name_of(total.function));
  };
  table.declare([&](Row& row) { fill(row, {}); });
  for (const FunctionTotal& total : totals) table.add([&](Row& row) { fill(row, total); });
  table.print();
  say_dropped(context, dropped, "function");
}

}  // namespace

std::string lacks_percentiles(const Query& query) {
  if (!query.has_counts) return "a range of times has no durations of calls; cut between two marks";
  if (!query.has_times())
    return "mode counts times no call; record in mode adaptive, with --time GLOBS";
  std::optional<FunctionIndex> untimed;
  for (const FunctionTotal& total : query.tree().functions()) {
    if (!query.focus.empty() && !query.focus[total.function]) continue;
    if (total.values.has_percentiles()) return "";
    if (!untimed) untimed = total.function;
  }
  if (query.focus.empty())
    return "no function has percentiles, since none was both timed and often called; record with "
           "--time GLOBS";
  if (!untimed) return "";
  return fmt::format(
      "{} has no percentiles, since too few of its calls were timed; record with --time {}",
      query.names[*untimed].brief,
      shell_quoted(name_without_template_arguments(query.functions[*untimed])));
}

void print_distribution(const Context& context, const FunctionTotal& total,
                        const Query::Group* group) {
  const Values& values = total.values;
  const auto time = [](uint64_t ns) { return format_time(static_cast<double>(ns)); };
  const auto percentile = [&](unsigned percent) {
    return (is_unsure(values, percent) ? "at least " : "") + time(percentile_of(values, percent));
  };
  context.page.say(
      fmt::format("{}, {}: p50 {}, p90 {}, p99 {}, longest {}", context.name_of(total.function),
                  counted(outer_calls(values), "call"), percentile(50), percentile(90),
                  percentile(99), time(values.longest_ns)),
      Tone::kStrong);
  if (is_unsure(values, 99))
    context.page.say(fmt::format("The histogram lacks {}; record with --time to have all.",
                                 counted(values.calls_without_duration(), "early call")));
  print_bars(*values.durations, context.page);
  std::vector<std::string> places;
  const Tail tail = context.query.tail_of(total, group);
  for (const auto& [share, function] : tail.places) {
    if (places.size() == kMostPlaces || share < 0.02) break;
    places.push_back(fmt::format(
        "{} {:.0f}%",
        function == total.function ? "its own code" : fit_name(context.name_of(function), 50),
        100 * share));
  }
  const uint64_t percent = 100 * tail.calls / values.durations->calls();
  if (places.empty()) {
    context.page.say("No sample fell into the slowest 1% of its calls.");
  } else if (percent > 50) {
    context.page.say(
        "Most calls take about as long as the slowest 1%, so samples cannot tell them apart.");
  } else if (percent <= kWidestTailPercent) {
    context.page.say(
        fmt::format("The slowest 1% spent their time in: {}", fmt::join(places, ", ")));
  } else {
    context.page.say(
        fmt::format("Samples cannot tell the slowest 1% from the {}% of calls over {}, which spent "
                    "their time in: {}",
                    percent, time(tail.least_ns), fmt::join(places, ", ")));
  }
}

void print_latency(const Context& context) {
  const FunctionSet& focus = context.query.focus;
  std::vector<FunctionTotal> chosen;
  std::vector<FunctionTotal> others;
  for (const FunctionTotal& total : context.query.tree().functions()) {
    if (total.values.has_percentiles())
      (focus.empty() || focus[total.function] ? chosen : others).push_back(total);
  }
  if (context.page.is_for_scripts() || focus.empty() || chosen.size() > kMostDistributions) {
    print_percentiles(context, chosen);
    context.page.say(
        "p99 is the duration that 99% of the calls stay within; --focus F draws all of F's",
        Tone::kFaint);
    return;
  }
  for (const FunctionTotal& total : chosen) print_distribution(context, total);
  if (others.empty()) return;
  context.page.put("");
  context.page.say("Timed below it", Tone::kStrong);
  print_percentiles(context, others);
}

}  // namespace callcap::views
