// Approximate Bayesian computation: the likelihood of a summary, smoothed by a kernel.
#pragma once

#include <cmath>
#include <numbers>
#include <optional>
#include <type_traits>
#include <utility>

#include "hastings/estimators/weights.hpp"
#include "hastings/math/density_parts.hpp"

namespace hastings {

namespace detail {

inline double checked_width(const char* name, double width) {
  if (!(width > 0 && width < infinity))
    fail(name, " is ", width, ", but must be positive and finite");
  return width;
}

}  // namespace detail

/// The normal density with this sd in each summary.
class GaussianKernel {
 public:
  explicit GaussianKernel(double sd) : sd_(detail::checked_width("GaussianKernel's sd", sd)) {}

  [[nodiscard]] double log_shape(double distance) const { return -square(distance / sd_) / 2; }
  [[nodiscard]] double log_volume(double dimensions) const {
    return dimensions * (std::log(sd_) + detail::log_root_two_pi);
  }

 private:
  double sd_;
};

/// The uniform density on the ball of this radius.
class HardKernel {
 public:
  explicit HardKernel(double radius)
      : radius_(detail::checked_width("HardKernel's radius", radius)) {}

  [[nodiscard]] double log_shape(double distance) const {
    if (std::isnan(distance)) return distance;
    return distance <= radius_ ? 0 : -infinity;
  }
  [[nodiscard]] double log_volume(double dimensions) const {
    return dimensions * (std::log(radius_) + detail::log_pi / 2) -
           hastings::lgamma(dimensions / 2 + 1);
  }

 private:
  double radius_;
};

/// The mean over simulations of a kernel of their Euclidean distance from the observed summary.
/// `simulate(theta, u)` returns a summary, a number or an Eigen vector, from an `Eigen::ArrayXd` of
/// `normals` standard normals. The number of simulations is tuned unless it is given.
template <class Simulate, class Smoothing>
class Abc {
 public:
  static constexpr bool is_estimated = true;

  template <class Summaries>
  requires detail::Arithmetic<Summaries> || ColumnOfDoubles<Summaries> Abc(
      const Summaries& observed, detail::Arithmetic auto normals, Simulate simulate,
      Smoothing kernel)
      : normals_(detail::checked_count("Abc's number of normals", normals)),
        simulate_(std::move(simulate)),
        kernel_(kernel) {
    if constexpr (detail::Arithmetic<Summaries>) {
      observed_.setConstant(1, static_cast<double>(observed));
    } else {
      observed_ = observed;
    }
    if (observed_.size() == 0 || !observed_.allFinite()) {
      detail::fail("Abc's observed summary is empty, or holds NaN or infinity");
    }
  }

  template <class Summaries>
  Abc(const Summaries& observed, detail::Arithmetic auto normals, Simulate simulate,
      Smoothing kernel, detail::Arithmetic auto simulations)
      : Abc(observed, normals, std::move(simulate), kernel) {
    simulations_ = detail::checked_count("Abc's number of simulations", simulations);
  }

  template <class Theta>
  class Engine {
    static_assert(std::is_invocable_v<Simulate&, const Theta&, const Eigen::ArrayXd&>,
                  "Abc's simulator must take (theta, const Eigen::ArrayXd& u)");

   public:
    static detail::Layout layout(const Abc& abc) {
      const auto normals = static_cast<double>(abc.normals_);
      return {.unit_name = nullptr,
              .draws_name = "simulations",
              .given_draws = abc.simulations_,
              .default_draws = 4,
              .normals_per_draw = normals,
              .scratch_bytes_per_draw = 24,
              .other_bytes = 8 * normals};
    }

    Engine(const Abc& abc, Index simulations)
        : abc_(&abc),
          u_(abc.normals_),
          weights_(simulations),
          log_volume_(abc.kernel_.log_volume(static_cast<double>(abc.observed_.size()))) {}

    detail::Estimate operator()(const Theta& theta, const float* normals) {
      weights_.restart();
      weights_.weigh<double>(0, [&](Index i) {
        u_ = detail::ArrayFor<Theta, float>::Map(normals + i * u_.size(), u_.size())
                 .template cast<double>();
        const double distance = abc_->distance_to(abc_->simulate_(theta, std::as_const(u_)));
        return abc_->kernel_.log_shape(distance) - log_volume_;
      });
      return weights_.estimate();
    }

   private:
    const Abc* abc_;
    detail::ArrayFor<Theta, double> u_;
    detail::Weights weights_;
    double log_volume_;
  };

 private:
  template <class Summaries>
  [[nodiscard]] double distance_to(const Summaries& simulated) const {
    if constexpr (detail::Arithmetic<Summaries>) {
      return distance_to(Vector<double, 1>(static_cast<double>(simulated)));
    } else {
      if (simulated.size() != observed_.size()) {
        detail::fail("Abc's simulator returned ", simulated.size(), " summaries, but ",
                     observed_.size(), " were observed");
      }
      return (simulated.matrix() - observed_).norm();
    }
  }

  Eigen::VectorXd observed_;
  Index normals_;
  mutable Simulate simulate_;
  Smoothing kernel_;
  std::optional<Index> simulations_;
};

}  // namespace hastings
