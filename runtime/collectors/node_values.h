#pragma once

#include "recording/format/v1/collected.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

// The others follow by their `older` links.
format::NodeValues* newest_values();

format::NodeValues* add_values(Thread& thread, Node& node);

// Null if there is no memory for them.
inline format::NodeValues* values_of(Thread& thread, Node& node) {
  format::NodeValues* values = node.values.get();
  return values != nullptr ? values : add_values(thread, node);
}

}  // namespace callcap::runtime
