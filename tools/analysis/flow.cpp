#include "tools/analysis/flow.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace callcap::analysis {

FlowSolver::FlowSolver(const Code& code)
    : vertices_(code.vertex_count()), arcs_(code.arcs()), arcs_from_(vertices_) {
  std::vector<std::vector<uint32_t>> unknown(vertices_);
  for (uint32_t arc = 0; arc < arcs_.size(); ++arc) {
    arcs_from_[arcs_[arc].from].push_back(arc);
    if (arcs_[arc].counter != 0) continue;
    unknown[arcs_[arc].from].push_back(arc);
    unknown[arcs_[arc].to].push_back(arc);
  }
  for (uint32_t index = 1; index < code.segments.size(); ++index) {
    if ((code.segments[index].flags & Code::Segment::kContinuesBlock) != 0)
      continuations_.push_back(index);
  }
  std::vector<bool> reached(vertices_);
  const auto grow_from = [&](uint32_t vertex) {
    reached[vertex] = true;
    for (size_t next = steps_.size();; vertex = steps_[next++].vertex) {
      for (const uint32_t arc : unknown[vertex]) {
        const uint32_t other = arcs_[arc].from + arcs_[arc].to - vertex;
        if (!reached[other]) steps_.push_back({other, arc});
        reached[other] = true;
      }
      if (next == steps_.size()) return;
    }
  };
  grow_from(Code::kOutside);
  // A loop with no way out is not joined to the outside.
  for (auto vertex = static_cast<uint32_t>(vertices_); vertex-- > 0;) {
    if (!reached[vertex]) grow_from(vertex);
  }
  std::ranges::reverse(steps_);
}

Flow FlowSolver::balance(uint64_t calls, std::span<const uint64_t> counts) const {
  Flow flow(arcs_.size());
  std::vector<uint64_t> surplus(vertices_);
  surplus[Code::kEntry] = calls;
  const auto set = [&](uint32_t arc, uint64_t count) {
    surplus[arcs_[arc].from] -= count;
    surplus[arcs_[arc].to] += count;
    flow[arc] = static_cast<int64_t>(count);
  };
  for (uint32_t arc = 0; arc < arcs_.size(); ++arc) {
    if (arcs_[arc].counter != 0) set(arc, counts[arcs_[arc].counter]);
  }
  for (const auto& [vertex, arc] : steps_)
    set(arc, arcs_[arc].from == vertex ? surplus[vertex] : -surplus[vertex]);
  return flow;
}

Flow FlowSolver::solve(uint64_t calls, std::span<const uint64_t> counts) const {
  Flow flow = balance(calls, counts);
  // A call that was open at a switch may have made half a round.
  for (int64_t& count : flow) count = std::max<int64_t>(count, 0);
  return flow;
}

// Whether there is a way to all that has run.
bool FlowSolver::is_connected(const Flow& flow) const {
  std::vector<bool> reached(vertices_);
  std::vector<uint32_t> left{Code::kOutside, Code::kEntry};
  reached[Code::kOutside] = reached[Code::kEntry] = true;
  auto unseen = std::ranges::count_if(flow, [](int64_t count) { return count != 0; });
  while (!left.empty()) {
    const uint32_t vertex = left.back();
    left.pop_back();
    for (const uint32_t arc : arcs_from_[vertex]) {
      if (flow[arc] == 0) continue;
      --unseen;
      if (!reached[arcs_[arc].to]) left.push_back(arcs_[arc].to);
      reached[arcs_[arc].to] = true;
    }
  }
  return unseen == 0;
}

