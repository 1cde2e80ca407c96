// Brings what the sampler and the histograms say about time into the model's terms.
#pragma once

#include "tools/analysis/lifetime.h"

namespace callcap::analysis {

// For a row of time in code without hooks.
Function library_function(const reader::RawSamples& samples);

struct SliceShares {
  double cpu = 0;
  double blocked = 0;
  double scale = 1;  // See Span::scale.
};

// By slice. The sampler's own verdicts, corrected so that they add up to the tables.
std::vector<SliceShares> shares_of_slices(const RawProcess& raw);

// Adds the rows for libraries to `functions`, unless that is null.
void add_spans(const RawProcess& raw, FunctionTable* functions, Events& events);

// `values` is by node.
void add_durations(const RawProcess& raw, double ns_per_tick, std::vector<Values>& values,
                   Events& events);

}  // namespace callcap::analysis
