// The integral of a prior, which turns the integral of a posterior into a marginal likelihood.
//
// No sampler can be trusted to explore a wide or hierarchical prior, but priors are built from
// simple parts. So this finds the parts and integrates them, and samples only what has none.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "hastings/evidence/bridge.hpp"
#include "hastings/evidence/elimination.hpp"
#include "hastings/sample.hpp"

namespace hastings::detail {

template <class Real = Lanes>
class PriorIntegrator {
 public:
  /// Draws from a density, given a start and options.
  using Sample = Fit (*)(const Integrand&, const Eigen::VectorXd&, const Options&);

  /// `origin` is a point of the support, in free coordinates.
  PriorIntegrator(const Parameters& parameters, Values origin, std::uint64_t seed, Sample sample)
      : axes_(axes_of(parameters)),
        origin_(std::move(origin)),
        seed_(seed),
        stream_(stream_for<double>(seed, Purpose::prior)),
        sample_(sample) {}

  LogEstimate operator()(const Integrand& log_prior) {
    const Surface surface{[&](const Vector<Real>& x, const Mask& wanted) {
                            const Lanes heights = log_prior(x, wanted);
                            return select(heights < infinity, heights, -infinity);
                          },
                          &axes_};
    Coordinates all(origin_.size());
    for (Index j = 0; j < std::ssize(all); ++j) all[j] = j;
    const Integral integral = over(surface, all);
    const bool is_found = std::isfinite(integral.value) && integral.error < largest_trusted_error;
    if (is_found) return {integral.value, integral.error};
    LogEstimate result;
    result.doubt(integral.value == infinity
                     ? "The prior seems improper, which leaves the marginal likelihood undefined."
                     : "The prior's integral could not be found, and it may be improper.",
                 " If it is proper, state log_prior_integral, which is 0 for a normalised prior.");
    return result;
  }

 private:
  static constexpr Integral unknown{not_a_number, not_a_number};
  /// The evaluations of the prior that one elimination may be expected to cost.
  static constexpr double budget = 4e7;
  /// Errors beyond these are worth another elimination, and sampling.
  static constexpr double good_error = 5e-4;
  static constexpr double poor_error = 0.02;

  /// The integral over these coordinates, with the others at the origin.
  Integral over(const Surface& surface, const Coordinates& coordinates) {
    Section<Real> section(surface, origin_);
    const Structure<Real> structure(section, coordinates, stream_);
    if (surface.cost == 1 && !structure.factorises()) return by_sampling(surface, coordinates);
    Integral total{structure.height(), 0};
    for (const Coordinates& component : structure.components()) {
      const Integral one = component.size() == 1 ? along(section, structure, component[0])
                                                 : jointly(section, structure, component);
      if (!std::isfinite(one.value)) return one;
      total.value += one.value - structure.height();
      total.error = std::hypot(total.error, one.error, surface.noise);
    }
    return total;
  }

  static Integral along(Section<Real>& section, const Structure<Real>& structure, Index j) {
    const Surface& surface = section.surface();
    return Quadrature<Real>(section, j, structure.peak(j), 1e-9 + surface.noise, surface.cost == 1)
        .integral();
  }

