#include "common/support/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "common/support/strings.h"

namespace callcap {
namespace {

std::string three_digits(double value, double step, const std::array<const char*, 4>& units) {
  size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= step;
  const int decimals = (value < 99.95 ? 1 : 0) + (value < 9.995 ? 1 : 0);
  return fmt::format("{:.{}f} {}", value, decimals, units[unit]);
}

bool apply_unit(const std::string& word, Quantity& quantity) {
  constexpr std::pair<const char*, double> kTimes[] = {{"ns", 1},   {"us", 1e3}, {"µs", 1e3},
                                                       {"ms", 1e6}, {"s", 1e9},  {"sec", 1e9}};
  for (const auto& [name, ns] : kTimes) {
    if (word != name) continue;
    quantity.unit = Unit::kTime;
    quantity.value *= ns;
    return true;
  }
  const size_t prefix = word.empty() ? std::string::npos : std::string_view("kmgt").find(word[0]);
  const std::string rest = word.substr(prefix != std::string::npos ? 1 : 0);
  if (!rest.empty() && rest != "b" && rest != "ib" && rest != "bytes") return false;
  if (!rest.empty()) quantity.unit = Unit::kBytes;
  quantity.prefix_power = static_cast<int>(prefix + 1);
  return true;
}

}  // namespace

double Quantity::in(Unit wanted) const {
  return value * std::pow(wanted == Unit::kBytes ? 1024 : 1000, prefix_power);
}

std::optional<Quantity> take_quantity(std::string_view& text) {
  Quantity quantity;
  std::string_view rest = trimmed(text);
  const bool negative = rest.starts_with('-');
  quantity.has_sign = negative || rest.starts_with('+');
  rest = trimmed(rest.substr(quantity.has_sign ? 1 : 0));

  std::string digits(rest.substr(0, rest.find_first_not_of("0123456789.,_")));
  rest = trimmed(rest.substr(digits.size()));
  // A comma may group thousands, but "1,5" is more likely a decimal comma than fifteen.
  for (size_t at = 0; (at = digits.find_first_of(",_", at)) != std::string::npos;) {
    if (std::min(digits.find_first_of(",_.", at + 1), digits.size()) != at + 4) return std::nullopt;
    digits.erase(at, 1);
  }
  const char* end = digits.data() + digits.size();
  if (const auto read = std::from_chars(digits.data(), end, quantity.value);
      read.ec != std::errc() || read.ptr != end) {
    return std::nullopt;
  }
  if (negative) quantity.value = -quantity.value;

  quantity.is_percent = rest.starts_with('%');
  const std::string word = lowercase(rest.substr(0, rest.find_first_of(" \t")));
  if (quantity.is_percent) {
    rest.remove_prefix(1);
  } else if (apply_unit(word, quantity)) {
    rest.remove_prefix(word.size());
  }
  text = trimmed(rest);
  return quantity;
}

std::string format_amount(double amount, Unit unit) {
  if (amount < 0) return "-" + format_amount(-amount, unit);
  if (unit == Unit::kTime) return format_time(amount);
  if (unit == Unit::kBytes) return format_bytes(amount);
  const bool is_whole = amount >= 100 || amount == std::floor(amount);
  return is_whole ? format_count(static_cast<uint64_t>(std::round(std::min(amount, 1.8e19))))
                  : fmt::format("{:.3g}", amount);
}

std::string format_time(double ns) {
  return ns == 0 ? "0" : three_digits(ns, 1000, {"ns", "us", "ms", "s"});
}

std::string format_bytes(double bytes) {
  if (bytes == 0) return "0";
  return bytes < 999.5 ? fmt::format("{:.3g} B", bytes)
                       : three_digits(bytes, 1024, {"B", "KiB", "MiB", "GiB"});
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
