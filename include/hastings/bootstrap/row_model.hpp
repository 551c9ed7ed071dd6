// A posterior of rows, scored at sixteen points at once on a subset or on all of the data. The
// user's types end here, so that what samples the subsets is compiled once for all models.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "hastings/bootstrap/resampling.hpp"
#include "hastings/model/rows.hpp"
#include "hastings/run/threads.hpp"

namespace hastings::detail {

/// Gives each range of rows its log likelihood, in each wanted lane.
template <class Likelihood, class PointShape>
class RangeScorer {
  static constexpr bool on_lanes = is_vectorised<Likelihood>;
  using Argument = std::conditional_t<on_lanes, Vector<Lanes, PointShape::size>,
                                      typename PlainArgument<Likelihood, PointShape>::Type>;

 public:
  RangeScorer(Likelihood& rows, Index size) : rows_(&rows) {
    const Caller<Likelihood, Lanes, PointShape> checks_the_size(rows, size);
    x_.setZero(size);
  }

  [[gnu::flatten]] void operator()(const Vector<Lanes>& natural, unsigned wanted,
                                   std::span<const RowRange> ranges, Lanes* out) {
    if constexpr (on_lanes) {
      x_ = natural;
      for (const RowRange& range : ranges) *out++ = sum(range);
    } else {
      std::fill_n(out, ranges.size(), Lanes(0.0));
      for (int i = 0; i < lane_count; ++i) {
        if (((wanted >> i) & 1U) == 0) continue;
        // Spare lanes repeat their neighbour, and cost nothing.
        bool repeats = i > 0 && ((wanted >> (i - 1)) & 1U) != 0;
        for (Index j = 0; j < natural.size(); ++j) {
          repeats = repeats && x_[j] == lane(natural[j], i);
          x_[j] = lane(natural[j], i);
        }
        for (std::size_t r = 0; r < ranges.size(); ++r) {
          lane(out[r], i) = repeats ? lane(out[r], i - 1) : sum(ranges[r]);
        }
      }
    }
  }

 private:
  [[nodiscard]] auto sum(RowRange range) const {
    if constexpr (PointShape::is_scalar) {
      return rows_->sum(x_[0], range.begin, range.end);
    } else {
      return rows_->sum(x_, range.begin, range.end);
    }
  }

  const Likelihood* rows_;
  Argument x_;
};

/// The log density `prior_power` x log prior + `weight` x the sum over some rows.
struct Subset {
  std::vector<RowRange> ranges;
  double weight = 1;
  /// It applies to the Jacobian too.
  double prior_power = 1;
  /// Empty, or one more factor for each range.
  std::vector<double> counts = {};
};

/// Sums over units of the change in log likelihood from one point to another, and of its square.
struct Changes {
  Lanes sum = 0.0;
  Lanes squares = 0.0;
  Mask is_nan = false;
};

/// Points are in free coordinates. Each copy has scratch memory of its own, for one thread.
class RowModel {
 public:
  /// Sixteen points on the natural scale, with their log prior and Jacobian.
  struct Points {
    Vector<Lanes> natural;
    Lanes log_prior;
    Mask possible;
  };

  template <class PointShape, class Prior, class Likelihood>
  RowModel(PointShape /*shape*/, const Posterior<Prior, Likelihood>& target,
           const Parameters& parameters)
      : parameters_(&parameters), rows_(target.likelihood.size()) {
    Vector<Lanes, PointShape::size> x;
    x.setZero(parameters.size());
    prior_ = [caller = Caller<Prior, Lanes, PointShape>(target.log_prior, parameters.size()), x](
                 const Vector<Lanes>& natural, const Mask& wanted) mutable {
      x = natural;
      return caller(x, wanted);
    };
    likelihood_ = RangeScorer<Likelihood, PointShape>(target.likelihood, parameters.size());
  }

  [[nodiscard]] const Parameters& parameters() const { return *parameters_; }
  [[nodiscard]] Index rows() const { return rows_; }
  /// By all copies. A read that serves many points counts once.
  [[nodiscard]] std::int64_t rows_read() const { return *rows_read_; }

  /// One chain's position fills every lane.
  template <class Position>
  void place(const Position& position, Points& points) {
    free_.resize(position.size());
    for (Index j = 0; j < position.size(); ++j) free_[j] = position[j];
    points.natural.resize(parameters_->size());
    const Lanes log_jacobian = parameters_->constrain(free_, points.natural);
    const Mask inside = log_jacobian > -infinity;
    points.log_prior = select(inside, prior_(points.natural, inside) + log_jacobian, -infinity);
    points.possible = points.log_prior > -infinity && points.log_prior < infinity;
  }

  Lanes log_density(const Points& points, const Subset& subset) {
    Lanes sum = 0.0;
    const double* count = subset.counts.data();
    in_batches(subset.ranges, [&](std::span<const RowRange> batch) {
      for (const Lanes& value : score(points, batch, values_[0])) {
        const double factor = subset.counts.empty() ? 1 : *count++;
        if (factor > 0) sum += factor * value;
      }
    });
    return subset.prior_power * points.log_prior + select(points.possible, subset.weight * sum, 0);
  }

