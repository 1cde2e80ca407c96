#pragma once

#include "common/recording/format/collected.h"
#include "runtime/core/histograms.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

// The others follow by their `older` links.
format::NodeValues* newest_values();

format::NodeValues* add_values(Thread& thread, Node& node);

void save_values(format::NodeValues& values);

// As for a node, but from any thread.
inline void prepare_change(format::NodeValues& values) {
  if (values.phase != load(process.header->phase)) save_values(values);
}

// Ready to be changed. Null if there is no memory for them.
inline format::NodeValues* values_of(Thread& thread, Node& node) {
  format::NodeValues* values = place_for_values(node).get();
  if (values == nullptr) return add_values(thread, node);
  prepare_change(*values);
  return values;
}

}  // namespace callcap::runtime
