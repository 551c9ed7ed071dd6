// A likelihood that is a sum over rows of data, which stay the caller's.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "hastings/math/message.hpp"
#include "hastings/math/xoshiro.hpp"
#include "hastings/model/caller.hpp"

namespace hastings {

namespace detail {

/// A count of any numeric type, checked to be a whole number in the range.
template <Arithmetic T>
Index checked_whole(const char* name, T count, Index least, Index most = Index{1} << 62) {
  const auto value = static_cast<double>(count);
  if (!(value >= static_cast<double>(least) && value <= static_cast<double>(most) &&
        value == std::floor(value))) {
    fail(name, " is ", count, ", but must be a whole number from ", least, " to ", most);
  }
  return static_cast<Index>(count);
}

/// Rows are summed this many at a time, which keeps rounding small and the rows in cache.
inline constexpr Index rows_per_chunk = 1024;

}  // namespace detail

/// Where one process's rows lie among those of all the processes, or ranks, that sample together.
struct Shard {
  /// This rank's first row, counted over all ranks.
  Index first = 0;
  /// The rows of all ranks.
  Index total = 0;
  /// Replaces each value by its sum over all ranks, which must get the same bytes. Every rank makes
  /// the same calls in the same order, from the thread that called `sample`.
  std::function<void(std::span<double>)> add_over_ranks = {};
};

namespace detail {

template <RealType Real>
void add_over_ranks(const Shard& shard, std::span<Real> values) {
  shard.add_over_ranks({&lane(values.front(), 0), values.size() * width_of<Real>});
}

}  // namespace detail

/// The sum of `f(theta, i)` over the rows `i` from 0 to `count - 1`, where `i` is an `Index`.
/// Only `f` knows where the data are. Wrapped in `vectorised`, it gets sixteen points per row.
template <class Function>
class Rows {
  template <class Theta>
  using Sum = CommonReal<std::remove_cvref_t<std::invoke_result_t<Function&, const Theta&, Index>>>;

 public:
  template <detail::Arithmetic Count>
  Rows(Count count, Function f)
      : size_(detail::checked_whole("the number of rows", count, 1)), f_(std::move(f)) {}

  /// This rank's `count` rows, which `f` numbers from 0.
  template <detail::Arithmetic Count>
  Rows(Count count, Function f, Shard shard)
      : size_(detail::checked_whole("the number of rows", count, 0)),
        f_(std::move(f)),
        shard_(std::move(shard)) {
    detail::checked_whole("the shards' total of rows", shard_->total, (std::max)(size_, Index{1}));
    detail::checked_whole("the shard's first row", shard_->first, 0, shard_->total - size_);
    if (!shard_->add_over_ranks) detail::fail("the shard has no function add_over_ranks");
  }

  /// Over all ranks.
  [[nodiscard]] Index size() const { return shard_ ? shard_->total : size_; }
  [[nodiscard]] Index local_size() const { return size_; }
  [[nodiscard]] bool is_sharded() const { return shard_.has_value(); }
  [[nodiscard]] const std::optional<Shard>& shard() const { return shard_; }

  /// The seed of the rank that holds row 0. All ranks call this together, and all throw unless
  /// their shards hold every row once.
  [[nodiscard]] std::uint64_t agree_on(std::uint64_t seed) const {
    if (!shard_) return seed;
    // Marks of the shards' ends cancel if each begins where another ends, and exactly so.
    const auto mark = [](Index row) {
      return static_cast<double>(detail::split_mix(1, static_cast<std::uint64_t>(row)) >> 32);
    };
    const auto [first, total] = std::pair(shard_->first, shard_->total);
    const double leads = first == 0 && size_ > 0 ? 1 : 0;
    double sums[] = {leads * static_cast<double>(seed >> 32),
                     leads * static_cast<double>(seed & 0xffffffffU),
                     mark(first + size_) - mark(first) - leads * (mark(total) - mark(0)),
                     mark(total), 1, static_cast<double>(size_)};
    shard_->add_over_ranks(sums);
    const auto [high, low, unmatched, totals, ranks, rows] = sums;
    if (unmatched != 0 || totals != ranks * mark(total) || rows != static_cast<double>(total)) {
      detail::fail("the shards must hold each of the ", total, " rows once, but they hold ", rows,
                   " in all, and this rank has ", size_, " from row ", first);
    }
    return static_cast<std::uint64_t>(high) << 32 | static_cast<std::uint64_t>(low);
  }

  /// The log likelihood of this rank's rows from `begin` up to but not including `end`.
  template <class Theta>
  HASTINGS_INLINE Sum<Theta> sum(const Theta& theta, Index begin, Index end) const {
    Sum<Theta> total = 0.0;
    for (Index i = begin; i < end; ++i) total += f_(theta, i);
    return total;
  }

  /// The log likelihood of all rows.
  template <class Theta>
  [[gnu::flatten, gnu::noinline]] Sum<Theta> operator()(const Theta& theta) const {
    Sum<Theta> total = 0.0;
    for (Index begin = 0; begin < size_; begin += detail::rows_per_chunk) {
      total += sum(theta, begin, (std::min)(size_, begin + detail::rows_per_chunk));
    }
    if (shard_) [[unlikely]] {
      Sum<Theta> shared = total;  // the total's address must not escape from the loop
      detail::add_over_ranks(*shard_, std::span(&shared, 1));
      return shared;
    }
    return total;
  }

 private:
  Index size_;
  mutable Function f_;
  std::optional<Shard> shard_;
};

namespace detail {

template <class Function>
inline constexpr bool is_vectorised<Rows<Function>> = is_vectorised<Function>;

template <class T>
inline constexpr bool is_rows = false;
template <class Function>
inline constexpr bool is_rows<Rows<Function>> = true;

template <class T>
inline constexpr bool is_posterior_of_rows = false;
template <class Prior, class Function>
inline constexpr bool is_posterior_of_rows<Posterior<Prior, Rows<Function>>> = true;

template <class T>
bool is_sharded(const T& target) {
  if constexpr (is_posterior_of_rows<T>) {
    return target.likelihood.is_sharded();
  } else if constexpr (is_rows<T>) {
    return target.is_sharded();
  } else {
    return false;
  }
}

/// Ranks stay in step only with one seed and one thread.
template <class T, class Plan>
void suit_shards(const T& target, Plan& plan) {
  if constexpr (is_posterior_of_rows<T>) {
    suit_shards(target.likelihood, plan);
  } else if constexpr (is_rows<T>) {
    plan.seed = target.agree_on(plan.seed);
    if (target.is_sharded()) plan.threads = 1;
  }
}

template <class Result, class Argument, class Row>
std::function<Result(Argument)> without_row(const std::function<Result(Argument, Row)>&);

template <class Function>
using WithoutRow = decltype(without_row(std::function{std::declval<Function&>()}));

/// Rows take the vector that their function declares, since converting would allocate at each row.
template <class Function, class PointShape>
requires requires { typename WithoutRow<Function>; }
struct PlainArgument<Rows<Function>, PointShape> : PlainArgument<WithoutRow<Function>, PointShape> {
};

}  // namespace detail
}  // namespace hastings
