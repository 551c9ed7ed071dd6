// Builds the text of errors and warnings.
#pragma once

#include <array>
#include <charconv>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace hastings::detail {

inline void append(std::string& text, std::string_view part) { text += part; }

/// Numbers get their shortest exact form, in any locale.
template <class T>
requires std::is_arithmetic_v<T>
void append(std::string& text, T number) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + 32, number).ptr);
}

// Not `cold`: GCC would optimise every function that always calls it for size, a user's included.
template <class... Parts>
[[gnu::noinline]] std::string message(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

template <class Error = std::invalid_argument, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw Error(message("hastings: ", parts...));
}

}  // namespace hastings::detail
