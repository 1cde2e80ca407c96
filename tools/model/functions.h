#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace callcap {

using FunctionIndex = uint32_t;
using FunctionSet = std::vector<bool>;  // By function.

inline bool contains(const FunctionSet& set, FunctionIndex function) {
  return function < set.size() && set[function];
}

inline void add_to(FunctionSet& all, const FunctionSet& more) {
  all.resize(std::max(all.size(), more.size()));
  for (size_t function = 0; function < more.size(); ++function)
    all[function] = all[function] || more[function];
}

struct Function {
  static constexpr const char* kUnknownLibrary = "no hooks";
  static constexpr const char* kKernel = "kernel";

  std::string symbol;  // Mangled.
  std::string file;
  uint32_t line = 0;
  bool defined_once = false;  // Another file may define another function of this name.
  bool member = false;
  std::string library{};  // Set for a row of time in uninstrumented code.
  bool is_case =
      false;  // A test or a benchmark. Its paths begin at the root, and its calls are its runs.

  // It has a row for each function of a recursion that had too many paths.
  [[nodiscard]] bool is_fold() const { return symbol == "[folded recursion]"; }
  // The row for all of the kernel's share of a call. Its callees are the kernel's functions.
  static Function kernel() { return {.symbol = "[kernel]", .file = "", .library = kKernel}; }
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

  // A row of an unknown library is that of the first library which has its symbol.
  FunctionIndex intern(Function function) {
    auto entry = indexes_.try_emplace(identity_of(function), size()).first;
    if (entry->second != size() && function.library != Function::kUnknownLibrary) {
      std::string& library = functions_[entry->second].library;
      if (library == Function::kUnknownLibrary) library = function.library;
      if (library != function.library)
        entry = indexes_.try_emplace(entry->first + '\1' + function.library, size()).first;
    }
    if (entry->second == size()) functions_.push_back(std::move(function));
    return entry->second;
  }

  // For a function that debug information has named. One that is also called somewhere is the same.
  FunctionIndex intern_inlined(Function function) {
    const bool is_local = std::exchange(function.defined_once, true);
    if (const auto known = find(function)) return *known;
    function.defined_once = is_local;
    return intern(std::move(function));
  }

  [[nodiscard]] std::optional<FunctionIndex> find(const Function& function) const {
    const auto found = indexes_.find(identity_of(function));
    return found != indexes_.end() ? std::optional(found->second) : std::nullopt;
  }

  [[nodiscard]] FunctionIndex size() const { return static_cast<FunctionIndex>(functions_.size()); }
  const Function& operator[](FunctionIndex index) const { return functions_[index]; }

  void serialize(auto& archive) { archive(functions_, indexes_); }

 private:
  static std::string identity_of(const Function& function) {
    // The kernel and the dynamic loader have copies of their own of functions such as strcmp.
    const char kind = function.is_case                        ? '\4'
                      : function.library.empty()              ? '\0'
                      : function.library == Function::kKernel ? '\2'
                      : function.library.starts_with("ld-")   ? '\3'
                                                              : '\1';
    return function.symbol + kind + (function.defined_once ? function.file : "");
  }

  std::vector<Function> functions_;
  std::unordered_map<std::string, FunctionIndex> indexes_;
};

}  // namespace callcap
