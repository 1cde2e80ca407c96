// Works out how often each part of a function ran, from the few counters that it has.
#pragma once

#include <span>

#include "tools/model/code.h"

namespace callcap::analysis {

// By segment, and then by edge.
using Flow = std::vector<int64_t>;

class FlowSolver {
 public:
  explicit FlowSolver(const Code& code);

  // `counts` is by counter, from 1.
  [[nodiscard]] Flow solve(uint64_t calls, std::span<const uint64_t> counts) const;
  // The same if one call stands in one of these segments. Where its counters fit several, each
  // count is the least that any of them gives, so nothing counts as reached that may not have been.
  [[nodiscard]] Flow solve_with_open_call(uint64_t calls, std::span<const uint64_t> counts,
                                          std::span<const uint32_t> places) const;

 private:
  [[nodiscard]] Flow balance(uint64_t calls, std::span<const uint64_t> counts) const;
  [[nodiscard]] bool is_connected(const Flow& flow) const;

  struct Step {
    uint32_t vertex;
    uint32_t arc;  // The last of the vertex's that is unknown.
  };

  size_t vertices_;
  std::vector<Code::Arc> arcs_;
  std::vector<Step> steps_;
  std::vector<uint32_t> continuations_;           // The segments that follow a call.
  std::vector<std::vector<uint32_t>> arcs_from_;  // By vertex.
};

// Counts lines as gcov does: how often each was entered from other lines, plus the rounds of loops
// that stay within it. An optimiser scatters a line among others, so there each copy of it counts
// as often as its most frequent part.
class LineCounter {
 public:
  explicit LineCounter(const Code& code);

  [[nodiscard]] int64_t count_position(uint32_t position, const Flow& flow) const;
  // How often the inlined call was made, as far as its code still tells.
  [[nodiscard]] int64_t count_scope(uint32_t scope, const Flow& flow) const;

 private:
  struct Link {
    uint32_t from;  // These two are indexes among the line's segments.
    uint32_t to;
    uint32_t arc;
  };
  struct Line {
    std::vector<uint32_t> segments;  // The first in each block that has it.
    std::vector<Link> links;
    std::vector<uint32_t> copies;  // In optimised code, by segment: the first that dominates it.
  };

  void add_links(const Code& code, const std::vector<uint32_t>& blocks);
  void find_copies(const Code& code);
  static int64_t count_rounds(const Line& line, std::vector<int64_t>& left);

  std::vector<Line> lines_;                     // By position.
  std::vector<std::vector<uint32_t>> entries_;  // By scope: its first segment, and those it shares.
};

}  // namespace callcap::analysis
