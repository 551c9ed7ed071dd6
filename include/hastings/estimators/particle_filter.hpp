// The likelihood of a state-space model, by a bootstrap particle filter with sorted particles.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "hastings/estimators/genealogy.hpp"
#include "hastings/estimators/observations.hpp"
#include "hastings/estimators/resampler.hpp"

namespace hastings {

/// One run of a filter.
struct Filtered {
  /// The log of an unbiased estimate.
  double log_likelihood = 0;
  /// Times x state dimensions: the mean of each state given the observations up to it.
  Eigen::MatrixXd means;
  /// Weights that were NaN, and were taken as 0.
  std::int64_t nan_weights = 0;
  /// The time at which every weight was 0, if there was one. The means are NaN from there on.
  std::optional<Index> zero_at = {};
};

/// `make_model(theta)` returns an object with these const members, in which `u` is standard normal:
///
///     initial(u)                 the state at time 0
///     transition(t, x, u)        the state at t, from that at t - 1; it may also take y[t - 1]
///     log_observation(t, x, y)   the log density of y[t]
///     sort_key(x)                optional: a number to sort the particles by
///
/// A model that declares `static constexpr int normals = n` gets a vector of n as `u`. If
/// `make_model` is `vectorised`, `x` and `u` hold sixteen particles. NaN observations are missing.
/// The number of particles is tuned unless it is given.
template <class Observation, class MakeModel>
class ParticleFilter {
 public:
  static constexpr bool is_estimated = true;

  template <class Series>
  ParticleFilter(const Series& y, MakeModel make_model)
      : y_(std::make_shared<const std::vector<Observation>>(detail::copy_observations(y))),
        make_model_(std::move(make_model)) {
    if (y_->empty()) detail::fail("ParticleFilter was given no observations");
  }

  template <class Series>
  ParticleFilter(const Series& y, MakeModel make_model, detail::Arithmetic auto particles)
      : ParticleFilter(y, std::move(make_model)) {
    particles_ = detail::checked_count("ParticleFilter's number of particles", particles,
                                       detail::Resampler::max_particles);
  }

  /// The same filter, whose fit reports from `per_chain` / 2 to `per_chain` latent paths of each
  /// chain, evenly spaced.
  [[nodiscard]] ParticleFilter keeping_paths(detail::Arithmetic auto per_chain) const {
    ParticleFilter result = *this;
    result.paths_ = detail::checked_count("the number of paths to keep", per_chain);
    return result;
  }

  /// Filters once at `theta`, which is a `double` or a vector.
  template <class Values>
  [[nodiscard]] Filtered run(const Values& theta, Index particles, std::uint64_t seed) const {
    using Theta = std::conditional_t<detail::Arithmetic<Values>, double, Eigen::VectorXd>;
    Auxiliaries normals(detail::normals_that_fit(Engine<Theta>::layout(*this), particles));
    AuxiliaryNoise(seed).mix(normals, normals, 0);
    return Engine<Theta>(*this, particles).with_means(theta, normals.data());
  }

  template <class Theta>
  class Engine;

 private:
  std::shared_ptr<const std::vector<Observation>> y_;
  mutable MakeModel make_model_;
  std::optional<Index> particles_;
  Index paths_ = 0;
};

template <class Series, class MakeModel, class... Particles>
ParticleFilter(const Series&, MakeModel, Particles...)
    -> ParticleFilter<detail::ObservationOf<Series>, MakeModel>;

template <class Observation, class MakeModel>
template <class Theta>
class ParticleFilter<Observation, MakeModel>::Engine {
  static_assert(std::is_invocable_v<MakeModel&, const Theta&>,
                "a ParticleFilter's function must take theta and return a model; theta is a double "
                "for a double start, and else an Eigen::VectorXd");
  using Model = std::remove_cvref_t<std::invoke_result_t<MakeModel&, const Theta&>>;
  using Real = std::conditional_t<detail::is_vectorised<MakeModel>, Lanes, double>;
  static constexpr int normals = detail::normals_of<Model>;
  using Noise = decltype(detail::load_normals<Real, normals>(nullptr, 0));
  using Form = detail::StateForm<
      std::remove_cvref_t<decltype(std::declval<const Model&>().initial(std::declval<Noise>()))>>;

 public:
  static detail::Layout layout(const ParticleFilter& filter) {
    const auto times = static_cast<double>(filter.y_->size());
    const double history = filter.paths_ > 0 ? times * (8 * Form::size + 4) : 0;
    return {.units = std::ssize(*filter.y_),
            .unit_name = "time",
            .draws_name = "particles",
            .given_draws = filter.particles_,
            .default_draws = detail::draws_for(std::ssize(*filter.y_), Form::size),
            .max_draws = detail::Resampler::max_particles,
            .normals_per_draw = normals * times,
            .other_normals = times,
            .scratch_bytes_per_draw = 56 + 16 * Form::size + history,
            .other_bytes = 8 * Form::size * times * static_cast<double>(filter.paths_),
            .paths = filter.paths_,
            .state_size = Form::size};
  }

