// Completes the rows of recursions that the runtime has folded. docs/design.md explains folds.
#pragma once

#include "tools/reader/raw_process.h"

namespace callcap::analysis {

// Whether it stands for all of a function's calls in a fold.
bool is_shared(const reader::RawProcess& raw, reader::NodeIndex node);

// Before the trees are built: a shared node's calls belong under its callers. Returns them by link.
std::vector<reader::RawLink> take_shared_calls(const reader::RawProcess& raw,
                                               std::vector<Values>& values);

// `paths` has each node's place in its thread's tree.
void add_folds(const reader::RawProcess& raw, std::span<const reader::RawLink> shared_calls,
               std::span<const PathIndex> paths, std::vector<CallTree>& trees);

}  // namespace callcap::analysis
