// The draws of one group of chains. Most draws repeat the one before, and storing them would cost
// more than making them, so the log keeps only the moves, and one bit per draw to say where they
// are.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "hastings/math/simd_moves.hpp"
#include "hastings/math/vector.hpp"

namespace hastings::detail {

/// For each draw, `values` holds the first column of every chain that moved, then the second, and
/// so on. All chains count as having moved at the first draw.
class MoveLog {
 public:
  /// How many doubles a log may write, the overhang of the last register included.
  static Index capacity(Index chains, Index columns, Index draws) {
    return chains * columns * draws + 2 * Index{lane_count};
  }

  MoveLog(Index first_chain, int chains) : first_chain_(first_chain), chains_(chains) {}

  [[nodiscard]] Index first_chain() const { return first_chain_; }
  [[nodiscard]] int chains() const { return chains_; }
  [[nodiscard]] unsigned all_chains() const { return (1U << chains_) - 1; }

  /// Empties the log, which will hold `draws` draws in the memory at `values`.
  void reset(double* values, Index columns, Index draws) {
    values_ = values;
    end_ = nullptr;
    columns_ = columns;
    draws_ = draws;
    masks_.resize(static_cast<std::size_t>(draws * bits_per_draw() / 64 + 1));
  }

  /// Moves an empty log up to the end of the one before it in memory, if that has been closed, on
  /// whichever thread. Most of the room for the worst case then stays untouched, in whole pages.
  void follow(const MoveLog& before) {
    if (double* end = __atomic_load_n(&before.end_, __ATOMIC_ACQUIRE)) values_ = end;
  }

  /// Fills a log. It is kept apart so that a chain's loop can hold it in registers.
  class Writer {
   public:
    explicit Writer(MoveLog& log)
        : out_(log.values_), masks_(log.masks_.data()), bits_per_draw_(log.bits_per_draw()) {}

    /// Begins a draw, in which the chains in `moved` have new values.
    HASTINGS_INLINE void begin(unsigned moved) {
      moved_ = moved;
      word_ |= std::uint64_t{moved} << shift_;
      *masks_ = word_;
      shift_ += bits_per_draw_;
      if (shift_ == 64) {
        ++masks_;
        word_ = 0;
        shift_ = 0;
      }
    }

    template <int Size>
    HASTINGS_INLINE void add(const Vector<double, Size>& columns) {
      if constexpr (Size == 1) {
        *out_ = columns[0];
      } else {
        Vector<double, Size>::Map(out_, columns.size()) = columns;
      }
      out_ += columns.size() * moved_;
    }

    template <int Size>
    HASTINGS_INLINE void add(const Vector<Lanes, Size>& columns) {
      for (Index j = 0; j < columns.size(); ++j) add(columns[j]);
    }

    HASTINGS_INLINE void add(double column) {
      *out_ = column;
      out_ += moved_;
    }

    HASTINGS_INLINE void add(const Lanes& column) {
      HASTINGS_UNROLL
      for (int p = 0; p < Lanes::packet_count; ++p) {
        const unsigned chosen = moved_ >> (p * simd::size<double>);
        simd::compress(column.packets[p], chosen, out_);
        out_ += simd::count(chosen);
      }
    }

    /// Adds every column, from a matrix of columns x chains.
    void add_all(const Eigen::MatrixXd& values) {
      for (Index j = 0; j < values.rows(); ++j) {
        for (unsigned left = moved_; left != 0; left &= left - 1) {
          *out_++ = values(j, std::countr_zero(left));
        }
      }
    }

    void close(MoveLog& log) const { __atomic_store_n(&log.end_, out_, __ATOMIC_RELEASE); }

   private:
    double* out_;
    std::uint64_t* masks_;
    int bits_per_draw_;
    std::uint64_t word_ = 0;
    int shift_ = 0;
    unsigned moved_ = 0;
  };

  /// Goes through a log draw by draw.
  class Reader {
   public:
    explicit Reader(const MoveLog& log)
        : log_(&log), in_(log.values_), current_(log.columns_, log.chains_) {}

