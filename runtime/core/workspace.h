// What a thread with many paths or calls keeps besides them. Readers skip it.
#pragma once

#include "runtime/core/records.h"

namespace callcap::runtime {

struct IntervalTable;
struct OpenFrames;
struct PathMarks;
struct StackTables;

struct Workspace {
  format::Record record;
  PathMarks* path_marks;
  StackTables* stack_tables;
  IntervalTable* intervals;
  OpenFrames* open_frames;
};

// Null if there is no memory for it.
template <class T>
T* allocate_scratch(Thread& thread, size_t extra_bytes = 0) {
  T* scratch =
      load(process.low_on_memory) ? nullptr : allocate<T>(thread, Need::kDetail, extra_bytes);
  if (scratch != nullptr) store(scratch->record.kind, format::Kind::kScratch);
  return scratch;
}

// Null if there is no memory for it.
inline Workspace* workspace_of(Thread& thread) {
  if (thread.workspace.get() == nullptr)
    thread.workspace.set(reinterpret_cast<char*>(allocate_scratch<Workspace>(thread)));
  return reinterpret_cast<Workspace*>(thread.workspace.get());
}

}  // namespace callcap::runtime