  Integral jointly(Section<Real>& section, const Structure<Real>& structure,
                   const Coordinates& component) {
    const Surface& surface = section.surface();
    if (structure.has_fixed_bounds(component)) {
      // All the Gaussians at once is the most general way, but doubles fail it where their scales
      // are far apart. So a tail that seems endless gets a second opinion.
      const Coordinates gaussians = structure.gaussians(component);
      const Integral first =
          eliminating(GaussianBlock<Real>(structure, gaussians), surface, component);
      if (first.error < good_error) return first;
      const Coordinates leaves = structure.leaves(component);
      Integral second = unknown;
      const bool has_switch = std::any_of(component.begin(), component.end(), [&](Index j) {
        return section.axis(j).is_discrete && std::count(leaves.begin(), leaves.end(), j) == 0;
      });
      if (!has_switch && 2 * leaves.size() + 1 >= component.size()) {
        second = structure.gaussians(leaves) == leaves
                     ? eliminating(GaussianBlock<Real>(structure, leaves), surface, component)
                     : eliminating(Leaves<Real>(structure, leaves), surface, component);
      }
      const Integral& better =
          first.error < second.error || std::isnan(second.value) ? first : second;
      if (better.error < poor_error || better.value == infinity) return better;
    }
    if (surface.cost > 1) return unknown;
    for (const Index j : component) {
      if (along(section, structure, j).value == infinity) return {infinity, not_a_number};
    }
    return by_sampling(surface, component);
  }

  template <class Part>
  Integral eliminating(const Part& part, const Surface& surface, Coordinates rest) {
    const Coordinates& gone = part.coordinates();
    std::erase_if(rest, [&](Index j) { return std::count(gone.begin(), gone.end(), j) > 0; });
    const Surface marginal = without(part, surface);
    const auto left = static_cast<double>(rest.size());
    if (gone.empty() || marginal.cost * left * (200 + 2 * left) > budget) return unknown;
    Section<Real> section(surface, origin_);
    const double here = part.log_integral(section);
    if (!std::isfinite(here)) return {here, not_a_number};
    if (rest.empty()) return {here, marginal.noise};

    // The posterior's scales may lie far from the prior's, where doubles have less room.
    Section<Real> top(marginal, origin_);
    for (const Index j : rest) {
      if (!top.axis(j).is_logarithm) continue;
      const Peak peak = find_peak(top, j, {origin_[j], 1, top.height()});
      if (peak.width < 10) top.set_origin(j, peak.at);
    }
    const Values before = std::exchange(origin_, top.origin());
    const Integral result = over(marginal, rest);
    origin_ = before;
    return result;
  }

  /// A run of fixed length, so that an improper prior ends soon and silently, and then a bridge.
  Integral by_sampling(const Surface& surface, const Coordinates& component) {
    const Index d = std::ssize(component);
    Vector<Real> points(std::ssize(origin_));
    for (Index j = 0; j < points.size(); ++j) points[j] = origin_[j];
    const Integrand part = [&](const Vector<Real>& x, const Mask& wanted) {
      for (Index k = 0; k < d; ++k) points[component[k]] = x[k];
      return surface.function(points, wanted);
    };
    Eigen::VectorXd start(d);
    for (Index k = 0; k < d; ++k) start[k] = origin_[component[k]];
    seed_ = split_mix(seed_, first_chain_for(Purpose::prior));
    const Fit fit = sample_(
        part, start, {.warmup = 2000 + 400 * d, .draws = 4000, .thin = 4 + d / 2, .seed = seed_});
    if (!fit.converged()) return unknown;
    const FreeDraws<Real> draws(fit);
    const LogEstimate found = bridge(part, draws, true, std::nullopt, seed_);
    return found.doubts.empty() ? Integral{found.value, found.error} : unknown;
  }

  std::vector<Axis> axes_;
  Values origin_;
  std::uint64_t seed_;
  Stream<double> stream_;
  Sample sample_;
};

/// A template, so that only programs that integrate a prior compile one more sampler.
template <class Function, class Real = Lanes>
Fit sample_integrand(const Function& integrand, const Eigen::VectorXd& start,
                     const Options& options) {
  Vector<Real> points(start.size());
  const auto target = vectorised([&]<class X>(const X& x) -> typename X::Scalar {
    if constexpr (std::same_as<typename X::Scalar, Lanes>) {
      return integrand(x, true);
    } else {
      for (Index j = 0; j < x.size(); ++j) points[j] = x[j];
      return lane(integrand(points, first_lanes(1)), 0);
    }
  });
  return hastings::sample(target, start, options);
}

}  // namespace hastings::detail
