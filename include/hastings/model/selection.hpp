// Picks parameters by name, and finds their free coordinates.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "hastings/math/message.hpp"
#include "hastings/model/parameters.hpp"

namespace hastings {

/// One name or a list of them. Each is a parameter, as "z", or an element of one, as "z[3]".
struct Names {
  Names(const char* name) : list{name} {}
  Names(std::string name) : list{std::move(name)} {}
  Names(std::initializer_list<std::string> names) : list(names) {}
  Names(std::vector<std::string> names) : list(std::move(names)) {}

  std::vector<std::string> list;
};

namespace detail {

using Columns = std::vector<Index>;

/// Some parameters, in the order that they were named, and their free coordinates among all.
struct Selection {
  Parameters parameters;
  Columns columns;
};

/// Whether each element has a free coordinate of its own.
inline bool is_separable(const Constraint& constraint) {
  return constraint.kind == Constraint::Kind::bounds || constraint.is_discrete();
}

inline bool are_unconstrained(const Parameters& parameters) {
  bool all = true;
  for (const Parameter& one : parameters) all = all && is_unconstrained(one.constraint());
  return all;
}

inline void select_one(const Parameters& all, const std::string& name, Selection& result) {
  Index first = 0;
  for (const Parameter& parameter : all) {
    const Index count = free_size(parameter.constraint(), parameter.size());
    if (parameter.name() == name) {
      result.parameters.add(parameter);
      for (Index i = 0; i < count; ++i) result.columns.push_back(first + i);
      return;
    }
    for (Index i = 0; name.starts_with(parameter.name()) && i < parameter.size(); ++i) {
      if (parameter.name_of(i) != name) continue;
      if (!is_separable(parameter.constraint())) {
        fail(name, " can't move alone, since a constraint ties it to the rest of ",
             parameter.name());
      }
      result.parameters.add({name, parameter.start()[i], parameter.constraint()});
      result.columns.push_back(first + i);
      return;
    }
    first += count;
  }
  fail("a block names ", name, ", which is not among ", all.describe(all.start()));
}

inline Selection selection_of(const Parameters& all, const Names& names) {
  if (names.list.empty()) fail("a block names no parameters");
  Selection result;
  for (const std::string& name : names.list) {
    const auto before = std::ssize(result.columns);
    if (std::count(names.list.begin(), names.list.end(), name) == 1) select_one(all, name, result);
    const auto added = result.columns.begin() + before;
    if (added == result.columns.end() ||
        std::find_first_of(result.columns.begin(), added, added, result.columns.end()) != added) {
      fail("a block names ", name, " twice");
    }
  }
  return result;
}

/// The name of the element that each free coordinate stands for.
inline std::vector<std::string> free_names(const Parameters& parameters) {
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters) {
    const Index count = free_size(parameter.constraint(), parameter.size());
    for (Index i = 0; i < count; ++i) names.push_back(parameter.name_of(i));
  }
  return names;
}

inline std::string free_name(const Parameters& parameters, Index column) {
  return free_names(parameters)[static_cast<std::size_t>(column)];
}

/// Some coordinates of a position, where they lie.
template <class Position>
struct ColumnsOf {
  Position& position;
  const Columns& columns;

  [[nodiscard]] Index size() const { return std::ssize(columns); }
  auto& operator[](Index i) const { return position[columns[static_cast<std::size_t>(i)]]; }
};

template <class Whole, class Part>
HASTINGS_INLINE void gather(const Whole& whole, const Columns& columns, Part& part) {
  Index i = 0;
  for (const Index column : columns) part[i++] = whole[column];
}

template <class Part, class Whole>
HASTINGS_INLINE void scatter(const Part& part, const Columns& columns, Whole& whole) {
  Index i = 0;
  for (const Index column : columns) whole[column] = part[i++];
}

}  // namespace detail
}  // namespace hastings
