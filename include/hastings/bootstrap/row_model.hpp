// A posterior of rows, scored at sixteen points at once on a subset or on all of the data. The
// user's types end here, so that what samples the subsets is compiled once for all models.
//
// Every sum over rows is taped, after the other ranks' terms have been added to it.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "hastings/bootstrap/range_scorer.hpp"
#include "hastings/bootstrap/resampling.hpp"
#include "hastings/math/tape.hpp"
#include "hastings/model/rows.hpp"
#include "hastings/run/threads.hpp"

namespace hastings::detail {

/// The log density `prior_power` x log prior + `weight` x the sum over some rows.
struct Subset {
  std::vector<RowRange> ranges;
  double weight = 1;
  /// It applies to the Jacobian too.
  double prior_power = 1;
  /// Tells its sums on the tape from another subset's at the same point.
  double id = 0;
  /// Empty, or one more factor for each range.
  std::vector<double> counts = {};
};

/// Sums over units of the change in log likelihood from one point to another, and of its square.
struct Changes {
  Lanes sum = 0.0;
  Lanes squares = 0.0;
  /// The sum at the second point, which shows a NaN that only it has.
  Lanes height = 0.0;
  /// The rows in those units, in every lane.
  Lanes rows = 0.0;
};

/// Sums are recorded, and replayed, only inside a task.
inline void as_one_task(const std::function<void()>& work) {
  Threads(1).for_each(1, [&](Index /*task*/) { work(); });
}

/// Points are in free coordinates. Each copy has scratch memory of its own, for one thread.
/// `Real` is a parameter only so that a program without rows need not compile this.
template <std::same_as<Lanes> Real>
class RowModel {
 public:
  using Scalar = Real;

  /// Sixteen points on the natural scale, with their log prior and Jacobian.
  struct Points {
    Vector<Real> natural;
    Real log_prior;
    Mask possible;
  };

  template <class PointShape, class Prior, class Likelihood>
  RowModel(PointShape /*shape*/, const Posterior<Prior, Likelihood>& target,
           const Parameters& parameters)
      : parameters_(&parameters), shard_(&target.likelihood.shard()) {
    Vector<Real, PointShape::size> x;
    x.setZero(parameters.size());
    prior_ = [caller = Caller<Prior, Real, PointShape>(target.log_prior, parameters.size()), x](
                 const Vector<Real>& natural, const Mask& wanted) mutable {
      x = natural;
      return caller(x, wanted);
    };
    likelihood_ = RangeScorer<Likelihood, PointShape>(target.likelihood, parameters.size());
  }

  [[nodiscard]] const Parameters& parameters() const { return *parameters_; }
  [[nodiscard]] Index rows() const { return shard_->total(); }
  /// By all copies and ranks. A read that serves many points counts once.
  [[nodiscard]] std::int64_t rows_read() const { return *rows_read_; }

  /// One chain's position fills every lane.
  template <class Position>
  void place(const Position& position, Points& points) {
    free_.resize(position.size());
    for (Index j = 0; j < position.size(); ++j) free_[j] = position[j];
    points.natural.resize(parameters_->size());
    const Real log_jacobian = parameters_->constrain(free_, points.natural);
    const Mask inside = log_jacobian > -infinity;
    points.log_prior = select(inside, prior_(points.natural, inside) + log_jacobian, -infinity);
    points.possible = points.log_prior > -infinity && points.log_prior < infinity;
  }

  Real log_density(const Points& points, const Subset& subset) {
    if (subset.ranges.empty()) return subset.prior_power * points.log_prior;
    const Key key(static_cast<double>(key_of(points.natural)), subset.id);
    const Real sum = taped(key, [&] {
      Real mine = 0.0;
      add_subset({&points, 1}, subset, {&mine, 1});
      shard_->add_other_ranks(as_doubles(&mine), key);
      return mine;
    });
    *rows_read_ += rows_in(subset.ranges);
    return density(points, subset, sum);
  }

