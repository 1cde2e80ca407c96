#pragma once

#include "tools/queries/query.h"
#include "tools/queries/sort_key.h"

namespace callcap {

// With a focus, a function's cost includes its callees.
SortKey key_for_callers(const std::string& sort, const Query& query);
inline bool is_without_callees(const SortKey& key) {
  return key.scope == SortKey::Scope::kSelf && key.metric.id != Metric::kCalls;
}

// Each path of the functions in focus, or else of the query's `most` largest, backwards. A path's
// total is what the function cost when it was called that way. `sources` have the query's whole
// trees. With `by_site`, the query gets a function for each line that calls one of them.
Tree invert(const std::vector<Query::Group>& sources, const SortKey& key, size_t most, bool by_site,
            bool abridges, Query& query);

}  // namespace callcap
