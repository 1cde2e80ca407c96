// Columns that several views share.
#pragma once

#include <filesystem>

#include <fmt/format.h>

#include <string>

#include "tools/queries/query.h"
#include "tools/views/table.h"
#include "tools/views/views.h"

namespace callcap::views {

inline std::string_view unsure_mark(bool unsure) { return unsure ? "~" : ""; }

inline void add_total(Row& row, Row::Column column, const Metric& metric, const Values& values,
                      const Cost& subtree) {
  row.amount(column, metric.of(subtree), metric.unit,
             unsure_mark(metric.is_total_unsure(values, subtree)));
}

inline void add_self(Row& row, Row::Column column, const Metric& metric, const Values& values) {
  row.amount(column, metric.of(values), metric.unit, unsure_mark(metric.is_self_unsure(values)));
}

inline std::string_view recursion_note(const Values& values) {
  if (values.is_folded_call()) return " (folded)";
  return values.recursive ? " (recursive)" : "";
}

inline void add_calls(Row& row, const Query& query, const Values& values) {
  if (!query.has_counts && !row.is_for_scripts()) return;
  if (!query.has_counts || (values.has_unknown_calls())) {
    row.unknown({"calls", "calls"});
    return;
  }
  row.amount({"calls", "calls"}, row.is_for_scripts() ? values.calls : values.shown_calls(),
             Unit::kCount, unsure_mark(values.is_inlined));
}

// Code without line counts has no known work, though its callees may.
inline void add_extra(Row& row, Row::Column column, const Metric& metric, const Values& values,
                      int64_t value, bool unsure) {
  if (metric.id == Metric::kWork && value == 0 && !values.has_work) {
    row.unknown(column);
  } else {
    row.amount(column, value, metric.unit,
               !metric.has_shares && value > 0 ? "+" : unsure_mark(unsure));
  }
}

inline void add_longest(Row& row, const Query& query, const Values& values) {
  constexpr Row::Column kColumn{"longest", "longest_ns"};
  if (!query.has_longest()) return;
  // No call on this path has returned.
  if (values.longest_ns == 0) {
    row.unknown(kColumn);
  } else {
    row.amount(kColumn, values.longest_ns, Unit::kTime,
               unsure_mark(values.total_sampled && values.longest_ns < query.shortest_sure_ns));
  }
}

// "src/net.c:40", from the current directory unless the whole path is shorter.
inline void add_place(Row& row, const Function& function) {
  std::error_code unknown;
  const std::filesystem::path file = function.file;
  const std::string near = file.lexically_proximate(std::filesystem::current_path(unknown));
  row.place({"where", ""},
            function.line == 0
                ? ""
                : fmt::format("{}:{}", near.size() < function.file.size() ? near : function.file,
                              function.line));
}

// "+0.200 s" since the start. A mark's time is whatever the program gave, so it may be far off.
inline void add_moment(Row& row, const Query& query, int64_t time_ns, int decimals) {
  const auto since_start = static_cast<int64_t>(static_cast<uint64_t>(time_ns) -
                                                static_cast<uint64_t>(query.run_start_ns()));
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
  const uint64_t total_ns = context.query.sum_over_threads(&Thread::total_ns);
  const uint64_t runnable_ns = context.query.sum_over_threads(&Thread::cpu_ns) +
                               context.query.sum_over_threads(&Thread::queued_ns) +
                               context.query.sum_over_threads(&Thread::unknown_ns);
  return key.metric.id == Metric::kWait || runnable_ns < total_ns - total_ns / 200;
}

// What people see as marks and notes. New columns come last but for the name.
inline void add_script_columns(Row& row, const Query& query, const Values& values,
                               const Cost& subtree) {
  if (query.has_times()) row.flag("sampled", values.self_sampled);
  row.flag("recursive", values.recursive);
  if (query.has_cpu()) {
    add_total(row, {"", "cpu"}, Metric(Metric::kCpu), values, subtree);
    add_self(row, {"", "self_cpu"}, Metric(Metric::kCpu), values);
  }
  if (query.has_times()) row.flag("unsure", Metric(Metric::kTime).is_self_unsure(values));
}

// People see cpu in place of time where it is what they rank by.
inline void add_times(Row& row, const SortKey& key, bool totals, const Values& values,
                      const Cost& subtree) {
  const bool is_cpu = key.metric.id == Metric::kCpu && !row.is_for_scripts();
  const Metric metric = is_cpu ? Metric(Metric::kCpu) : Metric(Metric::kTime);
  totals ? add_total(row, {is_cpu ? "total cpu" : "total", "total_ns"}, metric, values, subtree)
         : add_self(row, {is_cpu ? "self cpu" : "self", "self_ns"}, metric, values);
}

inline bool is_time(const Metric& metric) {
  return metric.id == Metric::kTime || metric.id == Metric::kCpu;
}

}  // namespace callcap::views
