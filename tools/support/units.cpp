#include "support/units.h"

#include <fmt/format.h>

#include <array>

namespace callcap {

std::string format_time(double ns) {
  if (ns == 0) return "0";
  constexpr std::array kUnits = {"ns", "us", "ms", "s"};
  size_t unit = 0;
  for (; ns >= 999.5 && unit + 1 < kUnits.size(); ++unit) ns /= 1000;
  const int decimals = (ns < 99.95 ? 1 : 0) + (ns < 9.995 ? 1 : 0);
  return fmt::format("{:.{}f} {}", ns, decimals, kUnits[unit]);
}

std::string format_count(uint64_t count) { return fmt::to_string(fmt::group_digits(count)); }

std::string counted(uint64_t count, std::string_view noun) {
  const char* plural = noun.ends_with('s') ? "es" : "s";
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : plural);
}

std::string format_percent(double part, double whole) {
  return whole > 0 ? fmt::format("{:.1f}", 100 * part / whole) : "-";
}

}  // namespace callcap
