// Copies functions' names into the recording, so that they outlive their library and the binary.
#pragma once

#include <cstdint>

#include "common/abi/hooks.h"
#include "runtime/base/guards.h"
#include "runtime/core/process_file.h"
#include "runtime/core/state.h"

namespace callcap::runtime {

// A function as the program, a symbol table or a parent process describes it.
struct Description {
  uint64_t id = 0;
  const char* name = nullptr;
  const char* file = nullptr;
  const char* signature = "";
  const char* external_calls = "";  // Joined by commas.
  const char* line_table = "";
  const char* qualified_name = nullptr;  // Null if its flags are judged already.
  uint32_t line = 0;
  uint16_t flags = 0;
  const char* code_begin = nullptr;
  const char* code_end = nullptr;
  abi::CallFacts call_facts{};
  const abi::Descriptor* descriptor = nullptr;  // It may stand for `external_calls`.
};

// Most new paths are of known functions, whose strings would be looked up for nothing. So this only
// says where they are, in one of the last three.
struct Callee {
  uint64_t id = 0;
  Cell* from = nullptr;  // What is current, if this is an entry.
  const abi::Descriptor* descriptor = nullptr;
  const Function* in_other_tree = nullptr;
  const Description* description = nullptr;
};

inline Callee as_callee(const Description& description) {
  return {.id = description.id, .description = &description};
}

Function* find_function(uint64_t id);
// Two functions may have the same key, though that is rare.
Function* find_function_by_key(uint32_t key);

// Null if it is new and there is no memory for it.
Function* intern_function(Thread& thread, const Callee& callee, Need need);

}  // namespace callcap::runtime
