// A collector adds to what the mode records: a trace, counters, allocations. The core calls each
// through this struct and includes none. To add one, define a Collector in a file of its own and
// list it in collectors/table.cpp. Every member may be null.
#pragma once

#include "runtime/base/config.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

struct Collector {
  bool suits_windows = false;

  // Once for a program, unless its mode is never. Only this may take the loader's lock.
  void (*inspect_program)() = nullptr;
  // After that, for its own recording or for a window. It reads its options here.
  void (*configure)() = nullptr;
  // From the runtime's constructor, where it may call anything in libc.
  void (*start_program)() = nullptr;
  void (*start_process)(format::Process& header) = nullptr;
  void (*start_thread)(Thread& thread) = nullptr;
  void (*finish_thread)() = nullptr;
  // On the thread that ends it.
  void (*end_process)() = nullptr;
  // Returns abi::FunctionFlags for a function that is called for the first time. Its name
  // is as in common/abi/short_names.h.
  uint16_t (*judge_function)(const char* qualified_name) = nullptr;
  // A scope has got its record.
  void (*note_scope)(const char* name) = nullptr;

  // The rest is called only after watch_calls, and behind a thunk: it may use neither libc nor
  // vector registers.

  // What has happened since the last call of one of these three is `node`'s.
  void (*charge)(Thread& thread, Node& node) = nullptr;
  // It was the runtime's own doing.
  void (*skip)(Thread& thread) = nullptr;
  // The thread has flipped its own switch.
  void (*restart)(Thread& thread) = nullptr;
  // `now` is the thread's stopwatch, or 0 if the mode reads none. Returns the call's start.
  uint64_t (*enter)(Thread& thread, const Node& caller, Node& node, uint64_t now) = nullptr;
  // `start` is what `enter` returned, or 0 if unknown.
  void (*leave)(Thread& thread, const Node& caller, const Node& node, uint64_t start,
                uint64_t now) = nullptr;
  // In place of `leave`: the call goes on in its last callee, and nothing will tell of its end.
  void (*jump)(Thread& thread, const Node& caller, const Node& node, uint64_t start,
               uint64_t now) = nullptr;
};

// Ends in null.
[[gnu::visibility("hidden")]] extern const Collector* const kCollectors[];

// From now on no call that is recorded takes the fast path, and the collector sees each.
void watch_calls(const Collector& collector);

template <class Member, class Visit>
void for_each_collector(Member Collector::* member, Visit visit, uint32_t chosen = UINT32_MAX) {
  for (uint32_t index = 0; chosen >> index != 0 && kCollectors[index] != nullptr; ++index) {
    if ((chosen >> index & 1U) != 0 && kCollectors[index]->*member != nullptr &&
        (!config.is_for_window || kCollectors[index]->suits_windows))
      visit(kCollectors[index]->*member);
  }
}

template <class Member, class... Arguments>
void tell_collectors(Member Collector::* member, Arguments&... arguments) {
  for_each_collector(member, [&](Member function) { function(arguments...); });
}

template <class Member, class... Arguments>
void tell_watchers(Member Collector::* member, Arguments&... arguments) {
  for_each_collector(member, [&](Member function) { function(arguments...); }, timing.watchers);
}

}  // namespace callcap::runtime
