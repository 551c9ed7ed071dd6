// Users' names as CSV columns: distinct, and text to every reader.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "hastings/model/parameters.hpp"

namespace hastings::detail {

/// Hands out each name once: "x", then "x_2", "x_3" and so on.
template <class Name>
class DistinctNames {
 public:
  DistinctNames(std::initializer_list<const char*> reserved) {
    for (const char* name : reserved) claim(name);
  }

  Name claim(const Name& name) {
    Index& uses = uses_[name];
    return ++uses == 1 ? name : claim(message(name, "_", uses));
  }

 private:
  std::unordered_map<Name, Index> uses_;
};

/// A field as RFC 4180 has it. Readers drop spaces and comments outside quotes, so those get them.
inline std::string csv_field(const std::string& text) {
  if (text.find_first_of(",;\"#' \t\r\n") == std::string::npos) return text;
  std::string field = "\"";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

/// The columns of a tidy file, each after a comma.
template <class Name>
std::string tidy_columns(const std::vector<Name>& names) {
  DistinctNames<Name> distinct{".chain", ".iteration", ".draw", ".log_weight", "lp__"};
  std::string text;
  for (const std::string& name : names) {
    // A spreadsheet would run such a name as a formula, even in quotes.
    const std::size_t first = name.find_first_not_of(" \t\r\n");
    const bool is_formula = first != std::string::npos && first == name.find_first_of("=+-@");
    text += ',';
    text += csv_field(distinct.claim(is_formula ? '\'' + name : name));
  }
  return text;
}

/// Letters, digits, underscores, and anything beyond ASCII.
inline bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

/// Stan's readers know no quoting, take a dot for an index, and "__" at the end for the sampler's.
inline std::string stan_identifier(std::string name) {
  for (char& c : name) c = is_word_character(c) ? c : '_';
  while (name.ends_with("__")) name.pop_back();
  return name;
}

/// As in a URL, so that no name in a comment passes for a setting, a new line or a formula.
inline std::string percent_encoded(const std::string& name) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string text;
  for (const char c : name) {
    if (is_word_character(c) || c == '.') {
      text += c;
    } else {
      text += {'%', digits[c / 16], digits[c % 16]};
    }
  }
  return text;
}

/// Calls `visit(name, size)` for each scalar (size 0) and each run "name[1]", "name[2]", ...
template <class Visit>
void for_each_variable(const std::vector<std::string>& names, const Visit& visit) {
  for (std::size_t i = 0; i < names.size();) {
    const bool is_vector = names[i].size() > 3 && names[i].ends_with("[1]");
    const std::string name = names[i].substr(0, names[i].size() - (is_vector ? 3 : 0));
    Index size = 0;
    for (; is_vector && i < names.size() && names[i] == element_name(name, size); ++i) ++size;
    if (!is_vector) ++i;
    visit(name, size);
  }
}

/// The end of a Stan CSV file's head: a comment for each name that had to change, and the columns.
template <class Name>
std::string stan_columns(const std::vector<Name>& names) {
  DistinctNames<Name> distinct{"chain", "draw"};  // ArviZ's dimensions
  // Names that need no change are served first, so that a changed name never displaces one.
  std::vector<std::string> columns;
  for_each_variable(names, [&](const std::string& name, Index /*size*/) {
    columns.push_back(stan_identifier(name) == name ? distinct.claim(name) : std::string());
  });
  std::string comments;
  std::string line = "lp__";
  auto column = columns.begin();
  for_each_variable(names, [&](const std::string& name, Index size) {
    if (column->empty()) *column = distinct.claim(stan_identifier(name));
    if (*column != name) comments += message("# (", *column, " is ", percent_encoded(name), ")\n");
    if (size == 0) line += message(",", *column);
    for (Index i = 1; i <= size; ++i) line += message(",", *column, ".", i);
    ++column;
  });
  return comments + line + '\n';
}

}  // namespace hastings::detail
