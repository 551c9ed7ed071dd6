// Sums a function of each row's outcome and linear predictor, without allocating.
//
// The work goes in steps that each fill one Lanes: with one row of sixteen chains, or where the
// coefficients are plain, with sixteen rows of one chain.
#pragma once

#include <algorithm>
#include <utility>

#include "hastings/math/arguments.hpp"

namespace hastings::detail {

/// Fewer than sixteen entries, padded with zeros.
template <class Entry>
Lanes gather_few_rows(Index size, Entry entry) {
  Lanes result = 0.0;
  for (int i = 0; i < size; ++i) lane(result, i) = entry(i);
  return result;
}

/// A vector with an entry for each row, or one number for all, read step by step.
template <class T>
class Column : public Reader<T> {
 public:
  explicit Column(const T& values) : Reader<T>(values) {}

  template <int RowsPerStep>
  [[nodiscard]] HASTINGS_INLINE auto step(Index first) const {
    if constexpr (RowsPerStep == 1 || !Reader<T>::varies) {
      return (*this)[first];
    } else {
      return this->sixteen(first);
    }
  }

  [[nodiscard]] Lanes few_rows() const {
    return gather_few_rows(this->size(), [this](Index i) { return (*this)[i]; });
  }
};

/// Each row reads all the coefficients, so those of an expression are kept, as far as they fit.
template <class B>
class Coefficients {
 public:
  using Value = RealOf<B>;

  explicit Coefficients(const B& b) : reader_(b) {
    for (Index j = 0; j < (std::min)(capacity, reader_.size()); ++j) kept_[j] = reader_[j];
  }
  HASTINGS_INLINE Value operator[](Index j) const {
    if constexpr (capacity > 0) {
      if (j < capacity) return by_registers(kept_[j]);
    }
    return reader_[j];
  }

 private:
  static constexpr Index capacity = [] {
    if constexpr (EigenDense<B>) return (B::Flags & Eigen::DirectAccessBit) != 0 ? 0 : 128;
    return 0;
  }();

  Reader<B> reader_;
  Value kept_[capacity > 0 ? capacity : 1];
};

/// alpha + X b.
template <class Matrix, class Alpha, class B>
class LinearPredictor {
 public:
  static constexpr int rows_per_step = lane_count / width_of<RealOf<Alpha, B>>;
  static constexpr Index most_steps = 32;

  LinearPredictor(const Matrix& X, const Alpha& alpha, const B& b)
      : matrix_(X), entries_(X.derived()), alpha_(alpha), b_(b) {}

  /// Calls `use(s, eta)` for each of `count` steps from row `first` on.
  template <class Use>
  HASTINGS_INLINE void compute(Index first, Index count, const Use& use) const {
    if constexpr (rows_per_step > 1 && has_packed_rows) {
      if (matrix_.cols() >= strip_size) {
        Lanes eta[most_steps];  // read later, since a load that spans two stores has to wait
        along_rows(first, count, eta);
        for (Index s = 0; s < count; ++s) use(s, eta[s]);
        return;
      }
    }
    // Eight running sums hide the latency of a multiply-add, and still fit in the registers.
    constexpr int together = Lanes::packet_count < 8 ? 8 / Lanes::packet_count : 1;
    Index s = 0;
    for (; s + together <= count; s += together) tile<together>(first, s, use);
    if constexpr (together > 1) {
      for (; s < count; ++s) tile<1>(first, s, use);
    }
  }

  /// All the rows, where they don't fill a step.
  [[nodiscard]] Lanes few_rows() const {
    return gather_few_rows(matrix_.rows(), [this](Index i) {
      double sum = alpha_[i];
      for (Index j = 0; j < matrix_.cols(); ++j) {
        sum += b_[j] * static_cast<double>(entries_.coeff(i, j));
      }
      return sum;
    });
  }

 private:
  static constexpr bool has_packed_rows = Matrix::IsRowMajor && Matrix::ColsAtCompileTime != 1 &&
                                          (Matrix::Flags & Eigen::DirectAccessBit) != 0 &&
                                          Matrix::InnerStrideAtCompileTime == 1 &&
                                          std::same_as<typename Matrix::Scalar, double>;

  // Rows are short, and a wider register would only take longer to add up.
  static constexpr int strip_size = (std::min)(4, simd::size<double>);
  using Strip = typename simd::CompilerVector<double, 8 * strip_size>::Type;

  /// For a row-major X: multiplies each row a strip at a time, and then adds across the strips.
  void along_rows(Index first, Index count, Lanes* eta) const {
    constexpr int height = 8;
    const Index last = matrix_.cols() - strip_size;
    // The last strip overlaps the one before, unless they come out even.
    const Strip offsets = strip_of([](int k) { return k; });
    const auto is_new = offsets >= double((strip_size - matrix_.cols() % strip_size) % strip_size);
    for (Index top = 0; top < count * lane_count; top += height) {
      const auto product = [&](int r, Index j) {
        Strip values;
        std::memcpy(&values, matrix_.data() + (first + top + r) * matrix_.rowStride() + j,
                    sizeof values);
        return values * strip_of([&](int k) { return b_[j + k]; });
      };
      Strip sums[height];
      HASTINGS_UNROLL
      for (int r = 0; r < height; ++r) {
        sums[r] = std::bit_cast<Strip>(std::bit_cast<decltype(is_new)>(product(r, last)) & is_new);
      }
      for (Index j = 0; j < last; j += strip_size) {
        HASTINGS_UNROLL
        for (int r = 0; r < height; ++r) sums[r] += product(r, j);
      }
      HASTINGS_UNROLL
      for (int r = 0; r < height; r += strip_size) {
        const Strip values =
            simd::totals(sums + r) + strip_of([&](int k) { return alpha_[first + top + r + k]; });
        std::memcpy(reinterpret_cast<double*>(eta) + top + r, &values, sizeof values);
      }
    }
  }

