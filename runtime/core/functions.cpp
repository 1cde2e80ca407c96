#include "runtime/core/functions.h"

#include <bit>
#include <initializer_list>

#include "common/base/atomics.h"
#include "common/base/text.h"
#include "runtime/core/collector.h"
#include "runtime/core/records.h"

namespace callcap::runtime {
namespace {

constexpr uint32_t kPathsOfLargeTree = 4096;

struct KnownFunctions {
  static constexpr size_t kBuckets = 4096;
  Function* buckets[kBuckets];
};

struct NumberedFunctions {
  uint32_t count;
};

Function*& bucket_of(uint64_t id) {
  return per_recording<KnownFunctions>().buckets[abi::key_of(id) / 2 % KnownFunctions::kBuckets];
}

const char* next_string(const char* string) { return string + text::length(string) + 1; }

Description described_by(const abi::Descriptor& descriptor) {
  using abi::Part;
  return {.id = descriptor.id,
          .name = descriptor.find(Part::kName),
          .file = descriptor.find(Part::kFile),
          .signature = descriptor.find(Part::kSignature),
          .line_table = descriptor.find(Part::kLineTable),
          .qualified_name = descriptor.find(
              descriptor.has(Part::kQualifiedName) ? Part::kQualifiedName : Part::kName),
          .line = static_cast<uint32_t>(descriptor.word(Part::kLine)),
          .flags = descriptor.flags,
          .call_facts = std::bit_cast<abi::CallFacts>(descriptor.word(Part::kCallFacts)),
          .descriptor = &descriptor};
}

// The first number of a line table, which is written as one more.
uint16_t block_counters_in(const char* line_table) {
  uint32_t number = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = static_cast<unsigned char>(*line_table++);
    number |= (byte & 127U) << shift;
    if (byte < 128) return static_cast<uint16_t>(number);
  }
}

Description described_by(const Function& function) {
  const char* external_calls = next_string(next_string(next_string(function.strings())));
  return {.id = function.id,
          .name = function.strings(),
          .file = next_string(function.strings()),
          .signature = next_string(next_string(function.strings())),
          .external_calls = external_calls,
          .line_table = next_string(external_calls),
          .line = function.line,
          .flags = function.flags,
          .code_begin = function.code_begin.get(),
          .code_end = function.code_end.get(),
          .call_facts = function.call_facts};
}

// Gives `visit` each string of the function's record, and the character that follows it.
template <class Visit>
void for_each_string(const Description& callee, Visit visit) {
  for (const char* string : {callee.name, callee.file, callee.signature}) visit(string, '\0');
  const unsigned calls = callee.descriptor != nullptr ? callee.descriptor->external_calls : 0;
  for (unsigned index = 0; index < calls; ++index)
    visit(callee.descriptor->find(abi::Part::kExternalCalls, index),
          index + 1 < calls ? ',' : '\0');
  if (calls == 0) visit(callee.external_calls, '\0');
  visit(callee.line_table, '\0');
}

}  // namespace

Function* find_function(uint64_t id) {
  Function* function = load(bucket_of(id));
  while (function != nullptr && function->id != id) function = function->next_in_bucket.get();
  return function;
}

Function* find_function_by_key(uint32_t key) {
  Function* function = load(bucket_of(key));
  while (function != nullptr && abi::key_of(function->id) != key)
    function = function->next_in_bucket.get();
  return function;
}

Function* intern_function(Thread& thread, const Callee& given, Need need) {
  if (Function* known = find_function(given.id)) return known;

  const Description callee = given.descriptor != nullptr      ? described_by(*given.descriptor)
                             : given.in_other_tree != nullptr ? described_by(*given.in_other_tree)
                                                              : *given.description;
  size_t size = 0;
  for_each_string(callee,
                  [&](const char* string, char /*end*/) { size += text::length(string) + 1; });
  // The thunks look at functions all the time, so in a large tree those keep together.
  format::Room& room = thread.paths >= kPathsOfLargeTree ? thread.room_for_functions : thread.room;
  auto* function =
      reinterpret_cast<Function*>(allocate_record(thread, room, sizeof(Function) + size, need));
  if (function == nullptr) return nullptr;
  function->id = callee.id;
  function->number = fetch_add(per_recording<NumberedFunctions>().count, 1);
  function->line = callee.line;
  function->flags = callee.flags;
  if (callee.qualified_name != nullptr) {
    for_each_collector(&Collector::judge_function,
                       [&](auto judge) { function->flags |= judge(callee.qualified_name); });
  } else if ((callee.flags & abi::kTimed) != 0) {
    for_each_collector(&Collector::note_scope, [&](auto note) { note(callee.name); });
  }
  function->block_counters = block_counters_in(callee.line_table);
  function->strings_offset = sizeof(Function);
  function->code_begin.set(callee.code_begin);
  function->code_end.set(callee.code_end);
  function->call_facts = callee.call_facts;
  if (callee.call_facts.tail_callees != 0)
    function->name_bit = abi::CallFacts::bit_for(callee.name);
  if (given.in_other_tree != nullptr) {
    function->was_called_back = given.in_other_tree->was_called_back;
    function->began_fiber = given.in_other_tree->began_fiber;
  }
  auto* cursor = reinterpret_cast<char*>(function + 1);
  for_each_string(callee, [&](const char* string, char end) {
    while (*string != '\0') *cursor++ = *string++;
    *cursor++ = end;
  });
  publish(*function);

  // Two threads may both add one function. That wastes a record, and readers merge the two.
  push_front(bucket_of(callee.id), function,
             [&](Function* first) { function->next_in_bucket.set(first); });
  return function;
}

}  // namespace callcap::runtime
