#include "collect/node_values.h"

#include "core/records.h"

namespace callcap::runtime {

format::NodeValues* add_values(Thread& thread, Node& node) {
  if (load(process.out_of_memory) || thread.out_of_memory != 0) return nullptr;
  const BlockedSignals blocked;
  if (format::NodeValues* added_by_handler = node.values.get()) return added_by_handler;
  auto* values = allocate<format::NodeValues>(thread, Need::kEssential);
  if (values == nullptr) {
    thread.out_of_memory = 1;
    return nullptr;
  }
  values->node.set(&node);
  publish(*values);
  format::NodeValues* older = load(process.newest_values);
  do {
    values->older.set(older);
  } while (!compare_exchange(process.newest_values, older, values));
  node.values.set(values);
  return values;
}

}  // namespace callcap::runtime
