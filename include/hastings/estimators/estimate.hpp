// What every estimated likelihood has, and the one that wraps a user's own function of normals.
//
// An estimated likelihood `L` declares `is_estimated`, and a class `L::Engine<Theta>` that owns the
// scratch memory of one chain. `Engine::layout(likelihood)` gives its sizes, `Engine(likelihood,
// draws)` allocates, and `engine(theta, normals)` returns an `Estimate` without allocating.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include "hastings/math/auxiliaries.hpp"
#include "hastings/math/message.hpp"
#include "hastings/model/target.hpp"

namespace hastings {
namespace detail {

struct Estimate {
  double log_value = 0;
  /// Weights that were NaN, and were taken as 0.
  std::int64_t nan_weights = 0;
  /// The unit or time at which every weight was 0, if there was one.
  std::optional<Index> zero_at = {};
};

/// An Eigen array that depends on `Theta` in name only, so that only its users compile it.
template <class Theta, class T>
using ArrayFor = Eigen::Array<std::conditional_t<true, T, Theta>, Eigen::Dynamic, 1>;

/// `count`, rounded up to whole lanes.
inline Index padded(Index count) { return (count + lane_count - 1) / lane_count * lane_count; }

/// The sizes of an estimator, for any number of draws.
struct Layout {
  /// The terms whose noise adds up in the log estimate, and what to call one.
  Index units = 1;
  const char* unit_name = "unit";
  const char* draws_name = "draws";
  std::optional<Index> given_draws = {};
  /// The least number of draws that tuning considers, and the most that can work.
  Index default_draws = 1;
  Index max_draws = Index{1} << 30;
  double normals_per_draw = 0;
  double other_normals = 0;
  double scratch_bytes_per_draw = 0;
  double other_bytes = 0;
  /// The latent paths that each chain keeps, which are units x `state_size`.
  Index paths = 0;
  Index state_size = 0;

  [[nodiscard]] double normals(Index draws) const {
    return normals_per_draw * static_cast<double>(draws) + other_normals;
  }

  /// Of one chain that holds this many copies of the auxiliaries.
  [[nodiscard]] double bytes(Index draws, int copies) const {
    return copies * 4 * normals(draws) + scratch_bytes_per_draw * static_cast<double>(draws) +
           other_bytes;
  }
};

/// The draws must grow like units^(k / (k + 1)) for a latent state of k dimensions, or the
/// autocorrelation time diverges (Deligiannidis, Doucet and Pitt 2018).
inline Index draws_for(Index units, int k) {
  return padded(static_cast<Index>(std::ceil(std::pow(units, k / (k + 1.0)) - 1e-9)));
}

inline Index checked_count(const char* name, Arithmetic auto count, double most = 1e15) {
  const auto value = static_cast<double>(count);
  if (!(value >= 1 && value <= most && value == std::floor(value))) {
    fail(name, " is ", value, ", but must be a whole number from 1 to ", most);
  }
  return static_cast<Index>(value);
}

/// Refuses a lone estimate that no ordinary machine has the memory for.
inline Index normals_that_fit(const Layout& layout, Index draws) {
  checked_count(layout.draws_name, draws, static_cast<double>(layout.max_draws));
  if (layout.bytes(draws, 1) > 64e9) {
    fail("an estimate from ", draws, " ", layout.draws_name, " needs ", layout.bytes(draws, 1),
         " bytes, which is too many");
  }
  return static_cast<Index>(layout.normals(draws));
}

}  // namespace detail

/// A likelihood of which `function(theta, u)` is the log of an unbiased estimate, where `u` is an
/// `Eigen::ArrayXd` of `count` standard normals. It must use no other randomness.
template <class Function>
class Estimator {
 public:
  static constexpr bool is_estimated = true;

  Estimator(detail::Arithmetic auto count, Function function)
      : count_(detail::checked_count("Estimator's count", count)), function_(std::move(function)) {}

  template <class Theta>
  class Engine {
    static_assert(std::is_invocable_r_v<double, Function&, const Theta&, const Eigen::ArrayXd&>,
                  "an Estimator's function must take (theta, const Eigen::ArrayXd& u) and return "
                  "the log of its estimate");

   public:
    static detail::Layout layout(const Estimator& estimator) {
      const auto count = static_cast<double>(estimator.count_);
      return {.units = estimator.count_,
              .given_draws = 1,
              .normals_per_draw = 0,
              .other_normals = count,
              .other_bytes = 8 * count};
    }

    Engine(const Estimator& estimator, Index /*draws*/)
        : function_(&estimator.function_), u_(estimator.count_) {}

    detail::Estimate operator()(const Theta& theta, const float* normals) {
      u_ = detail::ArrayFor<Theta, float>::Map(normals, u_.size()).template cast<double>();
      return {static_cast<double>((*function_)(theta, std::as_const(u_)))};
    }

   private:
    Function* function_;
    detail::ArrayFor<Theta, double> u_;
  };

 private:
  Index count_;
  mutable Function function_;
};

/// Independent unbiased estimates of a likelihood, which must outlive this object. `Theta` is what
/// the model takes: `Eigen::VectorXd`, or `double` if it is sampled from a scalar start.
template <EstimatedLikelihood Likelihood, class Theta = Eigen::VectorXd>
class FreshEstimates {
  using Engine = typename Likelihood::template Engine<Theta>;

 public:
  /// Objects that differ in `seed` or `stream` are independent.
  FreshEstimates(const Likelihood& likelihood, Index draws, std::uint64_t seed, Index stream = 0)
      : normals_(detail::normals_that_fit(Engine::layout(likelihood), draws)),
        engine_(likelihood, draws),
        noise_(seed, stream) {}

  /// The log of an estimate at `theta`, on the natural scale, from normals never used before.
  double operator()(const Theta& theta) {
    noise_.mix(normals_, normals_, 0);
    return engine_(theta, normals_.data()).log_value;
  }

 private:
  Auxiliaries normals_;
  Engine engine_;
  AuxiliaryNoise noise_;
};

}  // namespace hastings
