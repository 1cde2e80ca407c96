#include "tools/compare/lambdas.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace callcap::compare {
namespace {

constexpr size_t kMostAligned = 1000;

struct Lambda {
  std::vector<unsigned long> numbers;
  FunctionIndex function = 0;
  double calls = 0;
  double weight = 0;  // With its callees: work if both sides have it, and else calls.
};

using Siblings = std::map<std::pair<std::string, std::string>, std::array<std::vector<Lambda>, 2>>;

std::string without_numbers(const std::string& name, std::vector<unsigned long>& numbers) {
  std::string text;
  for (size_t at = 0; at < name.size();) {
    text += name[at++];
    if (!text.ends_with("$_") && !text.ends_with("'lambda")) continue;
    const size_t end = std::min(name.find_first_not_of("0123456789", at), name.size());
    numbers.push_back(end > at ? std::strtoul(&name[at], nullptr, 10) + 1 : 0);
    at = end;
  }
  return text;
}

void add_lambdas(const Profile& profile, const std::vector<std::string>& names, size_t side,
                 bool by_work, Siblings& siblings) {
  const Metric metric(by_work ? Metric::kWork : Metric::kCalls);
  std::vector<double> calls(names.size());
  std::vector<double> weights(names.size());
  for (const Profile::Group& group : profile.groups) {
    if (group.run != 0) continue;
    const std::vector<Cost> subtrees = sum_subtrees(group.tree);
    for (PathIndex path = 1; path < group.tree.size(); ++path) {
      calls[group.tree[path].function] += static_cast<double>(group.tree[path].values.calls);
      weights[group.tree[path].function] += static_cast<double>(metric.of(subtrees[path]));
    }
  }
  for (FunctionIndex function = 0; function < names.size(); ++function) {
    Lambda lambda{{}, function, calls[function], weights[function]};
    const std::string name = without_numbers(names[function], lambda.numbers);
    const Function& about = profile.functions[function];
    // Another file may have a function of that name too.
    const std::string file = about.defined_once ? about.file.substr(about.file.rfind('/') + 1) : "";
    if (!lambda.numbers.empty()) siblings[{name, file}][side].push_back(std::move(lambda));
  }
}

// Pairs as many as it can without changing their order, so that their calls and weights differ
// least.
std::vector<std::pair<size_t, size_t>> align(const std::vector<Lambda>& olds,
                                             const std::vector<Lambda>& news) {
  constexpr double kForAnyPair = 100;
  constexpr double kForSameNumber = 0.01;
  std::vector<std::vector<double>> best(olds.size() + 1, std::vector<double>(news.size() + 1));
  for (size_t from = olds.size(); from-- > 0;) {
    for (size_t to = news.size(); to-- > 0;) {
      const double gain = kForAnyPair -
                          std::abs(std::log1p(olds[from].calls) - std::log1p(news[to].calls)) -
                          std::abs(std::log1p(olds[from].weight) - std::log1p(news[to].weight)) +
                          (olds[from].numbers == news[to].numbers ? kForSameNumber : 0);
      best[from][to] =
          std::max({best[from + 1][to + 1] + gain, best[from + 1][to], best[from][to + 1]});
    }
  }
  std::vector<std::pair<size_t, size_t>> pairs;
  for (size_t from = 0, to = 0; from < olds.size() && to < news.size();) {
    if (best[from][to] == best[from][to + 1]) {
      ++to;
    } else if (best[from][to] == best[from + 1][to]) {
      ++from;
    } else {
      pairs.emplace_back(from++, to++);
    }
  }
  return pairs;
}

}  // namespace

std::vector<bool> renumber_old_lambdas(const Profile& old_profile, const Profile& new_profile,
                                       std::vector<std::string>& old_names,
                                       const std::vector<std::string>& new_names) {
  Siblings siblings;
  const bool by_work = old_profile.has(Metric::kWork) && new_profile.has(Metric::kWork);
  add_lambdas(old_profile, old_names, 0, by_work, siblings);
  add_lambdas(new_profile, new_names, 1, by_work, siblings);
  std::vector<bool> is_gone(old_names.size());
  for (auto& [name, sides] : siblings) {
    auto& [olds, news] = sides;
    if (news.empty() || std::max(olds.size(), news.size()) > kMostAligned) continue;
    for (auto& side : sides) std::ranges::stable_sort(side, {}, &Lambda::numbers);
    for (const Lambda& lambda : olds) {
      is_gone[lambda.function] = true;
      old_names[lambda.function] += ".old";
    }
    for (const auto& [from, to] : align(olds, news)) {
      is_gone[olds[from].function] = false;
      old_names[olds[from].function] = new_names[news[to].function];
    }
  }
  return is_gone;
}

}  // namespace callcap::compare
