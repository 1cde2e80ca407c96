// User and kernel counters. Like time, each difference goes to the node that was current.
#pragma once

#include "common/recording/terms/collected.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

struct UserCounter {
  long long (*read)() = nullptr;
  CounterType type = CounterType::kRises;
  bool is_synchronized = false;
  char name[kMaxNameBytes + 1] = {};
};

// Returns its index, or a negative error number.
int add_user_counter(const UserCounter& counter);

// Has every thread read the counters from now on. `thread` is the caller's, or null.
void start_reading_counters(Thread* thread);

}  // namespace callcap::runtime