  void add_changes(const Points& from, const Points& to, std::span<const RowRange> ranges,
                   Changes& changes) {
    in_batches(ranges, [&](std::span<const RowRange> batch) {
      const std::span<const Lanes> before = score(from, batch, values_[0]);
      const std::span<const Lanes> after = score(to, batch, values_[1]);
      Lanes height = 0.0;
      for (std::size_t r = 0; r < batch.size(); ++r) {
        const Lanes change = after[r] - before[r];
        changes.sum += change;
        changes.squares += change * change;
        height += after[r];
      }
      changes.is_nan = changes.is_nan || (to.possible && isnan(height));
    });
  }

  /// The subset's log density at each column.
  Eigen::VectorXd heights(const Eigen::MatrixXd& columns, const Subset& subset) {
    std::vector<Lanes> sums;
    for (const Points& points : place_all(columns)) sums.push_back(log_density(points, subset));
    return first_lanes(sums, columns.cols());
  }

  /// The full log posterior at each column, in one pass. The slices are the same for any threads.
  Eigen::VectorXd heights(const Eigen::MatrixXd& columns, Index threads) {
    const std::vector<Points> groups = place_all(columns);
    const Units slices{rows_, (std::max)(16 * rows_per_chunk, rows_ / 256)};
    std::vector<std::vector<Lanes>> parts(static_cast<std::size_t>(slices.count()));
    Threads(threads).for_each(slices.count(), [&](Index slice) {
      parts[static_cast<std::size_t>(slice)] = RowModel(*this).sum_over(groups, slices[slice]);
    });
    std::vector<Lanes> sums;
    for (const Points& points : groups) {
      Lanes sum = 0.0;
      for (const std::vector<Lanes>& part : parts) sum += part[sums.size()];
      sums.push_back(points.log_prior + select(points.possible, sum, 0));
    }
    *rows_read_ += rows_;
    return first_lanes(sums, columns.cols());
  }

 private:
  // A batch stays in cache while a second point, or a plain function's next lane, reads it again.
  static constexpr std::size_t batch_size = 64;
  using Values = std::array<Lanes, batch_size>;

  template <class Use>
  void in_batches(std::span<const RowRange> ranges, const Use& use) {
    for (std::size_t first = 0; first < ranges.size(); first += batch_size) {
      use(ranges.subspan(first, (std::min)(batch_size, ranges.size() - first)));
    }
    *rows_read_ += rows_in(ranges);
  }

  std::span<const Lanes> score(const Points& points, std::span<const RowRange> batch, Values& out) {
    if (any(points.possible)) likelihood_(points.natural, bits(points.possible), batch, out.data());
    return {out.data(), batch.size()};
  }

  std::vector<Lanes> sum_over(const std::vector<Points>& groups, RowRange rows) {
    std::vector<Lanes> sums(groups.size(), 0.0);
    for (Index begin = rows.begin; begin < rows.end; begin += rows_per_chunk) {
      const RowRange chunk{begin, (std::min)(rows.end, begin + rows_per_chunk)};
      for (std::size_t g = 0; g < groups.size(); ++g) {
        sums[g] += score(groups[g], {&chunk, 1}, values_[0])[0];
      }
    }
    return sums;
  }

  std::vector<Points> place_all(const Eigen::MatrixXd& columns) {
    std::vector<Points> groups;
    Vector<Lanes> position(columns.rows());
    for (Index first = 0; first < columns.cols(); first += lane_count) {
      for (int i = 0; i < lane_count; ++i) {
        const Index column = (std::min)(first + i, columns.cols() - 1);
        for (Index j = 0; j < columns.rows(); ++j) lane(position[j], i) = columns(j, column);
      }
      place(position, groups.emplace_back());
    }
    return groups;
  }

  static Eigen::VectorXd first_lanes(const std::vector<Lanes>& groups, Index count) {
    return Eigen::VectorXd::Map(groups.front().array().data(), count);
  }

  const Parameters* parameters_;
  Index rows_;
  std::function<Lanes(const Vector<Lanes>&, const Mask&)> prior_;
  std::function<void(const Vector<Lanes>&, unsigned, std::span<const RowRange>, Lanes*)>
      likelihood_;
  std::shared_ptr<std::atomic<std::int64_t>> rows_read_ =
      std::make_shared<std::atomic<std::int64_t>>(0);
  Vector<Lanes> free_;
  std::array<Values, 2> values_{};
};

/// The value of one chain, which fills every lane, or those of sixteen.
template <RealType Real>
Real narrowed(const Lanes& values) {
  if constexpr (std::same_as<Real, Lanes>) {
    return values;
  } else {
    return lane(values, 0);
  }
}

/// A subset's density, as a target in free coordinates. `Model` is `RowModel`: as a template
/// parameter, here and elsewhere, it spares programs without rows the compiling of these samplers.
template <class Model>
struct SubsetTarget {
  const Model& model;
  const Subset& subset;
};

template <class Model, RealType Real, class PointShape>
class Caller<SubsetTarget<Model>, Real, PointShape> {
 public:
  Caller(SubsetTarget<Model>& target, Index /*size*/)
      : model_(target.model), subset_(&target.subset) {}

  [[gnu::noinline]] Real operator()(const Vector<Real>& position, const MaskOf<Real>& /*wanted*/) {
    model_.place(position, points_);
    return narrowed<Real>(model_.log_density(points_, *subset_));
  }

 private:
  Model model_;
  const Subset* subset_;
  typename Model::Points points_{};
};

}  // namespace hastings::detail
