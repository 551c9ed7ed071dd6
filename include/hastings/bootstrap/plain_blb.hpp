// The bag of little bootstraps (Kleiner, Talwalkar, Sarkar and Jordan 2014), for any statistic that
// takes weighted rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <type_traits>
#include <vector>

#include "hastings/bootstrap/resampling.hpp"
#include "hastings/math/spans.hpp"
#include "hastings/model/rows.hpp"
#include "hastings/run/plan.hpp"
#include "hastings/run/threads.hpp"

namespace hastings {

/// Rows of the caller's data, each with the number of times that it counts. It is a view.
class WeightedRows {
 public:
  WeightedRows(const std::vector<detail::RowRange>& ranges, const std::vector<double>& weights)
      : ranges_(ranges.data()), weights_(weights.data()), count_(ranges.size()) {}

  /// Calls `visit(row, weight)` for each row that counts, in the order of the data.
  template <std::invocable<Index, double> Visit>
  void for_each(Visit&& visit) const {
    for (std::size_t r = 0; r < count_; ++r) {
      if (weights_[r] == 0) continue;
      for (Index i = ranges_[r].begin; i < ranges_[r].end; ++i) visit(i, weights_[r]);
    }
  }

  /// The sum of `weight * value(row)`.
  template <std::invocable<Index> Value>
  [[nodiscard]] double sum(Value&& value) const {
    double total = 0;
    for_each([&](Index row, double weight) { total += weight * value(row); });
    return total;
  }

  /// The number of rows in the data, unless blocks are resampled and the last one is short.
  [[nodiscard]] double total_weight() const {
    return sum([](Index /*row*/) { return 1.0; });
  }

 private:
  const detail::RowRange* ranges_;
  const double* weights_;
  std::size_t count_;
};

/// A function of `WeightedRows` that returns a number or an Eigen column vector.
template <class F>
concept WeightedStatistic =
    detail::Arithmetic<std::remove_cvref_t<std::invoke_result_t<F&, const WeightedRows&>>> ||
    ColumnOfDoubles<std::remove_cvref_t<std::invoke_result_t<F&, const WeightedRows&>>>;

struct BlbOptions {
  /// Unset: until the average over bags is steady, up to 100.
  std::optional<Amount> bags = {};
  /// For each bag. Unset: until its standard errors and intervals are steady, up to 1000.
  std::optional<Amount> replicates = {};
  /// A bag has n^exponent rows.
  double exponent = 0.7;
  /// Blocks of this many consecutive rows are what is drawn, and what n counts.
  Amount block_size = 1;
  /// What the intervals should cover.
  double level = 0.95;
  /// Steady means within this share of the values after each of the last 20 replicates, or 3 bags.
  double tolerance = 0.05;
  std::optional<std::uint64_t> seed = {};
  /// With more than one, the statistic is called from several threads at once.
  Amount threads = 1;
};

/// Each vector has one element for each of the statistic's.
struct BlbResult {
  /// The statistic of all rows.
  Eigen::VectorXd estimate;
  Eigen::VectorXd std_error;
  Eigen::VectorXd lower;
  Eigen::VectorXd upper;
  Index bags = 0;
  /// Rows, or blocks.
  Index bag_size = 0;
  /// Over all bags.
  Index replicates = 0;
  /// False if bags or replicates ran up to their cap before they were steady.
  bool is_steady = true;
  std::uint64_t seed = 0;
};

namespace detail {

/// Running values of a measure of quality: a row for each element of the statistic, with its
/// standard error and the offsets of its interval's ends.
template <class Matrix>
class QualityHistory {
 public:
  void add(Matrix quality) { values_.push_back(std::move(quality)); }
  [[nodiscard]] const Matrix& latest() const { return values_.back(); }

