// Text for tables and warnings: numbers with the digits that they deserve, in any locale.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "hastings/math/eigen.hpp"
#include "hastings/math/message.hpp"

namespace hastings::detail {

[[gnu::noinline]] inline std::string number_text(double value, std::chars_format format,
                                                 int decimals) {
  if (std::isnan(value)) return message("-");
  char text[400];
  *std::to_chars(text, text + sizeof text - 1, value, format, decimals).ptr = '\0';
  return message(text);
}

inline std::string fixed_text(double value, int decimals) {
  return number_text(value, std::chars_format::fixed, decimals);
}

/// Rounded down, so that an ESS just short of its target never seems to meet it.
inline std::string ess_text(double ess) { return fixed_text(std::floor(ess), 0); }

/// Three decimals, but an R-hat just below 1.01 is never rounded up to it.
inline std::string rhat_text(double rhat) {
  if (rhat >= 1000) return number_text(rhat, std::chars_format::scientific, 0);
  return fixed_text(rhat > 1.009 && rhat < 1.01 ? 1.009 : rhat, 3);
}

/// The power of ten of the leading digit of a finite, non-zero value.
inline int leading_place(double value) {
  return static_cast<int>(std::floor(std::log10(std::abs(value))));
}

/// `value` rounded to a multiple of 10^place, in scientific notation where that is clearer.
inline std::string rounded_text(double value, int place) {
  if (!std::isfinite(value)) return fixed_text(value, 0);
  const double unit = std::pow(10.0, (std::max)(place, -323));
  if (std::abs(value) <= unit / 2) return fixed_text(0, place < 0 && place >= -6 ? -place : 0);
  if (std::abs(value) < unit) value = std::copysign(unit, value);
  const int leading = (std::max)(leading_place(value), place);
  place = (std::max)(place, leading - 16);  // A double holds no more.
  if (place <= 0 && (leading >= -3 || place >= -6)) return fixed_text(value, -place);
  if (place > 0 && leading < 6) return fixed_text(std::round(value / unit) * unit, 0);
  return number_text(value, std::chars_format::scientific, leading - place);
}

inline std::string significant_text(double value, int digits) {
  if (value == 0 || !std::isfinite(value)) return fixed_text(value, 0);
  return rounded_text(value, leading_place(value) - digits + 1);
}

/// An estimate down to the leading digit of its standard error, or `otherwise` if it has none.
inline std::string estimate_text(double value, double error, double otherwise) {
  for (const double precision : {error, otherwise}) {
    if (precision > 0 && precision < infinity) return rounded_text(value, leading_place(precision));
  }
  return number_text(value, std::chars_format::general, 15);
}

/// "a", "a and b", "a, b and c", or the first `shown` "and 7 more".
inline std::string list_text(const std::vector<std::string>& items, std::size_t shown) {
  shown = (std::min)(shown, items.size());
  std::string text;
  for (std::size_t i = 0; i < shown; ++i) {
    if (i > 0) append(text, i + 1 == items.size() ? " and " : ", ");
    append(text, items[i]);
  }
  return shown < items.size() ? message(text, " and ", items.size() - shown, " more") : text;
}

/// "chain 3" or "chains 1 and 4", from indices that count from 0.
inline std::string chains_text(const std::vector<Index>& chains) {
  std::vector<std::string> numbers;
  for (const Index chain : chains) add_text(numbers, {chain + 1});
  return message(chains.size() == 1 ? "chain " : "chains ", list_text(numbers, 8));
}

inline constexpr std::size_t max_line_width = 99;

/// With spaces for control characters, which would break a table or command a terminal.
inline std::string printable_text(std::string text) {
  for (char& c : text) c = static_cast<unsigned char>(c) < 0x20 || c == 0x7F ? ' ' : c;
  return text;
}

inline bool is_utf8_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80;
}

/// A terminal's columns: none for a combining accent, such as a hat, and two for East Asian script.
inline std::size_t character_width(char32_t c) {
  const auto in = [c](char32_t first, char32_t last) { return c >= first && c <= last; };
  if (in(0x300, 0x36F) || in(0x20D0, 0x20FF)) return 0;
  return in(0x2E80, 0xA4CF) || in(0xAC00, 0xD7A3) || in(0xFF01, 0xFF60) ? 2 : 1;
}

/// The columns that UTF-8 text takes.
[[gnu::noinline]] inline std::size_t text_width(const std::string& text) {
  std::size_t width = 0;
  for (std::size_t i = 0; i < text.size();) {
    char32_t c = static_cast<unsigned char>(text[i++]);
    if (c >= 0xC0) c &= c >= 0xE0 ? 0x0F : 0x1F;
    while (i < text.size() && is_utf8_continuation(text[i])) c = c << 6 | (text[i++] & 0x3F);
    width += character_width(c);
  }
  return width;
}

/// One sentence, broken at spaces into lines that fit.
inline std::string wrapped_text(std::string text) {
  text = printable_text(std::move(text));
  for (std::size_t start = 0; text.size() - start > max_line_width;) {
    const std::size_t space = text.rfind(' ', start + max_line_width);
    if (space == std::string::npos || space < start) break;
    text[space] = '\n';
    start = space + 1;
  }
  return message(text, "\n");
}

[[gnu::noinline]] inline void add_wrapped(std::string& text,
                                          std::initializer_list<MessagePart> sentence) {
  append(text, wrapped_text(joined(sentence)));
}

[[gnu::noinline]] inline void add_spaces(std::string& text, std::size_t count) {
  text.append(count, ' ');
}

/// Aligns cells, given row by row, with each row's label first. Columns that don't fit continue in
/// a second table below, and a very long label gets a line to itself.
inline std::string table_text(const std::vector<std::string>& cells, std::size_t columns) {
  constexpr std::size_t longest_label = 40;
  std::vector<std::size_t> widths(columns);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::size_t width = text_width(cells[i]);
    if (width <= longest_label) widths[i % columns] = (std::max)(widths[i % columns], width);
  }
  std::string text;
  for (std::size_t first = 1, last = 1; first < columns; first = last) {
    std::size_t used = widths[0];
    while (last < columns && used + 2 + widths[last] <= max_line_width) used += 2 + widths[last++];
    if (first > 1) append(text, "\n");
    for (std::size_t row = 0; row < cells.size(); row += columns) {
      const std::size_t label = text_width(cells[row]);
      append(text, cells[row]);
      if (label > widths[0]) append(text, "\n");
      add_spaces(text, label > widths[0] ? widths[0] : widths[0] - label);
      for (std::size_t column = first; column < last; ++column) {
        add_spaces(text, 2 + widths[column] - cells[row + column].size());
        append(text, cells[row + column]);
      }
      append(text, "\n");
    }
  }
  return text;
}

}  // namespace hastings::detail
