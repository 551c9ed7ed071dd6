// Scores points under an estimated likelihood. The scorer holds the chain's only two copies of the
// auxiliaries, so points stay small, and accepting one swaps those copies.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <type_traits>

#include "hastings/estimators/estimate.hpp"
#include "hastings/math/commit.hpp"
#include "hastings/math/tape.hpp"
#include "hastings/model/scorer.hpp"

namespace hastings::detail {

/// The part of a chain's estimated likelihood that doesn't depend on the model's type.
class ChainAuxiliaries {
 public:
  using Move = std::function<void(const Auxiliaries&, Auxiliaries&, AuxiliaryNoise&)>;

  explicit ChainAuxiliaries(const Layout& layout) : layout_(layout) {}

  /// What each estimate does to the normals first. While it is empty, they stay as they are.
  Move move;
  AuxiliaryNoise noise;
  std::int64_t nan_weights = 0;

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] Index draws() const { return draws_; }
  [[nodiscard]] Index normals() const { return current_.size(); }
  [[nodiscard]] std::optional<Index> zero_at() const { return zero_at_; }

  /// Keeps the normals of the latest estimate.
  void accept() {
    if (move) current_.swap(candidate_);
  }

  /// Loading takes the move away, so that the next estimate repeats the chain's own.
  void persist(Archive& archive) {
    archive(current_, noise);
    if (archive.is_loading()) move = nullptr;
  }

 protected:
  void allocate(Index draws) {
    draws_ = draws;
    current_ = Auxiliaries();  // frees the old ones first
    candidate_ = Auxiliaries();
    current_ = Auxiliaries(static_cast<Index>(layout_.normals(draws)));
    candidate_ = current_;
    noise.mix(current_, current_, 0);
  }

  [[nodiscard]] const float* current() const { return current_.data(); }

  const float* propose() {
    if (!move) return current();
    move(current_, candidate_, noise);
    return candidate_.data();
  }

  /// An estimate as the tape holds it.
  struct Recorded {
    double log_value, nan_weights, zero_at;
  };

  static Recorded recorded(const Estimate& estimate) {
    return {estimate.log_value, static_cast<double>(estimate.nan_weights),
            static_cast<double>(estimate.zero_at.value_or(-1))};
  }

  double note(const Recorded& estimate) {
    nan_weights += std::llround(estimate.nan_weights);
    zero_at_.reset();
    if (estimate.zero_at >= 0) zero_at_ = std::llround(estimate.zero_at);
    return estimate.log_value;
  }

 private:
  Layout layout_;
  Index draws_ = 0;
  Auxiliaries current_;
  Auxiliaries candidate_;
  std::optional<Index> zero_at_;
};

template <class Test>
void commit(const Test& passed, ChainAuxiliaries*& to, ChainAuxiliaries*& /*from*/) {
  if (passed) to->accept();
}

/// A model gets a `double` from a scalar start, and else a `VectorXd`, since one that declares a
/// fixed size can convert from that without allocating.
template <EstimatedLikelihood Likelihood, class PointShape>
class Caller<Likelihood, double, PointShape> : public ChainAuxiliaries {
  using Theta = std::conditional_t<PointShape::is_scalar, double, Eigen::VectorXd>;
  using Engine = typename Likelihood::template Engine<Theta>;
  using Natural = Vector<double, PointShape::size>;

 public:
  Caller(const Likelihood& likelihood, Index /*size*/)
      : ChainAuxiliaries(Engine::layout(likelihood)), likelihood_(&likelihood) {}

  /// It starts from fresh normals.
  void resize(Index draws) {
    allocate(draws);
    engine_.emplace(*likelihood_, draws);
  }

  [[gnu::noinline]] double operator()(const Natural& x, bool wanted) {
    was_asked_ = wanted;
    if (!wanted) return -infinity;
    const float* const normals = propose();  // a replay has to move them too
    return note(taped(x, [&] { return recorded((*engine_)(theta(x), normals)); }));
  }

  /// Whether the prior allowed the latest point.
  [[nodiscard]] bool was_asked() const { return was_asked_; }

  void trace_path([[maybe_unused]] const Natural& x, [[maybe_unused]] Eigen::MatrixXd& path) {
    if constexpr (requires { &Engine::trace_path; }) {
      const double uniform = noise.uniform();
      taped(x, std::span(path.data(), static_cast<std::size_t>(path.size())),
            [&] { engine_->trace_path(theta(x), current(), uniform, path); });
    }
  }

 private:
  const Theta& theta(const Natural& x) {
    if constexpr (PointShape::is_scalar) {
      return theta_ = x[0];
    } else {
      return theta_ = x;
    }
  }

  const Likelihood* likelihood_;
  std::optional<Engine> engine_;
  Theta theta_{};
  bool was_asked_ = false;
};

/// A point whose density was estimated from the normals that `auxiliaries` holds.
template <class Base>
struct EstimatedPoint : Base {
  ChainAuxiliaries* auxiliaries = nullptr;

