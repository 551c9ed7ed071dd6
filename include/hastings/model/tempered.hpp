// A posterior whose likelihood is raised to a power. The prior and the Jacobian never are.
#pragma once

#include <vector>

#include "hastings/math/elementary.hpp"
#include "hastings/model/scorer.hpp"

namespace hastings::detail {

template <class UserPosterior>
struct Tempered {
  UserPosterior* posterior;
};

template <class UserPosterior>
inline constexpr bool runs_on_lanes<Tempered<UserPosterior>> =
    runs_on_lanes<std::remove_const_t<UserPosterior>>;

/// Keeps the two parts of its density, so that a change of power needs no evaluation.
template <class Plain, RealType Real>
struct TemperedPoint : Plain {
  /// The log prior and the log Jacobian.
  Real log_reference = 0.0;
  Real log_likelihood = 0.0;

  /// At a power of 0 a chain roams the whole prior, even where the likelihood is 0.
  HASTINGS_INLINE void temper(double beta) {
    this->log_density = beta > 0 ? log_reference + beta * log_likelihood : log_reference;
  }

  template <class Visit>
  HASTINGS_INLINE void pair_with(TemperedPoint& other, const Visit& visit) {
    Plain::pair_with(other, visit);
    visit(log_reference, other.log_reference);
    visit(log_likelihood, other.log_likelihood);
  }
};

template <class UserPosterior, RealType Real, class PointShape>
class Scorer<Tempered<UserPosterior>, Real, PointShape>
    : public BasicScorer<UserPosterior, Real, PointShape> {
  using Whole = BasicScorer<UserPosterior, Real, PointShape>;

 public:
  using Point = TemperedPoint<typename Whole::Point, Real>;

  Scorer(Tempered<UserPosterior>& target, const Parameters& parameters,
         Index chains = width_of<Real>)
      : Whole(*target.posterior, parameters, chains),
        prior_(target.posterior->log_prior, parameters, chains),
        chains_(static_cast<int>(chains)) {}

  /// The point of each rung, between the stages of a run.
  std::vector<Point> rungs;

  [[nodiscard]] int chains() const { return chains_; }
  [[nodiscard]] double beta() const { return beta_; }
  void set_beta(double beta) { beta_ = beta; }

  [[nodiscard]] Point point_at(const Eigen::VectorXd& position) const {
    return {Whole::point_at(position)};
  }

  [[gnu::flatten, gnu::noinline]] void score(Point& point) {
    prior_.score(point);
    point.log_reference = point.log_density;
    const MaskOf<Real> possible = point.log_reference > -infinity;
    const Real value =
        select(possible, this->caller().likelihood()(point.natural(), possible), -infinity);
    // NaNs in the prior's far tails say nothing about the draws, so only the last rung counts them.
    if (!all(value < infinity && point.log_reference < infinity)) [[unlikely]] {
      if (beta_ == 1 || any(value == infinity)) report_on(point);
    }
    point.log_likelihood = select(value < infinity, value, -infinity);
    point.temper(beta_);
  }

 private:
  [[gnu::noinline, gnu::cold]] void report_on(Point& point) { Whole::score(point); }

  BasicScorer<decltype(UserPosterior::log_prior), Real, PointShape> prior_;
  int chains_;
  double beta_ = 1;
};

}  // namespace hastings::detail