    /// Steps to the next draw, and returns the chains that moved.
    unsigned next() {
      const unsigned moved = log_->moved_at(draw_++);
      for (Index j = 0; j < current_.rows(); ++j) {
        for (unsigned left = moved; left != 0; left &= left - 1) {
          current_(j, std::countr_zero(left)) = *in_++;
        }
      }
      return moved;
    }

    /// Columns x chains.
    [[nodiscard]] const Eigen::MatrixXd& current() const { return current_; }

   private:
    const MoveLog* log_;
    const double* in_;
    Index draw_ = 0;
    Eigen::MatrixXd current_;
  };

  /// Writes draw t of chain c and column `first + j` to `out[t + c * chain_stride + j *
  /// column_stride]`.
  void expand(Index first, Index columns, double* out, Index chain_stride,
              Index column_stride) const {
    const double* in = values_;
    for (Index begin = 0; begin < draws_; begin += tile_size) {
      const Index size = (std::min)(tile_size, draws_ - begin);
      Moves tile[tile_size];
      for (Index t = 0; t < size; ++t) {
        const unsigned moved = moved_at(begin + t);
        const int count = chains_ == 1 ? static_cast<int>(moved) : std::popcount(moved);
        // A lone chain that stays repeats the values just before.
        tile[t] = {chains_ == 1 ? in + (count - 1) * columns_ : in, moved, count};
        __builtin_prefetch(in + first * count);
        in += columns_ * count;
      }
      for (Index j = first; j < first + columns; ++j) {
        double* column = out + first_chain_ * chain_stride + (j - first) * column_stride + begin;
        if (chains_ > 1) {
          replay(tile, size, j, begin > 0, column, chain_stride);
        } else {
          for (Index t = 0; t < size; ++t) column[t] = tile[t].values[j];
        }
      }
    }
  }

 private:
  /// As many draws as stay in cache while each column is written out.
  static constexpr Index tile_size = 512;

  /// Those of one draw.
  struct Moves {
    const double* values;
    unsigned moved;
    int count;

    /// Column `j` of all chains, given what it was before.
    [[nodiscard]] HASTINGS_INLINE Lanes after(Lanes column, Index j) const {
      const double* in = values + j * count;
      HASTINGS_UNROLL
      for (int p = 0; p < Lanes::packet_count; ++p) {
        const unsigned chosen = moved >> (p * simd::size<double>);
        column.packets[p] = simd::expand(column.packets[p], chosen, in);
        in += simd::count(chosen);
      }
      return column;
    }
  };

  void replay(const Moves* tile, Index size, Index j, bool follows, double* out,
              Index chain_stride) const {
    constexpr int run = 16;  // draws that are turned from lanes into chains at once
    Lanes current = 0.0;
    for (int c = 0; c < chains_ && follows; ++c) lane(current, c) = out[c * chain_stride - 1];
    for (Index first = 0; first < size; first += run) {
      const Index count = (std::min)(Index{run}, size - first);
      Lanes draws[run];
      for (Index t = 0; t < count; ++t) draws[t] = current = tile[first + t].after(current, j);
      for (int c = 0; c < chains_; ++c) {
        double* const to = out + c * chain_stride + first;
        const auto of_chain = [&](Index t) { return lane(draws[t], c); };
        Index t = 0;
        for (constexpr int n = simd::size<double>; t + n <= count; t += n) {
          simd::store(simd::gather(t, of_chain, std::make_index_sequence<n>{}), to + t);
        }
        for (; t < count; ++t) to[t] = of_chain(t);
      }
    }
  }

  [[nodiscard]] int bits_per_draw() const { return chains_ == 1 ? 1 : lane_count; }

  [[nodiscard]] unsigned moved_at(Index draw) const {
    const auto bit = static_cast<std::size_t>(draw * bits_per_draw());
    return static_cast<unsigned>(masks_[bit / 64] >> (bit % 64)) & all_chains();
  }

  Index first_chain_;
  int chains_;
  double* values_ = nullptr;
  double* end_ = nullptr;  // once it is closed
  Index columns_ = 0;
  Index draws_ = 0;
  std::vector<std::uint64_t> masks_;
};

}  // namespace hastings::detail
