// From which of its caller's lines a path was called.
#pragma once

#include "tools/model/code.h"
#include "tools/model/profile.h"

namespace callcap {

struct SiteShare {
  const Code* code;
  uint32_t scope;  // That of the caller's frame.
  uint32_t position;
  const CodeCounts::Item* item;  // The call, among the caller's counts. Null for an inlined one.
  double calls;
  double share;  // Of the callee's calls. Its costs are taken to be split likewise.
  bool is_exact;

  [[nodiscard]] const Code::Position& in_caller() const {
    return code->positions[code->seen_from(scope, position)];
  }
};

// Empty if the caller has no line counts, or did not make the call itself.
std::vector<SiteShare> sites_of(const CallTree& tree, PathIndex path,
                                const FunctionTable& functions);

// "orders.cpp:63"
std::string place_text(const std::string& path, uint32_t line);

}  // namespace callcap
