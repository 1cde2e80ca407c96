#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace callcap {

inline constexpr int kExitBadInput = 2;

// Bad usage or an unreadable recording. The message names the cause and the next step.
class Failure : public std::runtime_error {
 public:
  template <class... Arguments>
  explicit Failure(fmt::format_string<Arguments...> message, Arguments&&... arguments)
      : std::runtime_error(fmt::format(message, std::forward<Arguments>(arguments)...)) {}
};

}  // namespace callcap
