// A function as it was compiled with --callcap-lines.
#pragma once

#include <memory>
#include <string_view>

#include "common/abi/line_table.h"
#include "tools/model/functions.h"

namespace callcap {

struct Code : abi::LineTable {
  struct CallSite {
    uint32_t segment;
    uint32_t position;
    uint32_t bytes_counter;
    std::string symbol;  // Empty for a call through a pointer.
    size_t key;          // See key_of_symbol.
  };

  uint64_t id = 0;
  std::string text;  // What it was decoded from.
  std::vector<CallSite> calls;

  // Null if it is damaged.
  static std::shared_ptr<const Code> decode(uint64_t id, std::string_view text);

  // These two hold only if the callee has no hooks. A price of 0 is unknown.
  [[nodiscard]] uint32_t price(const CallSite& call) const;
  [[nodiscard]] bool knows_work_of(const CallSite& call) const {
    return call.bytes_counter != 0 || price(call) != 0;
  }

  [[nodiscard]] bool is_optimised() const { return !flags.starts_with("-O0"); }
  [[nodiscard]] uint32_t caller_of(uint32_t scope) const {
    return positions[scopes[scope].call].scope;
  }
  // The position in `scope` at which this one was inlined, or this one itself.
  [[nodiscard]] uint32_t seen_from(uint32_t scope, uint32_t position) const {
    while (positions[position].scope > scope) position = scopes[positions[position].scope].call;
    return position;
  }
  [[nodiscard]] const File& file_of(uint32_t position) const {
    return files[positions[position].file];
  }
  // For any scope but the first.
  FunctionIndex intern_inlined(uint32_t scope, FunctionTable& functions) const;
};

// The same for the symbols by which a constructor or a destructor is called and defined.
size_t key_of_symbol(std::string symbol);

}  // namespace callcap