  Engine(const ParticleFilter& filter, Index particles)
      : filter_(&filter),
        count_(particles),
        states_(detail::spans::filled(detail::padded(particles), Form::size, 0)),
        parents_(states_),
        sort_keys_(detail::spans::filled(states_.rows(), 0)),
        weights_(particles),
        resampler_(particles),
        genealogy_(filter.paths_ > 0 ? std::ssize(*filter.y_) : 0, particles, Form::size) {}

  detail::Estimate operator()(const Theta& theta, const float* u) {
    return filter(theta, u, nullptr, nullptr);
  }

  Filtered with_means(const Theta& theta, const float* u) {
    Eigen::MatrixXd means =
        detail::spans::filled(std::ssize(*filter_->y_), Form::size, not_a_number);
    const detail::Estimate estimate = filter(theta, u, &means, nullptr);
    return {estimate.log_value, std::move(means), estimate.nan_weights, estimate.zero_at};
  }

  /// Given a chain's own normals, this is a draw from the exact posterior of the path.
  void trace_path(const Theta& theta, const float* u, double uniform, Eigen::MatrixXd& path) {
    filter(theta, u, nullptr, &genealogy_);
    genealogy_.trace(uniform, path);
  }

 private:
  /// Each time takes the normals of its particles, and one more for the resampling.
  [[gnu::noinline]] detail::Estimate filter(const Theta& theta, const float* u,
                                            Eigen::MatrixXd* means, detail::Genealogy* genealogy) {
    const Model model = filter_->make_model_(theta);
    weights_.restart();
    for (Index t = 0; t < std::ssize(*filter_->y_); ++t, u += normals * count_ + 1) {
      propagate(model, t, u);
      const bool is_observed = !detail::is_missing(y(t));
      if (is_observed) {
        if (!weigh(model, t)) break;
        sort(model);
        resampler_.resample(weights_.values(), Phi(u[normals * count_]));
      }
      if (means != nullptr) average(is_observed, t, *means);
      if (genealogy != nullptr) {
        genealogy->record(t, states_, is_observed ? resampler_.ancestors().data : nullptr);
      }
      if (is_observed) {
        resampler_.copy_ancestors(states_, parents_);
      } else {
        parents_.swap(states_);
      }
    }
    return weights_.estimate();
  }

  [[nodiscard]] const Observation& y(Index t) const {
    return (*filter_->y_)[static_cast<std::size_t>(t)];
  }

  [[gnu::flatten]] void propagate(const Model& model, Index t, const float* normals_at_t) {
    // A loop for each case lets the compiler vectorise a plain model.
    const auto make_states = [&](const auto& state_of) {
      for (Index i = 0, count = count_; i < count; i += width_of<Real>) {
        const Noise u = detail::load_normals<Real, normals>(normals_at_t + i, count);
        detail::store_state<Form, Real>(state_of(i, u), states_, i);
      }
    };
    if (t == 0) return make_states([&](Index /*i*/, const Noise& u) { return model.initial(u); });
    make_states([&](Index i, const Noise& u) {
      const auto x = detail::load_state<Form, Real>(parents_, i);
      if constexpr (requires { model.transition(t, x, u, y(t)); }) {
        return model.transition(t, x, u, y(t - 1));
      } else {
        return model.transition(t, x, u);
      }
    });
  }

  [[gnu::flatten]] bool weigh(const Model& model, Index t) {
    // A copy stays in a register across the model's calls.
    const std::conditional_t<detail::Arithmetic<Observation>, Observation, const Observation&>
        seen = y(t);
    return weights_.weigh<Real>(t, [&](Index i) -> Real {
      return model.log_observation(t, detail::load_state<Form, Real>(states_, i), seen);
    });
  }

  void sort(const Model& model) {
    if constexpr (requires { model.sort_key(detail::load_state<Form, Real>(states_, 0)); }) {
      for (Index i = 0; i < count_; i += width_of<Real>) {
        const Real key = model.sort_key(detail::load_state<Form, Real>(states_, i));
        detail::store_real(key, sort_keys_.data() + i);
      }
      resampler_.sort_by_value(sort_keys_.data());
    } else if constexpr (Form::size == 1) {
      resampler_.sort_by_value(states_.data());
    } else {
      resampler_.sort_along_curve<Form::size>(states_);
    }
  }

  void average(bool is_observed, Index t, Eigen::MatrixXd& means) const {
    double total = 0;
    std::array<double, Form::size> sums{};
    for (Index i = 0; i < count_; ++i) {
      const double weight = is_observed ? weights_.values()[i] : 1;
      if (weight == 0) continue;  // its state may be NaN
      total += weight;
      for (int j = 0; j < Form::size; ++j) sums[j] += weight * states_(i, j);
    }
    for (int j = 0; j < Form::size; ++j) means(t, j) = sums[j] / total;
  }

  const ParticleFilter* filter_;
  Index count_;
  detail::Particles states_;
  detail::Particles parents_;
  Eigen::VectorXd sort_keys_;
  detail::Weights weights_;
  detail::Resampler resampler_;
  detail::Genealogy genealogy_;
};

}  // namespace hastings
