#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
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

  std::string symbol;  // Mangled.
  std::string file;
  uint32_t line = 0;
  bool defined_once = false;  // Another file may define another function of this name.
  bool member = false;
  std::string library{};  // Set for a row of time in uninstrumented code.

  // It has a row for each function of a recursion that had too many paths.
  [[nodiscard]] bool is_fold() const { return symbol == "[folded recursion]"; }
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
    const auto [entry, is_new] = indexes_.try_emplace(identity_of(function), size());
    if (is_new) {
      functions_.push_back(std::move(function));
    } else if (functions_[entry->second].library == Function::kUnknownLibrary) {
      functions_[entry->second].library = std::move(function.library);
    }
    return entry->second;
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
    return function.symbol + (function.library.empty() ? '\0' : '\1') +
           (function.defined_once ? function.file : "");
  }

  std::vector<Function> functions_;
  std::unordered_map<std::string, FunctionIndex> indexes_;
};

}  // namespace callcap
