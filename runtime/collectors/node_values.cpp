#include "runtime/collectors/node_values.h"

#include "runtime/core/records.h"

namespace callcap::runtime {
namespace {

struct AllValues {
  format::NodeValues* newest;
};

}  // namespace

format::NodeValues* newest_values() { return load(per_process<AllValues>().newest); }

format::NodeValues* add_values(Thread& thread, Node& node) {
  if (thread.out_of_memory != 0) return nullptr;
  const BlockedSignals blocked;
  if (format::NodeValues* added_by_handler = node.values.get()) return added_by_handler;
  auto* values = allocate<format::NodeValues>(thread, Need::kEssential);
  if (values == nullptr) {
    thread.out_of_memory = 1;
    return nullptr;
  }
  values->node.set(&node);
  publish(*values);
  push_front(per_process<AllValues>().newest, values,
             [&](format::NodeValues* first) { values->older.set(first); });
  node.values.set(values);
  return values;
}

}  // namespace callcap::runtime
