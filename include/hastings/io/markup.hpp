// Builds HTML, in which a user's text stays text.
#pragma once

#include <cmath>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

#include "hastings/diagnostics/text.hpp"
#include "hastings/math/message.hpp"

namespace hastings::detail {

/// Escaped for an element or a quoted attribute. Text beyond `most` bytes is cut in the middle,
/// which keeps an index at its end.
inline std::string html_text(std::string_view text, std::size_t most = 60) {
  if (text.size() > most) {
    std::size_t head = most * 3 / 4;
    std::size_t tail = text.size() - most / 5;
    while (head > 0 && is_utf8_continuation(text[head])) --head;
    while (tail < text.size() && is_utf8_continuation(text[tail])) ++tail;
    return html_text(text.substr(0, head), most) + "&hellip;" + html_text(text.substr(tail), most);
  }
  std::string html;
  for (const char c : printable_text(std::string(text))) {
    switch (c) {
      case '<':
        html += "&lt;";
        break;
      case '>':
        html += "&gt;";
        break;
      case '&':
        html += "&amp;";
        break;
      case '"':
        html += "&#34;";
        break;
      case '\'':
        html += "&#39;";
        break;
      default:
        html += c;
    }
  }
  return html;
}

/// A count, as 1,000,000.
inline std::string grouped_text(Index count) {
  std::string text = message(count);
  for (std::size_t end = text.size(); end > 3;) text.insert(end -= 3, 1, ',');
  return text;
}

/// What fills a gap in a pattern: HTML, or a number, which is rounded to a whole one.
struct Filling {
  Filling(const char* text) : html(text) {}
  Filling(const std::string& text) : html(text) {}  // NOLINT(modernize-pass-by-value)
  Filling(double number) : html(message(std::lround(number))) {}
  Filling(Index number) : html(message(number)) {}
  Filling(int number) : Filling(Index{number}) {}

  std::string html;
};

/// The pattern with each "{}" replaced by the next filling.
inline std::string markup(std::string_view pattern, std::initializer_list<Filling> fillings) {
  std::string html;
  for (const Filling& filling : fillings) {
    const std::size_t gap = pattern.find("{}");
    html.append(pattern.substr(0, gap)).append(filling.html);
    pattern.remove_prefix(gap + 2);
  }
  return html.append(pattern);
}

}  // namespace hastings::detail
