#include "tools/analysis/shares.h"

#include <algorithm>

namespace callcap::analysis {
namespace {

// With so many samples, or so many missing, they count as much as the expectation. Trust then rises
// steeply, since a path that is seldom called may still have had one very long call.
constexpr double kSamplesForHalfTrust = 3;

double blend(double seen_ns, double expected_ns, double expected_in_sight_ns, double interval_ns) {
  const double evidence =
      std::max(seen_ns, expected_in_sight_ns) / (kSamplesForHalfTrust * interval_ns);
  const double trust = evidence * evidence / (evidence * evidence + 1);
  return trust * seen_ns + (1 - trust) * expected_ns;
}

struct FunctionSums {
  double seen_ns = 0;
  double expected_ns = 0;
  double expected_in_sight_ns = 0;
  bool is_known = true;
  double estimate_ns = 0;
  double weights = 0;
};

}  // namespace

std::vector<double> weigh_members(std::span<const Member> members, double interval_ns) {
  std::vector<FunctionSums> functions;
  const auto sums_of = [&](const Member& member) -> FunctionSums& {
    // A node without a function has the largest index, and so comes first here.
    const FunctionIndex slot = member.function + 1;
    if (slot >= functions.size()) functions.resize(size_t{slot} + 1);
    return functions[slot];
  };
  for (const Member& member : members) {
    FunctionSums& sum = sums_of(member);
    sum.seen_ns += member.seen_ns;
    sum.expected_ns += member.expected_ns;
    sum.expected_in_sight_ns += member.expected_ns * member.coverage;
    sum.is_known &= member.is_known;
  }
  for (FunctionSums& sum : functions) {
    sum.estimate_ns =
        sum.is_known ? blend(sum.seen_ns, sum.expected_ns, sum.expected_in_sight_ns, interval_ns)
        : sum.seen_ns > 0 ? sum.seen_ns
                          : std::min(sum.expected_ns, interval_ns / 2);
  }
  std::vector<double> weights(members.size());
  for (size_t index = 0; index < members.size(); ++index) {
    const Member& member = members[index];
    FunctionSums& sum = sums_of(member);
    const double expected_ns = sum.expected_ns > 0
                                   ? sum.estimate_ns * member.expected_ns / sum.expected_ns
                                   : member.seen_ns;
    sum.weights += weights[index] =
        blend(member.seen_ns, expected_ns, expected_ns * member.coverage, interval_ns);
  }
  // A function's paths share what it has as a whole.
  for (size_t index = 0; index < members.size(); ++index) {
    const FunctionSums& sum = sums_of(members[index]);
    if (weights[index] > 0) weights[index] *= sum.estimate_ns / sum.weights;
  }
  return weights;
}

}  // namespace callcap::analysis
