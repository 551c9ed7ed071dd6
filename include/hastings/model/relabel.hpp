// Summaries of a mixture that don't depend on which component has which label.
#pragma once

#include <algorithm>
#include <numeric>
#include <string_view>
#include <vector>

#include "hastings/model/parameters.hpp"

namespace hastings {

/// A derived quantity: the vector parameter `name`, with the components of each draw put in the
/// order in which the vector parameter `by` increases.
inline auto relabelled(const Parameters& parameters, std::string_view name, std::string_view by) {
  const Index values = parameters.index(name);
  const Index keys = parameters.index(by);
  Index size = 0;
  Index key_size = 0;
  for (const Parameter& parameter : parameters) {
    if (parameter.name() == name) size = parameter.size();
    if (parameter.name() == by) key_size = parameter.size();
  }
  if (size != key_size) {
    detail::fail(name, " has ", size, " components, so it can't be relabelled by ", by,
                 ", which has ", key_size);
  }
  return [=](const auto& draw) {
    std::vector<Index> order(static_cast<std::size_t>(size));
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](Index a, Index b) { return draw[keys + a] < draw[keys + b]; });
    Eigen::VectorXd result(size);
    std::transform(order.begin(), order.end(), result.data(),
                   [&](Index i) { return draw[values + i]; });
    return result;
  };
}

}  // namespace hastings