  template <class Entry, int... K>
  HASTINGS_INLINE static Strip strip_of(Entry entry, std::integer_sequence<int, K...> /*all*/) {
    return Strip{static_cast<double>(entry(K))...};
  }
  template <class Entry>
  HASTINGS_INLINE static Strip strip_of(Entry entry) {
    return strip_of(entry, std::make_integer_sequence<int, strip_size>{});
  }

  template <int Steps, class Use>
  HASTINGS_INLINE void tile(Index origin, Index step, const Use& use) const {
    const Index first = origin + step * rows_per_step;
    Lanes sums[Steps];
    HASTINGS_UNROLL
    for (int s = 0; s < Steps; ++s) {
      sums[s] = alpha_.template step<rows_per_step>(first + s * rows_per_step);
    }
    for (Index j = 0; j < matrix_.cols(); ++j) {
      const Lanes coefficient = b_[j];
      HASTINGS_UNROLL
      for (int s = 0; s < Steps; ++s) {
        sums[s] = multiply_add(coefficient, entries(first + s * rows_per_step, j), sums[s]);
      }
    }
    HASTINGS_UNROLL
    for (int s = 0; s < Steps; ++s) use(step + s, sums[s]);
  }

  [[nodiscard]] HASTINGS_INLINE Lanes entries(Index first, Index j) const {
    if constexpr (rows_per_step == 1) {
      return entries_.coeff(first, j);
    } else {
      const auto entry = [&](Index i) { return static_cast<double>(entries_.coeff(i, j)); };
      if constexpr (has_packed_columns<Matrix>()) {
        return load_rows(matrix_.data() + j * matrix_.colStride() + first);
      }
      return gather_rows(first, entry);
    }
  }

  const Matrix& matrix_;
  Evaluator<Matrix> entries_;
  Column<Alpha> alpha_;
  Coefficients<B> b_;
};

/// The step that covers the rows left over by whole steps of sixteen: the last sixteen rows.
struct LastStep {
  Index first;
  Mask is_new;  // the lanes that hold a row which no other step has

  explicit LastStep(Index rows) : first((std::max)(rows - lane_count, Index{0})) {
    static constexpr double offsets[]{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const Lanes row = Lanes::load(offsets) + first;
    is_new = row >= rows - rows % lane_count && row < rows;
  }
};

/// The sum over all rows of what `Family` makes of y and alpha + X b. A `Family` has `total()`, a
/// `neutral_eta` that adds nothing where y is 0, and `add(y, eta, steps)` for a block of steps. One
/// whose terms cost less than storing them would has `add(y, eta)` instead.
template <class Family, class Y, class Matrix, class Alpha, class B>
RealOf<Alpha, B> sum_rows(const Column<Y>& y, const Matrix& X, const Alpha& alpha, const B& b) {
  using Predictor = LinearPredictor<Matrix, Alpha, B>;
  const Predictor predictor(X, alpha, b);
  constexpr int rows_per_step = Predictor::rows_per_step;
  using Outcome = std::conditional_t<rows_per_step == 1, double, Lanes>;
  constexpr bool is_buffered = !requires(Family family) { family.add(0.0, Lanes()); };
  // Short buffers leave the cache to X.
  constexpr Index block = rows_per_step > 1 && is_buffered ? 8 : Predictor::most_steps;
  const Index steps = X.rows() / rows_per_step;

  Family family;
  [[maybe_unused]] Lanes etas[is_buffered ? block : 1];
  [[maybe_unused]] Outcome outcomes[is_buffered ? block : 1];
  const auto take = [&](Index s, const Outcome& outcome, const Lanes& eta)
      __attribute__((always_inline)) {
    if constexpr (is_buffered) {
      outcomes[s] = by_registers(outcome);
      etas[s] = by_registers(eta);
    } else {
      family.add(outcome, eta);
    }
  };

  // Starting afresh every 992 steps keeps a product of factors up to 2 finite, and sums precise.
  Lanes sum = 0.0;
  for (Index s = 0; s < steps; s += block) {
    const Index count = (std::min)(block, steps - s);
    predictor.compute(
        s * rows_per_step, count, [&](Index k, const Lanes& eta) __attribute__((always_inline)) {
          take(k, y.template step<rows_per_step>((s + k) * rows_per_step), eta);
        });
    if constexpr (is_buffered) family.add(outcomes, etas, count);
    if ((s + block) % 992 == 0) sum += std::exchange(family, Family{}).total();
  }

  if constexpr (rows_per_step == 1) {
    return sum + family.total();
  } else {
    if (X.rows() % lane_count != 0) {
      const LastStep last(X.rows());
      const auto take_new = [&](const Lanes& outcome, const Lanes& eta)
          __attribute__((always_inline)) {
        take(0, select(last.is_new, outcome, 0.0), select(last.is_new, eta, Family::neutral_eta));
      };
      if (steps == 0) {
        take_new(y.few_rows(), predictor.few_rows());
      } else {
        predictor.compute(
            last.first, 1, [&](Index /*k*/, const Lanes& eta) __attribute__((always_inline)) {
              take_new(y.sixteen(last.first), eta);
            });
      }
      if constexpr (is_buffered) family.add(outcomes, etas, 1);
    }
    return total(sum + family.total());
  }
}

}  // namespace hastings::detail
