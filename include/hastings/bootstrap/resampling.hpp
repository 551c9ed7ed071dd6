// Draws subsets of rows or of blocks, and multinomial weights, in memory that doesn't grow with n.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "hastings/math/xoshiro.hpp"
#include "hastings/model/rows.hpp"

namespace hastings::detail {

/// Random integers, which depend only on a key and a number.
class Dice {
 public:
  Dice(std::uint64_t key, Index number)
      : key_(split_mix(split_mix(key, 3), static_cast<std::uint64_t>(number))) {}

  std::uint64_t bits() { return split_mix(key_, ++count_); }

  /// From 0 to `n - 1`. The remainder's bias is below n / 2^64.
  Index below(Index n) { return static_cast<Index>(bits() % static_cast<std::uint64_t>(n)); }

  double uniform() {
    return static_cast<double>(static_cast<std::int64_t>(bits() >> 11)) * 0x1p-53;
  }

 private:
  std::uint64_t key_;
  std::uint64_t count_ = 0;
};

/// What is resampled: blocks of consecutive rows, of which the last may be shorter.
struct Units {
  Index rows;
  Index block_size;

  [[nodiscard]] Index count() const { return (rows - 1) / block_size + 1; }

  [[nodiscard]] RowRange operator[](Index unit) const {
    return {unit * block_size, (std::min)(rows, (unit + 1) * block_size)};
  }

  /// count()^exponent, rounded up.
  [[nodiscard]] Index count_to_the(double exponent) const {
    if (!(exponent > 0 && exponent <= 1)) {
      fail("exponent is ", exponent, ", but must be above 0 and at most 1");
    }
    const double size = std::ceil(std::pow(static_cast<double>(count()), exponent) - 1e-9);
    return std::clamp(static_cast<Index>(size), Index{1}, count());
  }
};

inline Units checked_units(Index rows, double block_size) {
  return {rows, checked_whole("block_size", block_size, 1, rows)};
}

inline Index rows_in(const std::vector<RowRange>& ranges) {
  Index rows = 0;
  for (const RowRange& range : ranges) rows += range.end - range.begin;
  return rows;
}

/// Fills subsets of one size, without allocating.
class SubsetDrawer {
 public:
  SubsetDrawer(Units units, Index size, bool with_replacement)
      : units_(units),
        subset_(static_cast<std::size_t>(size)),
        taken_(with_replacement ? 0 : std::bit_ceil(2 * subset_.size())) {}

  /// A fresh subset, valid until the next call.
  const std::vector<RowRange>& operator()(Dice& dice) {
    const Index count = units_.count();
    if (taken_.empty()) {
      for (RowRange& range : subset_) range = units_[dice.below(count)];
      return subset_;
    }
    // Floyd's algorithm: a unit that is drawn twice stands for the highest one so far.
    std::fill(taken_.begin(), taken_.end(), vacant);
    Index highest = count - std::ssize(subset_);
    for (RowRange& range : subset_) {
      Index unit = dice.below(highest + 1);
      if (!take(unit)) take(unit = highest);
      range = units_[unit];
      ++highest;
    }
    return subset_;
  }

 private:
  static constexpr Index vacant = -1;

  bool take(Index unit) {
    for (std::uint64_t hash = split_mix(0, static_cast<std::uint64_t>(unit));; ++hash) {
      Index& slot = taken_[hash & (taken_.size() - 1)];
      if (slot == unit) return false;
      if (slot != vacant) continue;
      slot = unit;
      return true;
    }
  }

  Units units_;
  std::vector<RowRange> subset_;
  std::vector<Index> taken_;  // a hash set
};

/// Distinct units, in the order of the data, which suits caches and files.
template <class Drawer = SubsetDrawer>
std::vector<RowRange> draw_bag(Units units, Index size, Dice& dice) {
  Drawer drawer(units, size, false);
  auto bag = drawer(dice);
  std::sort(bag.begin(), bag.end(), [](RowRange a, RowRange b) { return a.begin < b.begin; });
  return bag;
}

/// How often each of `cells` equally likely cells comes up in `trials` trials.
///
/// Poisson counts are multinomial given their total. So it draws counts that fall a little short,
/// all from one table, and makes the remaining trials one by one: O(cells + sqrt(trials)) in all.
class Multinomial {
 public:
  Multinomial(Index trials, Index cells) : trials_(trials), cells_(cells) {
    const auto n = static_cast<double>(trials);
    const double mean = std::fmax(0, n - 2 * std::sqrt(n)) / static_cast<double>(cells);
    const double reach = 9 * std::sqrt(mean) + 20;
    least_ = static_cast<Index>(std::fmax(0, mean - reach));
    double mass = 1;
    double total = 0;
    for (Index count = least_; static_cast<double>(count) < mean + reach; ++count) {
      cumulative_.push_back(total += mass);
      mass *= mean / static_cast<double>(count + 1);
    }
    for (double& value : cumulative_) value /= total;
    std::size_t place = 0;
    for (std::size_t i = 0; i < guide_size; ++i) {
      while (cumulative_[place] <= static_cast<double>(i) / guide_size) ++place;
      guide_.push_back(place);
    }
  }

  void operator()(Dice& dice, std::vector<double>& counts) const {
    counts.resize(static_cast<std::size_t>(cells_));
    Index left = -1;
    while (left < 0) {
      left = trials_;
      for (double& count : counts) {
        const Index drawn = poisson(dice.uniform());
        count = static_cast<double>(drawn);
        left -= drawn;
      }
    }
    for (; left > 0; --left) ++counts[static_cast<std::size_t>(dice.below(cells_))];
  }

 private:
  static constexpr std::size_t guide_size = 1024;

  [[nodiscard]] Index poisson(double uniform) const {
    std::size_t place = guide_[static_cast<std::size_t>(uniform * guide_size)];
    while (cumulative_[place] <= uniform) ++place;
    return least_ + static_cast<Index>(place);
  }

  Index trials_;
  Index cells_;
  Index least_ = 0;
  std::vector<double> cumulative_;
  std::vector<std::size_t> guide_;  // where to start the search for a uniform
};

}  // namespace hastings::detail