  /// Over `count` subsets, each of which `draw()` gives.
  template <class Draw>
  Changes changes(const Points& from, const Points& to, Index count, const Draw& draw) {
    const Changes all = taped(to.natural, [&] {
      Changes mine;
      shared_.resize(3);
      for (Index i = 0; i < count; ++i) add_changes(from, to, draw(), mine);
      return shard_->ranks() == nullptr ? mine : with_other_ranks(mine, to);
    });
    *rows_read_ += static_cast<Index>(lane(all.rows, 0));
    return all;
  }

  /// The subset's log density at each column.
  Eigen::VectorXd heights(const Eigen::MatrixXd& columns, const Subset& subset) {
    const std::vector<Points> groups = place_all(columns);
    std::vector<Real> sums = sum_over_ranks(
        columns, subset.id, [&](std::span<Real> mine) { add_subset(groups, subset, mine); });
    *rows_read_ += std::ssize(groups) * rows_in(subset.ranges);
    return densities(groups, subset, sums, columns.cols());
  }

  /// The full log posterior at each column, in one pass. The slices are the same for any threads.
  Eigen::VectorXd heights(const Eigen::MatrixXd& columns, Index threads) {
    const std::vector<Points> groups = place_all(columns);
    const Units slices{rows(), shard_->ranks() != nullptr
                                   ? rows()
                                   : (std::max)(16 * rows_per_chunk, rows() / 256)};
    std::vector<std::vector<Real>> parts(static_cast<std::size_t>(slices.count()));
    Threads(threads).for_each(slices.count(), [&](Index slice) {
      parts[static_cast<std::size_t>(slice)] = sum_over_ranks(
          columns, 0,
          [&](std::span<Real> mine) { RowModel(*this).add_rows(groups, slices[slice], mine); });
    });
    std::vector<Real> sums(groups.size(), 0.0);
    for (const std::vector<Real>& part : parts) {
      for (std::size_t g = 0; g < groups.size(); ++g) sums[g] += part[g];
    }
    *rows_read_ += rows();
    return densities(groups, {}, sums, columns.cols());
  }

  /// Puts a sum over every row on the tape, where a resumed run computes it again and compares.
  /// It is the checkpoint's cost, and isn't counted.
  void tape_all_rows(const Eigen::MatrixXd& column) const {
    RowModel model = *this;
    const std::vector<Points> groups = model.place_all(column);
    as_one_task([&] {
      sum_over_ranks(column, 0, [&](std::span<Real> mine) {
        model.add_rows(groups, {0, rows()}, mine);
      });
    });
  }

 private:
  // A batch stays in cache while a second point, or a plain function's next lane, reads it again.
  static constexpr std::size_t batch_size = 64;
  using Values = std::array<Real, batch_size>;
  using Key = Vector<double, 2>;  // of the points, and of the subset

  template <class Use>
  static void in_batches(const std::vector<RowRange>& ranges, const Use& use) {
    for (std::size_t first = 0; first < ranges.size(); first += batch_size) {
      use({&ranges[first], (std::min)(batch_size, ranges.size() - first)});
    }
  }

  /// The log likelihood of this rank's part of each range.
  std::span<const Real> score(const Points& points, std::span<const RowRange> batch, Values& out) {
    if (shard_->ranks() != nullptr) {
      for (std::size_t r = 0; r < batch.size(); ++r) local_[r] = shard_->local(batch[r]);
      batch = {local_.data(), batch.size()};
    }
    if (any(points.possible)) {
      likelihood_(points.natural, bits(points.possible), batch, out.data());
    } else {
      std::fill_n(out.begin(), batch.size(), Real(0.0));
    }
    return {out.data(), batch.size()};
  }

  void add_subset(std::span<const Points> groups, const Subset& subset, std::span<Real> sums) {
    in_batches(subset.ranges, [&](std::span<const RowRange> batch) {
      for (std::size_t g = 0; g < groups.size(); ++g) {
        auto place = static_cast<std::size_t>(batch.data() - subset.ranges.data());
        Real sum = sums[g];
        for (const Real& value : score(groups[g], batch, values_[0])) {
          const double factor = subset.counts.empty() ? 1 : subset.counts[place++];
          if (factor > 0) sum += factor * value;
        }
        sums[g] = sum;
      }
    });
  }

