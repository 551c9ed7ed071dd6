// A kernel written outside the library: Neal's (2003) slice sampler, one coordinate at a time.
// Chains, threads, the stopping rule, diagnostics and checkpoints all come from the runner.
#include <hastings/hastings.hpp>
#include <iostream>

namespace hs = hastings;

struct Slice {
  double width = 2;

  template <class Point>
  hs::MetropolisState<Point> init(auto& /*scorer*/, const Point& start) const {
    return {start, start};  // the current point, and a candidate
  }

  hs::Step<double> step(auto& scorer, auto& state, hs::Stream<double>& stream) const {
    for (hs::Index j = 0; j < state.current.position.size(); ++j) {
      const double x = state.current.position[j];
      const double level = state.current.log_density - stream.exponential();
      const auto is_inside = [&](double value) {
        state.candidate.position[j] = value;
        scorer.score(state.candidate);
        return state.candidate.log_density >= level;
      };
      state.candidate = state.current;

      // Step out at most 100 times, split at random between the ends to keep the move reversible.
      double left = x - width * stream.uniform();
      double right = left + width;
      const auto left_steps = static_cast<int>(100 * stream.uniform());
      for (int i = 0; i < left_steps && is_inside(left); ++i) left -= width;
      for (int i = left_steps + 1; i < 100 && is_inside(right); ++i) right += width;

      // Shrink towards x until a draw falls inside.
      while (!is_inside(hs::uniform_rng(left, right, stream))) {
        (state.candidate.position[j] < x ? left : right) = state.candidate.position[j];
      }
      state.current = state.candidate;
    }
    return {.accepted = true};
  }
};

int main() {
  const hs::Parameters start{{"mu", 1.0, hs::positive}, {"x", 0.0}};
  const auto target = [](const Eigen::VectorXd& p) {
    return hs::gamma_lpdf(p[0], 3, 1) + hs::normal_lpdf(p[1], p[0], 1);
  };
  const auto exact_draw = [](hs::Stream<double>& stream) {
    const double mu = hs::gamma_rng(3, 1, stream);
    return Eigen::Vector2d{mu, hs::normal_rng(mu, 1, stream)};
  };

  const hs::Invariance check = hs::check_invariance(target, start, Slice{}, exact_draw);
  const hs::Fit fit = hs::sample(target, start, Slice{}, {.threads = hs::all_cores});
  std::cout << check << fit;
  return check.passed() && fit.converged() ? 0 : 1;
}
