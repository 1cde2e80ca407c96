#include "runtime/core/functions.h"

#include "base/atomics.h"
#include "base/text.h"
#include "runtime/core/collector.h"
#include "runtime/core/records.h"

namespace callcap::runtime {
namespace {

struct KnownFunctions {
  static constexpr size_t kBuckets = 4096;
  Function* buckets[kBuckets];
};

Function*& bucket_of(uint64_t id) {
  return per_process<KnownFunctions>().buckets[abi::hash_of(id) % KnownFunctions::kBuckets];
}

const char* next_string(const char* string) { return string + text::length(string) + 1; }

}  // namespace

Callee Callee::from(const abi::Descriptor& descriptor) {
  // Most new paths are of known functions, whose strings would be measured for nothing.
  if (find_function(descriptor.id) != nullptr) return {.id = descriptor.id};
  const char* signature = next_string(next_string(descriptor.strings()));
  const char* qualified = next_string(next_string(signature));
  return {.id = descriptor.id,
          .name = descriptor.strings(),
          .file = next_string(descriptor.strings()),
          .signature = signature,
          .external_calls = next_string(signature),
          .qualified_name = *qualified != '\0' ? qualified : descriptor.strings(),
          .line = descriptor.line,
          .flags = descriptor.flags};
}

Callee Callee::from(const Function& function) {
  return {.id = function.id,
          .name = function.strings(),
          .file = next_string(function.strings()),
          .signature = next_string(next_string(function.strings())),
          .external_calls = next_string(next_string(next_string(function.strings()))),
          .line = function.line,
          .flags = function.flags,
          .code_begin = function.code_begin.get(),
          .code_end = function.code_end.get()};
}

Function* find_function(uint64_t id) {
  Function* function = load(bucket_of(id));
  while (function != nullptr && function->id != id) function = function->next_in_bucket.get();
  return function;
}

Function* intern_function(Thread& thread, const Callee& callee, Need need) {
  if (Function* known = find_function(callee.id)) return known;

  const char* const strings[] = {callee.name, callee.file, callee.signature, callee.external_calls};
  size_t size = 0;
  for (const char* string : strings) size += text::length(string) + 1;
  auto* function = allocate<Function>(thread, need, size);
  if (function == nullptr) return nullptr;
  function->id = callee.id;
  function->line = callee.line;
  function->flags = callee.flags;
  if (callee.qualified_name != nullptr) {
    for_each_collector(&Collector::judge_function,
                       [&](auto judge) { function->flags |= judge(callee.qualified_name); });
  }
  function->strings_offset = sizeof(Function);
  function->code_begin.set(callee.code_begin);
  function->code_end.set(callee.code_end);
  auto* cursor = reinterpret_cast<char*>(function + 1);
  for (const char* string : strings) {
    text::copy(cursor, string, text::length(string));
    cursor += text::length(string) + 1;
  }
  publish(*function);

  // Two threads may both add one function. That wastes a record, and readers merge the two.
  push_front(bucket_of(callee.id), function,
             [&](Function* first) { function->next_in_bucket.set(first); });
  return function;
}

}  // namespace callcap::runtime
