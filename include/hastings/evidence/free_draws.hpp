// Posterior draws in free coordinates, checked and split as the estimators need them.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hastings/adaptation/shape.hpp"
#include "hastings/evidence/average.hpp"
#include "hastings/evidence/inputs.hpp"
#include "hastings/kernels/pseudo_marginal_report.hpp"
#include "hastings/kernels/tempering_report.hpp"
#include "hastings/run/fit.hpp"

namespace hastings::detail {

template <class Real = Lanes>
class FreeDraws {
 public:
  explicit FreeDraws(const Fit& fit)
      : parameters_(fit.parameters()), chains_(fit.chain_count()), seed_(fit.seed()) {
    if (fit.is_approximate()) {
      fail(
          "this fit's kernel only approximates the posterior, so its draws give no evidence: "
          "sample with the default kernel");
    }
    if (fit.has_report<TemperingReport>()) {
      tempering_ = fit.report<TemperingReport>();
      doubts_ = tempering_->complaints(fit.draw_count() * fit.thin());
    }
    // An estimated likelihood's chains hold only noisy densities.
    if (!fit.has_report<PseudoMarginalReport>()) last_points_ = last_points_of(fit);
    set_free(fit.draws());
  }

  explicit FreeDraws(const ExternalDraws& external) : parameters_(external.parameters) {
    const Eigen::MatrixXd& draws = external.draws;
    const double chains = external.chains;
    if (draws.size() == 0) fail("there are no draws to estimate the evidence from");
    if (!(chains >= 1 && chains == std::floor(chains) &&
          std::fmod(static_cast<double>(draws.rows()), chains) == 0)) {
      fail("chains is ", chains, ", which doesn't divide the ", draws.rows(), " draws equally");
    }
    chains_ = static_cast<Index>(chains);
    if (parameters_.size() == 0) parameters_.add({"x", spans::filled(draws.cols(), 0)});
    if (parameters_.size() != draws.cols()) {
      fail("the draws have ", draws.cols(), " columns, but the parameters have ",
           parameters_.size(), " values");
    }
    for (Index i = 0; i < draws.rows(); ++i) {
      seed_ = split_mix(seed_, std::bit_cast<std::uint64_t>(draws(i, 0)));
    }
    set_free(draws);
  }

  [[nodiscard]] const Parameters& parameters() const { return parameters_; }
  /// One row for each draw, chain after chain.
  [[nodiscard]] const Eigen::MatrixXd& points() const { return points_; }
  [[nodiscard]] Index dimension() const { return points_.cols(); }
  [[nodiscard]] Index chains() const { return chains_; }
  [[nodiscard]] std::uint64_t seed() const { return seed_; }
  [[nodiscard]] const std::optional<TemperingReport>& tempering() const { return tempering_; }
  /// Empty unless the sampler's own log densities are known.
  [[nodiscard]] const LastPoints& last_points() const { return last_points_; }
  /// Whether those are enough to show which target the draws are from.
  [[nodiscard]] bool are_vouched_for() const { return last_points_.positions.cols() >= 2; }

  /// Reasons not to trust anything that is estimated from these draws.
  [[nodiscard]] const std::vector<std::string>& doubts() const { return doubts_; }
  /// The least ESS of any coordinate.
  [[nodiscard]] double ess() const { return ess_; }
  /// Whether each half of a chain is long enough to have an ESS.
  [[nodiscard]] bool can_be_split() const { return length() >= 2 * min_ess_length; }

  /// A density is fitted to the first half of each chain, and the second half is averaged over.
  [[nodiscard]] std::vector<Index> first_halves() const { return rows(0, length() / 2); }
  [[nodiscard]] std::vector<Index> second_halves() const { return rows(length() / 2, length()); }
  [[nodiscard]] std::vector<Index> all_rows() const { return rows(0, length()); }

  /// One draw in free coordinates, and on the natural scale.
  [[nodiscard]] Values point(Index row) const {
    Values result(dimension());
    for (Index j = 0; j < dimension(); ++j) result[j] = points_(row, j);
    return result;
  }
  [[nodiscard]] auto natural(Index row) const {
    Eigen::VectorXd result(parameters_.size());
    parameters_.constrain(as_vector(point(row)), result);
    return result;
  }
  [[nodiscard]] Index last_row() const { return points_.rows() - 1; }