// The balance has taken the open call on from where it stands to the root of the spanning tree.
Flow FlowSolver::solve_with_open_call(uint64_t calls, std::span<const uint64_t> counts,
                                      std::span<const uint32_t> places) const {
  std::vector<const Step*> step_at(vertices_);
  for (const Step& step : steps_) step_at[step.vertex] = &step;
  const Flow balanced = balance(calls, counts);
  Flow least;
  for (const uint32_t segment : places) {
    if (balanced[segment] < 0) continue;
    Flow flow = balanced;
    for (uint32_t vertex = arcs_[segment].to; step_at[vertex] != nullptr;) {
      const uint32_t arc = step_at[vertex]->arc;
      __builtin_add_overflow(flow[arc], arcs_[arc].from == vertex ? -1 : 1, &flow[arc]);
      vertex = arcs_[arc].from + arcs_[arc].to - vertex;
    }
    // After a fork or a setjmp a call does return more often than it was made.
    const auto lacks_its_call = [&](uint32_t next) {
      return flow[next] > flow[next - 1] && balanced[next] <= balanced[next - 1];
    };
    if (flow[segment] <= 0 || std::ranges::min(flow) < 0 ||
        std::ranges::any_of(continuations_, lacks_its_call) || !is_connected(flow))
      continue;
    if (least.empty()) least = flow;
    std::ranges::transform(least, flow, least.begin(), std::ranges::min);
  }
  return least.empty() ? solve(calls, counts) : least;
}

namespace {

constexpr uint32_t kNoSegment = UINT32_MAX;

// The nearest segment that must have run before each. Edges that lead back close loops, and add no
// way in.
std::vector<uint32_t> dominators_of(const Code& code) {
  std::vector<std::vector<uint32_t>> ways_in(code.segments.size());
  for (const Code::Edge& edge : code.edges) {
    if (edge.from < edge.to) ways_in[edge.to].push_back(edge.from);
  }
  std::vector<uint32_t> dominators(ways_in.size(), kNoSegment);
  for (uint32_t index = 1; index < ways_in.size(); ++index) {
    if ((code.segments[index].flags & Code::Segment::kContinuesBlock) != 0)
      ways_in[index].push_back(index - 1);
    uint32_t& common = dominators[index] = ways_in[index].empty() ? kNoSegment : ways_in[index][0];
    for (uint32_t other : ways_in[index]) {
      // kNoSegment is the least when 1 is added.
      while (other != common) {
        uint32_t& later = other + 1 > common + 1 ? other : common;
        later = dominators[later];
      }
    }
  }
  return dominators;
}

}  // namespace

LineCounter::LineCounter(const Code& code)
    : lines_(code.positions.size()), entries_(code.scopes.size()) {
  std::vector<uint32_t> blocks(code.segments.size());
  for (uint32_t index = 0; index < blocks.size(); ++index) {
    const Code::Segment& segment = code.segments[index];
    blocks[index] = index != 0 && (segment.flags & Code::Segment::kContinuesBlock) != 0
                        ? blocks[index - 1]
                        : index;
    std::map<uint32_t, size_t> pieces_by_scope;
    for (const Code::Piece& piece : segment.pieces) {
      for (uint32_t position = piece.position;;
           position = code.scopes[code.positions[position].scope].call) {
        std::vector<uint32_t>& segments = lines_[position].segments;
        if (segments.empty() || blocks[segments.back()] != blocks[index]) segments.push_back(index);
        if (code.positions[position].scope == 0) break;
        ++pieces_by_scope[code.positions[position].scope];
      }
    }
    for (const auto& [scope, pieces] : pieces_by_scope) {
      if (entries_[scope].empty() || pieces < segment.pieces.size())
        entries_[scope].push_back(index);
    }
  }
  code.is_optimised() ? find_copies(code) : add_links(code, blocks);
}

void LineCounter::find_copies(const Code& code) {
  const std::vector<uint32_t> dominators = dominators_of(code);
  std::vector<uint32_t> copy_of(code.segments.size());
  std::vector<const Line*> known_for(code.segments.size());
  for (Line& line : lines_) {
    for (const uint32_t segment : line.segments) {
      uint32_t above = dominators[segment];
      while (above != kNoSegment && known_for[above] != &line) above = dominators[above];
      copy_of[segment] = above != kNoSegment ? copy_of[above] : line.copies.size();
      known_for[segment] = &line;
      line.copies.push_back(copy_of[segment]);
    }
  }
}

