// A likelihood that is a sum over rows of data, which stay the caller's.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "hastings/math/message.hpp"
#include "hastings/math/tape.hpp"
#include "hastings/model/caller.hpp"
#include "hastings/model/ranks.hpp"
#include "hastings/model/row_storage.hpp"

namespace hastings {

namespace detail {

inline constexpr Index max_rows = Index{1} << 62;

/// A count of any numeric type, checked to be a whole number in the range.
template <Arithmetic T>
Index checked_whole(const char* name, T count, Index least, Index most = max_rows) {
  const auto value = static_cast<double>(count);
  if (!(value >= static_cast<double>(least) && value <= static_cast<double>(most) &&
        value == std::floor(value))) {
    fail(name, " is ", count, ", but must be a whole number from ", least, " to ", most);
  }
  return static_cast<Index>(count);
}

/// Rows are summed this many at a time, which keeps rounding small and the rows in cache.
inline constexpr Index rows_per_chunk = 1024;

/// The rows from `begin` up to but not including `end`.
struct RowRange {
  Index begin;
  Index end;
};

/// Which rows this process holds: all of them, or a consecutive range if ranks share them.
class Shard {
 public:
  explicit Shard(Index rows) : mine_{0, rows}, total_(rows) {}

  /// Counts are checked after they are exchanged, so that a bad one leaves no rank waiting.
  Shard(double count, Ranks& ranks) : ranks_(&ranks) {
    for (const std::string& bytes :
         ranks.exchange({reinterpret_cast<char*>(&count), sizeof count})) {
      if (bytes.size() != sizeof count) fail("every rank has to make its Rows at the same point");
      double theirs = 0;
      std::memcpy(&theirs, bytes.data(), sizeof theirs);
      const std::string name = message("the number of rows on rank ", ends_.size());
      const Index end = total_ + checked_whole(name.c_str(), theirs, 0, max_rows - total_);
      if (std::ssize(ends_) == ranks.rank()) mine_ = {total_, end};
      ends_.push_back(total_ = end);
    }
    checked_whole("the number of rows on all ranks", total_, 1);
  }

  [[nodiscard]] Ranks* ranks() const { return ranks_; }
  [[nodiscard]] Index total() const { return total_; }
  [[nodiscard]] RowRange mine() const { return mine_; }

  /// This rank's part of some rows, which may be empty, in its own numbering.
  [[nodiscard]] RowRange local(RowRange rows) const {
    return {std::clamp(rows.begin, mine_.begin, mine_.end) - mine_.begin,
            std::clamp(rows.end, mine_.begin, mine_.end) - mine_.begin};
  }

  /// Whether these rows lie on more than one rank.
  [[nodiscard]] bool splits(RowRange rows) const {
    return ranks_ != nullptr && rows.end - rows.begin > 1 &&
           *std::upper_bound(ends_.begin(), ends_.end(), rows.begin) < rows.end;
  }

  /// Adds what the other ranks got at the same `points`: a number, lanes, or a matrix of those.
  template <class Points>
  [[gnu::noinline]] void add_other_ranks(std::span<double> values, const Points& points) const {
    if (ranks_ == nullptr) return;
    if constexpr (requires { points.eval(); }) {
      ranks_->sum(values, key_of(points.eval()));
    } else {
      const CommonReal<Points> x = points;
      ranks_->sum(values, key_of_bytes(&x, sizeof x));
    }
  }

 private:
  Ranks* ranks_ = nullptr;
  RowRange mine_{};
  Index total_ = 0;
  std::vector<Index> ends_;  // of each rank's rows
};

template <RealType Real>
std::span<double> as_doubles(Real* values, std::size_t count = 1) {
  return {&lane(*values, 0), count * width_of<Real>};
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
      : shard_(detail::checked_whole("the number of rows", count, 1)), f_(std::move(f)) {}

  /// Rows that are sharded over the ranks, in order of rank. Each gives the count of its own, which
  /// may be 0, and `f` numbers those from 0. All ranks have to make this call together.
  template <detail::Arithmetic Count>
  Rows(Count count, Function f, Ranks& ranks)
      : shard_(static_cast<double>(count), ranks), f_(std::move(f)) {}

  /// The same rows, with a hint of which arrays `f` reads, so that subsets are fetched from memory
  /// ahead of time. It changes no result.
  template <RowArray... Arrays>
  [[nodiscard]] Rows stored_in(const Arrays&... arrays) const {
    Rows hinted = *this;
    (hinted.storage_.add(arrays, local_size()), ...);
    return hinted;
  }

  /// Over all ranks.
  [[nodiscard]] Index size() const { return shard_.total(); }
  /// This rank's rows, and where they begin among all.
  [[nodiscard]] Index local_size() const { return shard_.mine().end - first_row(); }
  [[nodiscard]] Index first_row() const { return shard_.mine().begin; }
  /// Null unless the rows are sharded.
  [[nodiscard]] Ranks* ranks() const { return shard_.ranks(); }
  [[nodiscard]] const detail::Shard& shard() const { return shard_; }
  [[nodiscard]] const detail::RowStorage& storage() const { return storage_; }

  /// The log likelihood of this rank's rows from `begin` up to but not including `end`.
  template <class Theta>
  HASTINGS_INLINE Sum<Theta> sum(const Theta& theta, Index begin, Index end) const {
    Sum<Theta> total = 0.0;
    Index i = begin;
    if constexpr (std::same_as<Sum<Theta>, double>) {
      // A compiler may not reorder a sum, but it can vectorise a loop that only stores the terms.
      constexpr Index block = 4 * Index{lane_count};
      Lanes sums = 0.0;
      for (; i + block <= end; i += block) {
        double terms[block];
        for (Index k = 0; k < block; ++k) terms[k] = f_(theta, i + k);
        for (Index k = 0; k < block; k += lane_count) sums += Lanes::load(terms + k);
      }
      total = detail::total(sums);
    }
    for (; i < end; ++i) total += f_(theta, i);
    return total;
  }

  /// The log likelihood of all rows. If they are sharded, all ranks have to ask together.
  template <class Theta>
  Sum<Theta> operator()(const Theta& theta) const {
    Sum<Theta> total = local_sum(theta);
    shard_.add_other_ranks(detail::as_doubles(&total), theta);
    return total;
  }

 private:
  template <class Theta>
  [[gnu::flatten, gnu::noinline]] Sum<Theta> local_sum(const Theta& theta) const {
    const Index size = local_size();
    Sum<Theta> total = 0.0;
    for (Index begin = 0; begin < size; begin += detail::rows_per_chunk) {
      total += sum(theta, begin, (std::min)(size, begin + detail::rows_per_chunk));
    }
    return total;
  }

  detail::Shard shard_;
  detail::RowStorage storage_;
  mutable Function f_;
};

namespace detail {

template <class Function>
inline constexpr bool is_vectorised<Rows<Function>> = is_vectorised<Function>;

template <class T>
inline constexpr bool is_posterior_of_rows = false;
template <class Prior, class Function>
inline constexpr bool is_posterior_of_rows<Posterior<Prior, Rows<Function>>> = true;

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