  [[nodiscard]] bool is_steady(Index window, double tolerance) const {
    if (std::ssize(values_) <= window) return false;
    return std::all_of(values_.end() - 1 - window, values_.end() - 1, [&](const auto& earlier) {
      for (Index j = 0; j < earlier.rows(); ++j) {
        const auto change = [&](Index k) { return std::abs(earlier(j, k) - latest()(j, k)); };
        if (change(0) > tolerance * latest()(j, 0)) return false;
        if (change(1) + change(2) > tolerance * (latest()(j, 2) - latest()(j, 1))) return false;
      }
      return true;
    });
  }

 private:
  std::vector<Matrix> values_;
};

/// Interpolates so that a further value falls below the result with probability `p`, on average.
/// The usual rule would make intervals from 100 replicates cover 93% in place of 95%.
inline double predictive_quantile(const std::vector<double>& sorted, double p) {
  const auto last = static_cast<double>(sorted.size() - 1);
  const double place = std::clamp(p * (last + 2) - 1, 0.0, last);
  const auto below = static_cast<std::size_t>(std::fmin(place, last - 1));
  return sorted[below] + (place - static_cast<double>(below)) * (sorted[below + 1] - sorted[below]);
}

template <class Statistic>
class Blb {
 public:
  Blb(Index rows, Statistic& statistic, const BlbOptions& options)
      : statistic_(statistic),
        options_(options),
        plan_({.seed = options.seed, .threads = options.threads}, 1, 1),
        units_(checked_units(rows, options.block_size)),
        bag_size_((std::max)(Index{2}, units_.count_to_the(options.exponent))),
        max_bags_(checked_whole("bags", double{options.bags.value_or(100)}, 1)) {
    if (units_.count() < 2) fail("a bootstrap needs at least 2 rows or blocks, and has 1");
    if (!(options.level > 0 && options.level < 1)) {
      fail("level is ", options.level, ", but must be between 0 and 1");
    }
    if (!(options.tolerance > 0))
      fail("tolerance is ", options.tolerance, ", but must be positive");
    // With fewer than this, the interval's ends would lie beyond the replicates.
    const double least = std::ceil(2 / (1 - options.level));
    least_replicates_ = static_cast<Index>(least);
    max_replicates_ = checked_whole(
        "replicates", double{options.replicates.value_or(std::fmax(1000, 4 * least))}, 2);
  }

  BlbResult run() {
    const std::vector<RowRange> all(1, {0, units_.rows});
    const std::vector<double> once(1, 1.0);
    BlbResult result;
    result.estimate = evaluate({all, once}, "all rows");
    size_ = result.estimate.size();
    result.bag_size = bag_size_;
    result.seed = plan_.seed;

    // Bags are made a round at a time and counted in order, so threads don't change the result.
    QualityHistory<Eigen::MatrixXd> history;
    Eigen::MatrixXd sum = spans::filled(size_, 3, 0);
    bool is_steady = false;
    while (result.bags < max_bags_ && !is_steady) {
      std::vector<Bag> round(
          static_cast<std::size_t>((std::min)(plan_.threads, max_bags_ - result.bags)));
      Threads(plan_.threads).run(std::ssize(round), [&](Index i) {
        round[static_cast<std::size_t>(i)] = assess_bag(result.bags + i);
      });
      for (const Bag& bag : round) {
        if (is_steady) break;
        result.replicates += bag.replicates;
        result.is_steady = result.is_steady && bag.is_steady;
        spans::add_scaled(spans::all(sum), 1, spans::all(bag.quality));
        Eigen::MatrixXd mean = sum;
        spans::scale(spans::all(mean), 1 / static_cast<double>(++result.bags));
        history.add(std::move(mean));
        // Bags that have all missed a rare event agree on 0, which is no reason to stop.
        is_steady = !options_.bags && history.is_steady(3, options_.tolerance) &&
                    spans::range(spans::column(sum, 0)).least > 0;
      }
    }
    result.is_steady = result.is_steady && (is_steady || options_.bags.has_value());
    result.std_error = spans::copy_of(spans::column(history.latest(), 0));
    result.lower = result.upper = result.estimate;
    spans::add_scaled(spans::all(result.lower), 1, spans::column(history.latest(), 1));
    spans::add_scaled(spans::all(result.upper), 1, spans::column(history.latest(), 2));
    return result;
  }