void LineCounter::add_links(const Code& code, const std::vector<uint32_t>& blocks) {
  std::vector<std::vector<uint32_t>> edges_from(blocks.size());
  for (uint32_t edge = 0; edge < code.edges.size(); ++edge)
    edges_from[blocks[code.edges[edge].from]].push_back(edge);
  // A jump with no line, such as Clang puts after an `if` within a macro, does not leave a line.
  std::vector<uint32_t> leads_to = blocks;
  for (size_t block = blocks.size(); block-- > 0;) {
    if (!code.segments[block].pieces.empty() || edges_from[block].size() != 1) continue;
    const Code::Edge& jump = code.edges[edges_from[block][0]];
    if (jump.from == block) leads_to[block] = leads_to[jump.to];
  }
  const auto block_of = [&](uint32_t segment) { return blocks[segment]; };
  for (Line& line : lines_) {
    for (uint32_t from = 0; from < line.segments.size(); ++from) {
      for (const uint32_t edge : edges_from[blocks[line.segments[from]]]) {
        const uint32_t next = leads_to[code.edges[edge].to];
        const auto to = std::ranges::lower_bound(line.segments, next, {}, block_of);
        if (to == line.segments.end() || block_of(*to) != next) continue;
        line.links.push_back({from, static_cast<uint32_t>(to - line.segments.begin()),
                              static_cast<uint32_t>(blocks.size() + edge)});
      }
    }
  }
}

// Takes one cycle after another out of the flow that is `left` on the line's links.
int64_t LineCounter::count_rounds(const Line& line, std::vector<int64_t>& left) {
  int64_t rounds = 0;
  std::vector<uint32_t> next_link(line.segments.size(), line.links.size());
  for (auto link = static_cast<uint32_t>(line.links.size()); link-- > 0;)
    next_link[line.links[link].from] = link;
  std::vector<bool> is_dead_end(line.segments.size());
  std::vector<uint32_t> way;
  for (uint32_t start = 0; start < line.segments.size();) {
    const uint32_t here = way.empty() ? start : line.links[way.back()].to;
    uint32_t& link = next_link[here];
    if (link == line.links.size() || line.links[link].from != here) {
      is_dead_end[here] = true;
      way.empty() ? void(++start) : way.pop_back();
    } else if (left[link] == 0 || is_dead_end[line.links[link].to]) {
      ++link;
    } else {
      way.push_back(link);
      const auto cycle = std::ranges::find(way, line.links[link].to,
                                           [&](uint32_t one) { return line.links[one].from; });
      if (cycle == way.end()) continue;
      const int64_t least = left[*std::ranges::min_element(
          cycle, way.end(), {}, [&](uint32_t one) { return left[one]; })];
      for (auto one = cycle; one != way.end(); ++one) left[*one] -= least;
      rounds += least;
      way.erase(cycle, way.end());
    }
  }
  return rounds;
}

int64_t LineCounter::count_position(uint32_t position, const Flow& flow) const {
  const Line& line = lines_[position];
  int64_t count = 0;
  for (const uint32_t segment : line.segments) count += flow[segment];
  if (count != 0 && line.copies.size() > 1) {
    std::vector<int64_t> most(line.copies.size());
    for (size_t index = 0; index < most.size(); ++index)
      most[line.copies[index]] = std::max(most[line.copies[index]], flow[line.segments[index]]);
    return std::accumulate(most.begin(), most.end(), int64_t{0});
  }
  if (count == 0 || line.links.empty()) return count;
  std::vector<int64_t> within;
  within.reserve(line.links.size());
  for (const Link& link : line.links) {
    within.push_back(
        std::min({flow[link.arc], flow[line.segments[link.from]], flow[line.segments[link.to]]}));
    count -= within.back();
  }
  return std::max<int64_t>(count + count_rounds(line, within), 1);
}

int64_t LineCounter::count_scope(uint32_t scope, const Flow& flow) const {
  int64_t count = 0;
  for (const uint32_t segment : entries_[scope]) count = std::max(count, flow[segment]);
  return count;
}

}  // namespace callcap::analysis
