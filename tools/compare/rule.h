// A --fail-on rule: METRIC >|< LIMIT [min AMOUNT] [in P]
#pragma once

#include <optional>
#include <string>

#include "common/support/units.h"

namespace callcap::compare {

struct Rule {
  std::string text;
  std::string metric;
  bool is_ceiling = true;
  Quantity limit;
  std::optional<Quantity> minimum;
  std::string scope;  // A pattern, or several joined by ";". Empty for the whole recording.

  // Throws Failure, which points at the fault.
  static Rule parse(const std::string& text);

  // Throws Failure if an amount of the rule is in another unit.
  void check_units(Unit unit) const;

  [[nodiscard]] bool fires(double before, double after, Unit unit) const;
};

}  // namespace callcap::compare
