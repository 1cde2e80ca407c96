#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "tools/model/call_tree.h"

namespace callcap {

struct Function {
  std::string symbol;  // Mangled.
  std::string file;
  uint32_t line = 0;
  bool defined_once = false;  // Another file may define another function of this name.
  bool member = false;
  std::string library{};  // Set for a row of time in uninstrumented code.
};

// Each function of a recording once, however many processes ran it.
class FunctionTable {
 public:
  // Stands for the callers of calls that found no memory for their path.
  static constexpr FunctionIndex kOtherPaths = 0;

  // Takes the cost of frames that a filter hides and that have no caller left.
  static constexpr FunctionIndex kHidden = 1;
  // Takes what a thread allocates while it is in no instrumented function.
  static constexpr FunctionIndex kOutside = 2;
  static constexpr FunctionIndex kFirstReal = 3;

  FunctionTable() {
    intern({.symbol = "[other paths]", .file = ""});
    intern({.symbol = "[hidden]", .file = ""});
    intern({.symbol = "[outside]", .file = ""});
  }

  FunctionIndex intern(Function function) {
    std::string identity =
        function.symbol + '\0' + (function.defined_once ? function.file : function.library);
    const auto [entry, is_new] = indexes_.try_emplace(std::move(identity), size());
    if (is_new) functions_.push_back(std::move(function));
    return entry->second;
  }

  [[nodiscard]] FunctionIndex size() const { return static_cast<FunctionIndex>(functions_.size()); }
  const Function& operator[](FunctionIndex index) const { return functions_[index]; }

 private:
  std::vector<Function> functions_;
  std::unordered_map<std::string, FunctionIndex> indexes_;
};

}  // namespace callcap
