// Checks that a kernel leaves a known target invariant.
#pragma once

#include <cmath>
#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "hastings/diagnostics/features.hpp"
#include "hastings/run/population_methods.hpp"
#include "hastings/sample.hpp"

namespace hastings {

struct InvarianceOptions {
  /// Exact draws to start from. A bias of about 3 / sqrt(draws) in a probability is seen.
  Amount draws = 20'000;
  /// Steps from each.
  Amount steps = 8;
  std::uint64_t seed = 1;
};

/// The verdict of `check_invariance`.
struct Invariance {
  /// A sound kernel exceeds this in fewer than one check in 10,000, up to 15 parameters.
  static constexpr double z_limit = 5;

  /// The largest change, in standard errors, and what it is a change in.
  double worst_z = 0;
  std::string worst = {};
  /// A breach of the rules for kernels, if there was one.
  std::string fault = {};

  [[nodiscard]] bool passed() const { return fault.empty() && worst_z < z_limit; }

  friend std::ostream& operator<<(std::ostream& out, const Invariance& result) {
    if (!result.fault.empty()) return out << "FAILED: " << result.fault << ".\n";
    return out << (result.passed() ? "Passed" : "FAILED") << ": the largest change is "
               << detail::fixed_text(result.worst_z, 1) << " standard errors, in " << result.worst
               << ".\n";
  }
};

namespace detail {

inline void note_change(Invariance& result, const std::string& name, double change, double error) {
  const double z = change == 0 ? 0 : std::abs(change) / error;
  if (z <= result.worst_z && !result.worst.empty()) return;
  result.worst_z = z;
  result.worst = name;
}

template <class Array>
double error_of_mean(const Array& x) {
  return std::sqrt((x - x.mean()).square().mean() / static_cast<double>(x.size() - 1));
}

/// `after` is either paired with `exact` row by row, or holds `chains` independent chains.
template <class Matrix>
void compare(Invariance& result, const Matrix& exact, const Matrix& after,
             const std::vector<std::string>& names, Index chains = 0) {
  const RankFeatures features(exact, names);
  using Array = Eigen::ArrayX<typename Matrix::Scalar>;
  std::vector<Array> expected;
  features.for_each(exact, [&](const std::string&, Array x) { expected.push_back(std::move(x)); });
  auto before = expected.begin();
  features.for_each(after, [&](const std::string& name, const Array& x) {
    const double error =
        chains == 0
            ? error_of_mean<Array>(x - *before)
            : std::hypot(
                  error_of_mean(*before),
                  error_of_mean<Array>(x.reshaped(x.size() / chains, chains).colwise().mean()));
    note_change(result, name, x.mean() - before->mean(), error);
    ++before;
  });
}

/// Steps a frozen kernel from each exact draw, whose last column gets the log density.
template <class K, class S, class Matrix>
Invariance step_from_each(const K& kernel, S& scorer, const Parameters& parameters, Matrix exact,
                          Index steps, Stream<double>& stream) {
  Invariance result;
  const Index size = parameters.size();
  exact.conservativeResize(Eigen::NoChange, size + 1);
  Matrix after = exact;
  for (Index i = 0; i < exact.rows() && result.fault.empty(); ++i) {
    const Eigen::VectorXd draw = exact.row(i).head(size);
    NaturalMove<double> move(parameters);
    move.to = draw;
    auto point = scorer.point_at(spans::filled(parameters.free_size(), 0));
    move.end(parameters, point.position, stream);
    scorer.score(point);
    if (!std::isfinite(point.log_density)) {
      fail("the target has no density at the exact draw ", parameters.describe(draw));
    }
    exact.row(i) << point.natural().transpose(), point.log_density;
    auto state = kernel.init(scorer, point);
    for (Index t = 0; t < steps; ++t) {
      const bool accepted = kernel.step(scorer, state, stream).accepted;
      if (!accepted && state.current.natural() != point.natural()) {
        result.fault = "a step moved the chain, but didn't say accepted";
      }
      point.position = state.current.position;
      scorer.score(point);
      if (!(std::abs(point.log_density - state.current.log_density) <=
            1e-9 * (1 + std::abs(point.log_density)))) {
        result.fault = "a step left a log density that is not that of its point";
      }
    }
    after.row(i) << point.natural().transpose(), point.log_density;
  }
  if (result.fault.empty() && after == exact) result.fault = "the kernel never moved";
  std::vector<std::string> names = parameters.names();
  names.emplace_back("the log density");
  if (result.fault.empty()) compare(result, exact, after, names);
  return result;
}

}  // namespace detail

/// Starts chains at exact draws from the target, takes a few steps, and tests that their
/// distribution has not changed. `draw(stream)` returns one exact draw on the natural scale: a
/// number or a vector. The kernel need not reach the whole target, so parts can be checked alone.
/// `Tempering` and `Ensemble` hold more than a point, so a whole run of theirs is compared instead.
template <Start S, Target<S> T, KernelFor<T, S> K, std::invocable<Stream<double>&> DrawExactly>
Invariance check_invariance(T&& target, const S& start, const K& kernel, DrawExactly draw,
                            const InvarianceOptions& options = {}) {
  using PointShape = detail::ShapeOf<S>;
  const Parameters parameters = detail::parameters_of(start);
  if (!(options.draws >= 100 && options.draws <= 1e8 && options.steps >= 1 &&
        options.steps <= 1e8)) {
    detail::fail("an invariance check needs 100 to 1e8 draws, and 1 to 1e8 steps");
  }
  Stream<double> stream(~options.seed);
  Eigen::MatrixXd exact(static_cast<Index>(options.draws), parameters.size());
  for (Index i = 0; i < exact.rows(); ++i) {
    const Eigen::VectorXd values = Parameter("an exact draw", draw(stream)).start();
    if (values.size() != exact.cols()) {
      detail::fail("an exact draw has ", values.size(), " values, but the start has ",
                   exact.cols());
    }
    for (Index j = 0; j < values.size(); ++j) exact(i, j) = values[j];
  }

  if constexpr (detail::RunsAlone<K>) {
    constexpr Index chains = 128;  // enough that the spread of their means is well known
    const Fit fit = hastings::sample(target, start, kernel,
                                     {.chains = chains,
                                      .draws = std::ceil(options.draws / 32),
                                      .thin = std::floor(options.steps),
                                      .seed = options.seed});
    Invariance result;
    detail::compare(result, exact, fit.draws(), parameters.names(), chains);
    return result;
  } else {
    // A short warm-up gives the self-tuning parts something like their real settings.
    auto bound = detail::bind_whole<PointShape>(kernel, parameters);
    const detail::Plan plan({.seed = options.seed}, parameters.size(), lane_count);
    detail::Chains<std::remove_reference_t<T>, PointShape, false> chains(target, parameters, plan);
    detail::WarmupBudget budget(bound.moved_by(detail::Mover::library).empty() ? 0 : 1000, 0);
    const auto frozen = detail::Warmup<decltype(bound)>::run(bound, chains, budget);
    detail::ScalarScorer<T, S> scorer(target, parameters);
    return detail::step_from_each(frozen, scorer, parameters, std::move(exact),
                                  static_cast<Index>(options.steps), stream);
  }
}

}  // namespace hastings
