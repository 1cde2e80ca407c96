// Columns that several views share.
#pragma once

#include <string>

#include <fmt/format.h>
#include "tools/model/profile.h"
#include "tools/views/table.h"
#include "tools/views/views.h"

namespace callcap::views {

inline std::string_view sampled_mark(bool sampled) { return sampled ? "~" : ""; }

inline void add_total_time(Row& row, const Values& values, const Subtree& subtree) {
  row.amount({"total", "total_ns"}, subtree.total_ns, Unit::kTime,
             sampled_mark(values.total_sampled));
}

inline void add_self_time(Row& row, const Values& values) {
  row.amount({"self", "self_ns"}, values.self_ns, Unit::kTime, sampled_mark(values.self_sampled));
}

inline void add_calls(Row& row, const Values& values) {
  if (values.is_library && values.calls == 0) {
    row.unknown({"calls", "calls"});
    return;
  }
  row.amount({"calls", "calls"}, values.calls, Unit::kCount, values.recursive ? "r " : sampled_mark(values.is_inlined));
}

// Code without line counts has no known work, though its callees may.
inline void add_extra(Row& row, Row::Column column, const Metric& metric, const Values& values, int64_t value) {
  if (metric.name == "work" && value == 0 && !values.has_work) {
    row.unknown(column);
  } else {
    row.amount(column, value, metric.unit, !metric.has_shares && value > 0 ? "+" : "");
  }
}

inline void add_longest(Row& row, const Profile& profile, const Values& values) {
  constexpr Row::Column kColumn{"longest", "longest_ns"};
  if (!profile.has_longest()) return;
  // No call on this path has returned.
  if (values.longest_ns == 0) {
    row.unknown(kColumn);
  } else {
    row.amount(kColumn, values.longest_ns, Unit::kTime, sampled_mark(values.total_sampled));
  }
}

// "+0.200 s" since the start. A mark's time is whatever the program gave, so it may be far off.
inline void add_moment(Row& row, const Profile& profile, int64_t time_ns, int decimals) {
  const auto since_start = static_cast<int64_t>(static_cast<uint64_t>(time_ns) -
                                                static_cast<uint64_t>(profile.start_ns()));
  row.number({"at", "at_ns"},
             fmt::format("{:+.{}f} s", static_cast<double>(since_start) / 1e9, decimals),
             fmt::to_string(since_start));
}

// A counter that moves both ways has no shares, and its sign matters.
inline void add_share(Row& row, const Metric& metric, int64_t part, double whole) {
  if (metric.has_shares) row.percent(static_cast<double>(part), whole);
}

// A program that hardly waits needs the room for its names.
inline bool shows_wait(const Context& context, const SortKey& key) {
  Values all;
  for (const ThreadGroup& group : context.profile.groups) {
    for (PathIndex path = 1; path < group.tree.size(); ++path) all += group.tree[path].values;
  }
  return key.metric.name == "wait" || context.profile.wait_in(all.extras) > all.self_ns / 200;
}

// What people see as marks on the numbers.
inline void add_flags(Row& row, const Profile& profile, const Values& values) {
  if (profile.has_times()) row.flag("sampled", values.self_sampled);
  row.flag("recursive", values.recursive);
}

// Says what the marks mean, if they occur.
inline std::string legend_for(const Values& all_shown, bool has_hot_path = false) {
  std::string legend;
  if (all_shown.self_sampled || all_shown.total_sampled) legend += ", ~ sampled";
  if (all_shown.is_inlined) legend = ", ~ estimated";
  if (has_hot_path) legend += ", * hot path";
  if (all_shown.recursive) legend += ", r recursive";
  return legend.empty() ? legend : legend.substr(2);
}

}  // namespace callcap::views
