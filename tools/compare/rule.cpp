#include "tools/compare/rule.h"

#include <cmath>
#include <limits>

#include "common/support/failure.h"
#include "common/support/strings.h"

namespace callcap::compare {
namespace {

[[noreturn]] void fail_at(const std::string& text, std::string_view rest, const char* expected) {
  const std::string place =
      rest.empty() ? "at the end"
                   : fmt::format("at '{}' (column {})", rest, rest.data() - text.data() + 1);
  throw Failure(
      "--fail-on '{}': expected {} {}; a rule is METRIC >|< LIMIT [min AMOUNT] [in PATTERN]", text,
      expected, place);
}

bool take_word(std::string_view& rest, std::string_view word) {
  if (!lowercase(rest).starts_with(word) ||
      (rest.size() > word.size() && std::isalpha(rest[word.size()]) != 0))
    return false;
  rest = trimmed(rest.substr(word.size()));
  return true;
}

// A measure's name may hold angle brackets, so the sign is the first that a number follows.
size_t find_comparison(std::string_view text) {
  const size_t first = text.find_first_of("<>");
  for (size_t at = first; at != std::string_view::npos && lowercase(text).starts_with("measure");
       at = text.find_first_of("<>", at + 1)) {
    if (std::string_view rest = text.substr(at + 1); take_quantity(rest)) return at;
  }
  return first;
}

}  // namespace

Rule Rule::parse(const std::string& text) {
  Rule rule;
  rule.text = trimmed(text);
  std::string_view rest = trimmed(text);
  const size_t sign = find_comparison(rest);
  if (sign == std::string_view::npos)
    fail_at(text, trimmed(rest.substr(std::min(rest.find_first_of(" ="), rest.size()))), "> or <");
  rule.metric = trimmed(rest.substr(0, sign));
  if (rule.metric.empty()) fail_at(text, rest, "a metric, such as calls,");
  rule.is_ceiling = rest[sign] == '>';
  rest = trimmed(rest.substr(sign + 1));

  const std::string_view at_limit = rest;
  const std::optional<Quantity> limit = take_quantity(rest);
  if (!limit) fail_at(text, rest, "a limit, such as +5% or 10ms,");
  if (limit->is_percent && !limit->has_sign)
    fail_at(text, at_limit, "+ or -, since a percentage is a change,");
  rule.limit = *limit;

  if (take_word(rest, "min")) {
    const std::string_view at_minimum = rest;
    rule.minimum = take_quantity(rest);
    if (!rule.minimum || rule.minimum->value < 0)
      fail_at(text, at_minimum, "an amount, such as 1000 or 2ms,");
  }
  if (take_word(rest, "in")) {
    if (rest.empty()) fail_at(text, rest, "a pattern");
    rule.scope = rest;
  } else if (!rest.empty()) {
    fail_at(text, rest, "a unit, min or in");
  }
  return rule;
}

void Rule::check_units(Unit unit) const {
  for (const Quantity& amount : {limit, minimum.value_or(Quantity())}) {
    const bool needs_unit = unit == Unit::kTime && amount.value != 0 && !amount.is_percent;
    if (amount.unit ? amount.unit == unit : !needs_unit) continue;
    constexpr const char* kKinds[] = {"a count, such as 1000", "a time, such as 2ms",
                                      "a size, such as 64KiB"};
    throw Failure("{} needs {}", metric, kKinds[static_cast<size_t>(unit)]);
  }
}

bool Rule::fires(double before, double after, Unit unit) const {
  const double change = after - before;
  // Growth from zero is infinite, and so exceeds every percentage.
  const double percent = change == 0 ? 0 : 100 * change / std::abs(before);
  if (minimum && std::abs(minimum->is_percent ? percent : change) < minimum->in(unit)) return false;
  double judged = after;
  if (limit.has_sign) judged = limit.is_percent ? percent : change;
  return is_ceiling ? judged > limit.in(unit) : judged < limit.in(unit);
}

}  // namespace callcap::compare
