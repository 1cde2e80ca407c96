// What a forked child takes over from its parent. It makes no file at first: most only call exec.
#pragma once

#include "runtime/core/state.h"

namespace callcap::runtime {

// In a forked child, the hooks of the thread that forked use this until it has a record.
[[gnu::visibility("hidden")]] extern constinit Cursor newborn_cursor;

void watch_for_forks();

// Makes this the header that descendants start from.
void pass_on_to_children(const format::Process& header);

// In a child that has no header yet, the one that was passed on. Null in a program's first process.
const format::Process* nearest_ancestor();

void inherit_from_ancestor(format::Process& header);

// 0 if the process was made without the fork handlers.
uint64_t ticks_at_fork();

}  // namespace callcap::runtime