  void add_rows(const std::vector<Points>& groups, RowRange rows, std::span<Real> sums) {
    const Index end = (std::min)(rows.end, shard_->mine().end);
    for (Index i = (std::max)(rows.begin, shard_->mine().begin); i < end; i += rows_per_chunk) {
      const RowRange chunk{i, (std::min)(end, i + rows_per_chunk)};
      for (std::size_t g = 0; g < groups.size(); ++g) {
        sums[g] += score(groups[g], {&chunk, 1}, values_[0])[0];
      }
    }
  }

  void add_changes(const Points& from, const Points& to, const std::vector<RowRange>& ranges,
                   Changes& changes) {
    in_batches(ranges, [&](std::span<const RowRange> batch) {
      const std::span<const Real> before = score(from, batch, values_[0]);
      const std::span<const Real> after = score(to, batch, values_[1]);
      for (std::size_t r = 0; r < batch.size(); ++r) {
        const Real change = after[r] - before[r];
        changes.sum += change;
        changes.height += after[r];
        if (shard_->splits(batch[r])) [[unlikely]] {
          shared_.push_back(change);
        } else {
          changes.squares += change * change;
        }
      }
    });
    changes.rows += static_cast<double>(rows_in(ranges));
  }

  /// A block that lies on two ranks can be squared only after its parts have been added.
  Changes with_other_ranks(const Changes& mine, const Points& to) {
    shared_[0] = mine.sum;
    shared_[1] = mine.squares;
    shared_[2] = mine.height;
    shard_->add_other_ranks(as_doubles(shared_.data(), shared_.size()), to.natural);
    Changes all{shared_[0], shared_[1], shared_[2], mine.rows};
    for (const Real& change : std::span(shared_).subspan(3)) all.squares += change * change;
    return all;
  }

  /// One sum for each column, in lanes. `add(sums)` gives this rank's terms.
  template <class Add>
  std::vector<Real> sum_over_ranks(const Eigen::MatrixXd& columns, double id,
                                   const Add& add) const {
    const auto count = static_cast<std::size_t>(columns.cols());
    std::vector<Real> sums((count - 1) / lane_count + 1, 0.0);
    const std::span<double> wanted = as_doubles(sums.data(), sums.size()).first(count);
    const Key key(static_cast<double>(key_of(columns)), id);
    taped(key, wanted, [&] {
      add(sums);
      shard_->add_other_ranks(wanted, key);
    });
    return sums;
  }

  static Real density(const Points& points, const Subset& subset, const Real& sum) {
    return subset.prior_power * points.log_prior + select(points.possible, subset.weight * sum, 0);
  }

  static Eigen::VectorXd densities(const std::vector<Points>& groups, const Subset& subset,
                                   std::vector<Real>& sums, Index count) {
    for (std::size_t g = 0; g < groups.size(); ++g) sums[g] = density(groups[g], subset, sums[g]);
    Eigen::VectorXd result(count);
    std::copy_n(as_doubles(sums.data()).data(), count, result.data());
    return result;
  }

  std::vector<Points> place_all(const Eigen::MatrixXd& columns) {
    std::vector<Points> groups;
    Vector<Real> position(columns.rows());
    for (Index first = 0; first < columns.cols(); first += lane_count) {
      for (int i = 0; i < lane_count; ++i) {
        const Index column = (std::min)(first + i, columns.cols() - 1);
        for (Index j = 0; j < columns.rows(); ++j) lane(position[j], i) = columns(j, column);
      }
      place(position, groups.emplace_back());
    }
    return groups;
  }

  const Parameters* parameters_;
  const Shard* shard_;
  std::function<Real(const Vector<Real>&, const Mask&)> prior_;
  std::function<void(const Vector<Real>&, unsigned, std::span<const RowRange>, Real*)> likelihood_;
  std::shared_ptr<std::atomic<std::int64_t>> rows_read_ =
      std::make_shared<std::atomic<std::int64_t>>(0);
  Vector<Real> free_;
  std::array<Values, 2> values_{};
  std::array<RowRange, batch_size> local_{};
  std::vector<Real> shared_;  // three sums, then the changes of blocks that ranks split
};

}  // namespace hastings::detail