 private:
  struct Bag {
    Eigen::MatrixXd quality;
    Index replicates = 0;
    bool is_steady = false;
  };

  Eigen::VectorXd evaluate(const WeightedRows& rows, const char* where) const {
    Eigen::VectorXd value;
    if constexpr (Arithmetic<std::remove_cvref_t<decltype(statistic_(rows))>>) {
      value.setConstant(1, static_cast<double>(statistic_(rows)));
    } else {
      value = statistic_(rows);
    }
    if (value.size() == 0) fail("the statistic is an empty vector");
    if (size_ > 0 && value.size() != size_) {
      fail("the statistic has ", size_, " elements for all rows, but ", value.size(), " for ",
           where);
    }
    if (!value.allFinite()) fail<std::domain_error>("the statistic is NaN or infinite for ", where);
    return value;
  }

  /// Bags' own estimates scatter far more than the standard error, so only offsets from them count.
  [[nodiscard]] Bag assess_bag(Index number) const {
    constexpr const char* where = "a bag, which a larger exponent would give more rows";
    Dice dice(plan_.seed, number);
    const std::vector<RowRange> ranges = draw_bag(units_, bag_size_, dice);
    std::vector<double> weights(
        ranges.size(), static_cast<double>(units_.count()) / static_cast<double>(bag_size_));
    const Eigen::VectorXd own = evaluate({ranges, weights}, where);
    const Multinomial multinomial(units_.count(), bag_size_);

    std::vector<std::vector<double>> offsets(static_cast<std::size_t>(size_));
    QualityHistory<Eigen::MatrixXd> history;
    Bag bag;
    while (bag.replicates < max_replicates_ && !bag.is_steady) {
      multinomial(dice, weights);
      const Eigen::VectorXd offset = evaluate({ranges, weights}, where) - own;
      Index j = 0;
      for (std::vector<double>& sorted : offsets) {
        sorted.insert(std::upper_bound(sorted.begin(), sorted.end(), offset[j]), offset[j]);
        ++j;
      }
      if (++bag.replicates < (options_.replicates ? max_replicates_ : least_replicates_)) continue;
      history.add(quality_of(offsets));
      bag.is_steady = options_.replicates || history.is_steady(20, options_.tolerance);
    }
    bag.quality = history.latest();
    return bag;
  }

  [[nodiscard]] Eigen::MatrixXd quality_of(const std::vector<std::vector<double>>& offsets) const {
    Eigen::MatrixXd quality(size_, 3);
    Index j = 0;
    for (const std::vector<double>& sorted : offsets) {
      const auto count = static_cast<double>(sorted.size());
      const double mean = std::accumulate(sorted.begin(), sorted.end(), 0.0) / count;
      double squares = 0;
      for (const double offset : sorted) squares += (offset - mean) * (offset - mean);
      quality(j, 0) = std::sqrt(squares / (count - 1));
      quality(j, 1) = predictive_quantile(sorted, (1 - options_.level) / 2);
      quality(j++, 2) = predictive_quantile(sorted, (1 + options_.level) / 2);
    }
    return quality;
  }

  Statistic& statistic_;
  BlbOptions options_;
  Plan plan_;
  Units units_;
  Index bag_size_;
  Index max_bags_;
  Index least_replicates_ = 0;
  Index max_replicates_ = 0;
  Index size_ = 0;
};

}  // namespace detail

/// The statistic of `rows` rows, with the bootstrap's standard errors and percentile intervals.
/// It is computed once on all rows, and otherwise only on small bags of them.
template <detail::Arithmetic Count, WeightedStatistic Statistic>
BlbResult bag_of_little_bootstraps(Count rows, Statistic&& statistic,
                                   const BlbOptions& options = {}) {
  const Index count = detail::checked_whole("the number of rows", rows, 1);
  return detail::Blb<std::remove_reference_t<Statistic>>(count, statistic, options).run();
}

}  // namespace hastings
