// Brings two recordings into the same terms, so that their functions and paths can be compared.
#pragma once

#include <vector>

#include "tools/compare/runs.h"
#include "tools/model/profile.h"
#include "tools/queries/query.h"

namespace callcap::compare {

// Gives both the same function table, names and ids of counters. Functions match by demangled name,
// and by as little of their file's path as it takes to tell namesakes apart, so a rebuild elsewhere
// changes nothing.
void share_vocabulary(Profile& old_profile, Profile& new_profile);

struct Side {
  const Query& query;
  Tree tree{};  // Of all threads. Of several runs, it is their mean.
  std::vector<bool> has_path{};
  std::vector<Tree> runs{};  // Empty if there is only one.

  [[nodiscard]] size_t run_count() const { return std::max<size_t>(runs.size(), 1); }
  [[nodiscard]] const Tree& run(size_t index) const {
    return runs.empty() ? tree : runs[index % runs.size()];
  }

  // `value_of` gets each run's tree.
  template <class ValueOf>
  [[nodiscard]] Series series(ValueOf value_of) const {
    Series series;
    for (size_t index = 0; index < run_count(); ++index)
      series.values.push_back(static_cast<double>(value_of(run(index))));
    return series;
  }
};

// All trees have the same paths at the same indexes.
struct Comparison {
  Side before;
  Side after;
  bool shows_times = true;  // In metrics() and warnings().

  Comparison(const Query& old_query, const Query& new_query);

  // Those that both have.
  [[nodiscard]] std::vector<Metric> metrics() const;
  [[nodiscard]] bool has_several_runs() const { return before.run_count() + after.run_count() > 2; }

  // Those of both sides, and what makes the two hard to compare.
  [[nodiscard]] std::vector<std::string> warnings() const;

  // "worker > handle > Cache::put": from below `ancestor` down to `path`.
  [[nodiscard]] std::string path_text(PathIndex ancestor, PathIndex path, bool full_names,
                                      const char* separator = " > ") const;
};

}  // namespace callcap::compare
