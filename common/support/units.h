// Numbers as people read them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace callcap {

enum class Unit : uint8_t { kCount, kTime, kBytes };

inline const char* unit_name(Unit unit) {
  constexpr const char* kNames[] = {"count", "nanoseconds", "bytes"};
  return kNames[static_cast<size_t>(unit)];
}

// In the unit's way, with a minus sign if it is negative.
std::string format_amount(double amount, Unit unit);

// A number as a user types it: "2ms", "1.5 GiB", "10,000", "5%".
struct Quantity {
  double value = 0;  // Times are in nanoseconds.
  std::optional<Unit> unit;
  bool is_percent = false;
  bool has_sign = false;

  // "1M" is a million, unless it is a number of bytes.
  [[nodiscard]] double in(Unit wanted) const;
  int prefix_power = 0;
};

// Reads a quantity from the start of `text` and removes it. Case and spaces do not matter.
std::optional<Quantity> take_quantity(std::string_view& text);

// Three digits and a unit: "1.30 s", "412 us".
std::string format_time(double ns);

// "9,412,007"
std::string format_count(uint64_t count);

// Three digits and a unit: "1.50 MiB".
std::string format_bytes(double bytes);

// "1 thread", "4 threads"
std::string counted(uint64_t count, std::string_view noun);

// "69.7"
std::string format_percent(double part, double whole);

}  // namespace callcap
