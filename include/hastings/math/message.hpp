// Builds the text of errors and warnings.
#pragma once

#include <charconv>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace hastings::detail {

[[gnu::noinline]] inline void append(std::string& text, std::string_view part) { text += part; }

/// Numbers get their shortest exact form, in any locale.
template <class T>
requires std::is_arithmetic_v<T>
void append(std::string& text, T number) {
  char digits[32];
  const char* end = std::to_chars(digits, digits + sizeof digits, number).ptr;
  append(text, std::string_view(digits, static_cast<std::size_t>(end - digits)));
}

/// A reference to text or a number. Messages are joined from these by one function, since joining
/// strings where they are needed takes far longer to compile.
class MessagePart {
 public:
  template <class T>
  MessagePart(const T& value) : value_(&value), append_(append_as<T>) {}
  MessagePart(const char* text) : value_(text), append_(append_characters) {}

  void append_to(std::string& text) const { append_(text, value_); }

 private:
  template <class T>
  static void append_as(std::string& text, const void* value) {
    append(text, *static_cast<const T*>(value));
  }
  static void append_characters(std::string& text, const void* value) {
    append(text, static_cast<const char*>(value));
  }

  const void* value_;
  void (*append_)(std::string&, const void*);
};

// Not `cold`: GCC would optimise every function that always calls it for size, a user's included.
[[gnu::noinline]] inline std::string joined(std::initializer_list<MessagePart> parts) {
  std::string text;
  for (const MessagePart& part : parts) part.append_to(text);
  return text;
}

template <class... Parts>
std::string message(const Parts&... parts) {
  return joined({parts...});
}

template <class Error>
[[noreturn, gnu::cold, gnu::noinline]] void raise(std::initializer_list<MessagePart> parts) {
  throw Error(joined(parts));
}

template <class Error = std::invalid_argument, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  raise<Error>({"hastings: ", parts...});
}

/// Adds a message to a list of them.
[[gnu::noinline]] inline void add_text(std::vector<std::string>& texts,
                                       std::initializer_list<MessagePart> parts) {
  texts.push_back(joined(parts));
}

}  // namespace hastings::detail
