// A linear-time sort for runs of equal draws.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "hastings/math/eigen.hpp"

namespace hastings::detail {

/// Consecutive equal draws of one chain, such as rejected proposals leave.
struct Run {
  double value;
  std::uint32_t id;  ///< The run's place before sorting.
  std::uint32_t length;
};

inline void insertion_sort(Run* runs, Index count) {
  for (Index i = 1; i < count; ++i) {
    const Run run = runs[i];
    Index j = i;
    for (; j > 0 && run.value < runs[j - 1].value; --j) runs[j] = runs[j - 1];
    runs[j] = run;
  }
}

inline int compare_runs(const void* first, const void* second) {
  const double a = static_cast<const Run*>(first)->value;
  const double b = static_cast<const Run*>(second)->value;
  return (a > b ? 1 : 0) - (a < b ? 1 : 0);
}

/// Sorts finite values by their position on a grid between the extremes, with a radix sort. The
/// grid is so fine that few runs share a cell; those that do are sorted on a grid of their own.
/// `spare` has room for `count` runs.
inline void sort_runs(Run* runs, Run* spare, Index count, int refinements = 4) {
  if (count <= 32) return insertion_sort(runs, count);
  double low = runs[0].value;
  double high = low;
  for (Index i = 1; i < count; ++i) {
    low = (std::min)(low, runs[i].value);
    high = (std::max)(high, runs[i].value);
  }
  if (low == high) return;

  constexpr int widest_digit = 11;
  const int wanted_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count))) + 6;
  const int passes = wanted_bits <= 2 * widest_digit + 2 ? 2 : 3;
  const int digit_bits = (std::min)(widest_digit, wanted_bits / passes + 1);
  const Index digits = Index{1} << digit_bits;
  const double density = (std::ldexp(1.0, passes * digit_bits) - 1) / (high - low);
  if (refinements == 0 || density == 0 || density == infinity) {
    // The values span hundreds of orders of magnitude, or lie at the ends of the doubles.
    return std::qsort(runs, static_cast<std::size_t>(count), sizeof(Run), compare_runs);
  }
  const auto cell = [=](const Run& run) {
    return static_cast<std::int64_t>((run.value - low) * density);
  };

  std::uint32_t places[3][1 << widest_digit];
  for (int pass = 0; pass < passes; ++pass) std::fill_n(places[pass], digits, 0U);
  for (Index i = 0; i < count; ++i) {
    const std::int64_t key = cell(runs[i]);
    ++places[0][key & (digits - 1)];
    ++places[1][(key >> digit_bits) & (digits - 1)];
    if (passes == 3) ++places[2][key >> (2 * digit_bits)];
  }
  Run* from = runs;
  Run* to = spare;
  for (int pass = 0; pass < passes; ++pass) {
    std::uint32_t* place = places[pass];
    std::uint32_t total = 0;
    for (Index digit = 0; digit < digits; ++digit) total += std::exchange(place[digit], total);
    for (Index i = 0; i < count; ++i) {
      to[place[(cell(from[i]) >> (pass * digit_bits)) & (digits - 1)]++] = from[i];
    }
    std::swap(from, to);
  }
  if (from != runs) std::copy_n(from, count, runs);

  for (Index i = 1; i < count; ++i) {
    if (runs[i - 1].value <= runs[i].value) continue;
    const std::int64_t shared = cell(runs[i]);
    Index first = i - 1;
    while (first > 0 && cell(runs[first - 1]) == shared) --first;
    while (i + 1 < count && cell(runs[i + 1]) == shared) ++i;
    sort_runs(runs + first, spare, i + 1 - first, refinements - 1);
  }
}

}  // namespace hastings::detail
