// Columns that several views share.
#pragma once

#include <string>

#include "model/profile.h"
#include "views/table.h"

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
  row.amount({"calls", "calls"}, values.calls, Unit::kCount, values.recursive ? "r " : "");
}

inline void add_longest(Row& row, const Profile& profile, const Values& values) {
  constexpr Row::Column kColumn{"longest", "longest_ns"};
  if (!profile.has_longest()) return;
  // No call on this path has returned.
  if (values.longest_ns == 0) {
    row.unknown(kColumn);
  } else {
    row.amount(kColumn, values.longest_ns, Unit::kTime);
  }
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
  if (has_hot_path) legend += ", * hot path";
  if (all_shown.recursive) legend += ", r recursive";
  return legend.empty() ? legend : legend.substr(2);
}

}  // namespace callcap::views
