// Brings the sampler's timeline into the model's terms.
#pragma once

#include "tools/analysis/times.h"

namespace callcap::analysis {

struct SliceShares {
  double cpu = 0;
  double blocked = 0;
  double scale = 1;  // See Span::scale.
};

// By slice. The sampler's own verdicts, corrected so that they add up to the tables.
std::vector<SliceShares> shares_of_slices(const RawProcess& raw, const Times& times);

// Both add the rows for libraries to `functions`, unless that is null.
PathIndex add_path_of(const RawProcess& raw, const reader::RawSamples& samples,
                      FunctionTable* functions, CallTree& paths);
void add_spans(const RawProcess& raw, const Times& times, FunctionTable* functions, Events& events);

}  // namespace callcap::analysis