  template <class Visit>
  HASTINGS_INLINE void pair_with(EstimatedPoint& other, const Visit& visit) {
    Base::pair_with(other, visit);
    visit(auxiliaries, other.auxiliaries);
  }

  /// The scorer saves the normals.
  void persist(Archive& archive) {
    Base::pair_with(*this, [&](auto& part, auto& /*same*/) { archive.sized(part); });
  }
};

template <EstimatedPosterior UserTarget, class PointShape>
class Scorer<UserTarget, double, PointShape> : public BasicScorer<UserTarget, double, PointShape> {
  using Base = BasicScorer<UserTarget, double, PointShape>;

 public:
  using Point = EstimatedPoint<typename Base::Point>;
  using Base::Base;

  [[nodiscard]] Point point_at(const Eigen::VectorXd& position) const {
    return {Base::point_at(position)};
  }

  auto& likelihood() { return this->caller().likelihood(); }

  /// Allocates the auxiliaries, unless they can't fit, and scores the chain's first point.
  void start(Point& point, const ChainSetup& setup) {
    setup_ = setup;
    const Layout& layout = likelihood().layout();
    const Index draws = layout.given_draws.value_or(layout.default_draws);
    check_room_for(draws);
    likelihood().noise = AuxiliaryNoise(setup.seed, setup.chain);
    point.auxiliaries = &likelihood();
    first_ = point;
    resize(point, draws);
  }

  /// The most draws that the estimator can take and memory has room for.
  [[nodiscard]] Index max_draws() {
    const double room = (setup_.max_bytes - bytes_for(0)) / (bytes_for(1) - bytes_for(0));
    return static_cast<Index>(
        std::fmin(room, static_cast<double>(likelihood().layout().max_draws)));
  }

  void resize(Point& point, Index draws) {
    likelihood().resize(draws);
    place(point);
  }

  /// Scores a point that the chain is put at. A chain must stand on a positive estimate, so one of
  /// 0 is tried again with fresh normals, and then at the start.
  void place(Point& point) {
    const auto move = std::exchange(likelihood().move, nullptr);
    if (!finds_estimate(point)) {
      const bool is_start = point.position == first_.position;
      point = first_;
      if (is_start || !finds_estimate(point)) refuse_start();
    }
    likelihood().move = move;
  }

  /// The tuned number of draws, and the chain's auxiliaries.
  [[gnu::cold]] void persist(Archive& archive) {
    const Layout& layout = likelihood().layout();
    archive.expect("a number of " + std::string(layout.draws_name) + " of",
                   layout.given_draws ? message(*layout.given_draws) : "unset");
    Index draws = likelihood().draws();
    archive(draws);
    if (draws != likelihood().draws()) {
      archive.require(draws >= 1 && draws <= layout.max_draws, "the estimate's size is wrong");
      check_room_for(draws);
      likelihood().resize(draws);
    }
    likelihood().persist(archive);
  }

 private:
  void check_room_for(Index draws) {
    if (bytes_for(draws) <= setup_.max_bytes) return;
    fail(setup_.chains, " chains of ", likelihood().layout().normals(draws),
         " auxiliary normals need ", bytes_for(draws), " bytes, and max_bytes is ",
         setup_.max_bytes, ". Ask for fewer chains or a smaller estimate, or raise max_bytes");
  }

  double bytes_for(Index draws) {
    return static_cast<double>(setup_.chains) * likelihood().layout().bytes(draws, 2);
  }

  Index max_attempts() {
    return std::clamp<Index>(100'000'000 / likelihood().normals(), 20, 10'000);
  }

  bool finds_estimate(Point& point) {
    for (Index attempt = 0; attempt < max_attempts(); ++attempt) {
      this->score(point);
      likelihood().accept();
      if (std::isfinite(point.log_density) || !likelihood().was_asked()) break;
      likelihood().move = [](const Auxiliaries& from, Auxiliaries& to, AuxiliaryNoise& noise) {
        noise.mix(from, to, 0);
      };
    }
    return std::isfinite(point.log_density);
  }

  [[noreturn]] void refuse_start() {
    const std::string start = this->parameters().describe(this->parameters().start());
    if (!likelihood().was_asked()) {
      fail<std::domain_error>("the log prior is -inf or NaN at the start, ", start,
                              ". Start inside the support, where it is finite");
    }
    const char* const unit = likelihood().layout().unit_name;
    const std::optional<Index> zero_at = likelihood().zero_at();
    fail<std::domain_error>(
        "the likelihood estimate was 0 or NaN in all ", max_attempts(), " tries at the start, ",
        start,
        zero_at && unit != nullptr ? message(". In the last, every weight was 0 or NaN at ", unit,
                                             " ", *zero_at, " (counting from 0)")
                                   : "",
        ". Check the data, start where the model can explain them, or give the estimate more ",
        likelihood().layout().draws_name);
  }

  ChainSetup setup_;
  Point first_{};
};

}  // namespace hastings::detail