  /// The function at these rows. It is spared those that repeat the row before.
  [[nodiscard]] Values evaluate(const Integrand& function, const std::vector<Index>& at) const {
    std::vector<Index> distinct;
    std::vector<Index> sources(at.size());
    for (std::size_t i = 0; i < at.size(); ++i) {
      if (i == 0 || !are_equal(at[i], at[i - 1])) distinct.push_back(at[i]);
      sources[i] = std::ssize(distinct) - 1;
    }
    const Values values = at_rows(chosen_rows(points_, distinct), function);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::isfinite(values[i])) continue;
      fail<std::domain_error>("the log density is ", values[i], " at the draw ",
                              parameters_.describe(natural(distinct[i])),
                              ", so the draws are not from this target");
    }
    return chosen_values(values.data(), sources);
  }

 private:
  static constexpr double largest_rhat = 1.05;

  [[nodiscard]] Index length() const { return points_.rows() / chains_; }

  [[nodiscard]] std::vector<Index> rows(Index from, Index to) const {
    std::vector<Index> result;
    result.reserve(chains_ * (to - from));
    for (Index c = 0; c < chains_; ++c) {
      for (Index t = from; t < to; ++t) result.push_back(c * length() + t);
    }
    return result;
  }

  [[nodiscard]] bool are_equal(Index a, Index b) const {
    for (Index j = 0; j < dimension(); ++j) {
      if (points_(a, j) != points_(b, j)) return false;
    }
    return true;
  }

  /// Works in place: a parameter's free columns never lie after its natural ones.
  void set_free(Eigen::MatrixXd draws) {
    points_ = std::move(draws);
    Index from = 0;
    Index to = 0;
    std::vector<std::string> names;
    for (const Parameter& parameter : parameters_) {
      const Index size = free_size(parameter.constraint(), parameter.size());
      const bool is_discrete = parameter.constraint().is_discrete();
      if (!is_discrete) check_limits(parameter, from);
      unconstrain_columns(parameter, from, to);
      if (is_discrete) spread_over_cells(to, size);
      for (Index i = 0; i < size; ++i) names.push_back(parameter.name_of(i));
      from += parameter.size();
      to += size;
    }
    if (to < from) {
      Eigen::MatrixXd fewer(points_.rows(), to);
      std::copy_n(points_.data(), fewer.size(), fewer.data());
      points_ = std::move(fewer);
    }
    check_mixing(names);
  }

  void unconstrain_columns(const Parameter& parameter, Index from, Index to) {
    const Constraint& constraint = parameter.constraint();
    const spans::Input values{&points_(0, from), parameter.size() * points_.rows()};
    if (is_unconstrained(constraint) && from == to && std::isfinite(spans::sum(values))) return;
    Values natural(parameter.size());
    Values free(free_size(constraint, parameter.size()));
    for (Index i = 0; i < points_.rows(); ++i) {
      for (Index j = 0; j < parameter.size(); ++j) natural[j] = points_(i, from + j);
      unconstrain(constraint, parameter.size(), natural.data(), free.data());
      for (Index j = 0; j < std::ssize(free); ++j) {
        if (!std::isfinite(free[j])) {
          fail(parameter.name_of(j), " is ", natural[j], " in row ", i,
               " of the draws, but must be finite and strictly within its constraint");
        }
        points_(i, to + j) = free[j];
      }
    }
  }

  /// A whole number's free coordinate is uniform on the cell around it, and draws hold only the
  /// centre.
  void spread_over_cells(Index first, Index count) {
    Stream<double> stream = stream_for<double>(split_mix(seed_, first + 1), Purpose::cells);
    double* const values = &points_(0, first);
    for (Index i = 0; i < count * points_.rows(); ++i) values[i] += stream.uniform() - 0.5;
  }

  void check_limits(const Parameter& parameter, Index from) {
    for (Index j = 0; j < parameter.size(); ++j) {
      if (!is_often_at_limit(spans::column(points_, from + j), parameter.constraint())) continue;
      doubts_.push_back(message("The draws of ", parameter.name_of(j),
                                " reach the limits of a double: the posterior may be improper."));
      return;
    }
  }

  /// The larger split R-hat of location and of scale. Ranks would cost as much as an estimator, so
  /// heavy tails are tamed by a bounded function instead.
  double rhat_of(const double* column, SplitChains& halves) const {
    Eigen::VectorXd some(255);
    for (Index i = 0; i < some.size(); ++i) some[i] = column[i * points_.rows() / some.size()];
    const double centre = median(some);
    for (Index i = 0; i < some.size(); ++i) some[i] = std::abs(some[i] - centre);
    const double scale = 2 * median(some);
    const auto tame = [=](double x) { return (x - centre) / (std::abs(x - centre) + scale); };
    load_halves(halves, column, points_.rows(), chains_, tame);
    const double of_location = halves.rhat();
    load_halves(halves, column, points_.rows(), chains_,
                [&](double x) { return std::abs(tame(x)); });
    return std::fmax(of_location, halves.rhat());
  }

  void check_mixing(const std::vector<std::string>& names) {
    if (!can_be_split()) {
      doubts_.push_back(message("Too few draws: each chain needs at least ", 2 * min_ess_length,
                                ", and has ", length(), "."));
      return;
    }
    std::vector<std::string> unmixed;
    SplitChains halves;
    for (Index j = 0; j < dimension(); ++j) {
      if (!(rhat_of(&points_(0, j), halves) < largest_rhat)) unmixed.push_back(names[j]);
      ess_ = std::fmin(ess_, effective_size(&points_(0, j), points_.rows(), chains_));
    }
    if (!unmixed.empty()) {
      doubts_.push_back(message("The chains disagree: R-hat is not below ", largest_rhat, " for ",
                                list_text(unmixed, 3), "."));
    }
    const Index needed = 100 + 2 * dimension();
    if (ess_ < static_cast<double>(needed)) {
      doubts_.push_back(message("Too few draws: the least ESS is ", ess_text(ess_), ", and ",
                                needed, " are needed in this dimension."));
    }
  }

  Parameters parameters_;
  Index chains_ = 1;
  std::uint64_t seed_ = 0;
  std::optional<TemperingReport> tempering_;
  LastPoints last_points_;
  Eigen::MatrixXd points_;
  std::vector<std::string> doubts_;
  double ess_ = infinity;
};

}  // namespace hastings::detail
