// The processor time of source lines, from the kernel's samples. Those tell a function's lines
// apart, but not its paths.
#pragma once

#include <map>
#include <memory>

#include "tools/model/functions.h"

namespace callcap {

struct SourceLine {
  using Pointer = std::shared_ptr<const SourceLine>;

  uint64_t id = 0;  // A hash of all the rest.
  std::string file;
  std::string md5;  // Empty if unknown.
  uint32_t number = 0;
  Pointer caller;    // If it is part of an inlined function: the line that called that one,
  Function inlined;  // and which it is.

  static Pointer make(SourceLine line);

  // The line of the function that was compiled.
  [[nodiscard]] const SourceLine& outermost() const {
    return caller != nullptr ? caller->outermost() : *this;
  }
};

struct LineTime {
  SourceLine::Pointer line;
  FunctionIndex call = 0;  // If not 0, it was spent in this row of code without hooks.
  double ns = 0;
  double variance = 0;
};

struct LineTimes {
  using OfFunction = std::map<std::pair<uint64_t, FunctionIndex>, LineTime>;  // By line and call.
  std::map<FunctionIndex, OfFunction> functions;
  // Once inlined functions have got their lines: the same as it was before.
  std::map<FunctionIndex, OfFunction> as_compiled;

  void add(FunctionIndex function, const LineTime& time);
  void add(FunctionIndex function, const OfFunction& times);
  [[nodiscard]] const OfFunction& of(FunctionIndex function) const;
};

}  // namespace callcap
