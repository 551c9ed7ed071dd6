// Users' own moves, delayed acceptance and the stretch move beside hand-written loops, in ns per
// step, and whole jobs of the other features at two sizes, in seconds.
#include <random>
#include <vector>

#include "measure.hpp"

namespace {

using namespace workloads;
using Eigen::VectorXd;
using hs::Index;

constexpr Index dimension = 10;
constexpr Index transitions = 1 << 21;

/// Each coordinate is half of the one before, plus a standard normal.
const auto series = [](const auto& x) {
  auto lp = -0.5 * x[0] * x[0];
  for (Index j = 1; j < x.size(); ++j) lp -= 0.5 * hs::square(x[j] - 0.5 * x[j - 1]);
  return lp;
};
const auto cheap = [](const auto& x) { return -0.4 * x.squaredNorm(); };
const auto shuffle = [](const auto& x, auto& stream) { return x + 1.2 * (stream.uniform() - 0.5); };
const auto redraw = [](const auto& /*x*/, auto& to, auto& stream) {
  for (Index j = 0; j < to.size(); ++j) to[j] = stream.normal() + (j > 0 ? 0.5 * to[j - 1] : 0.0);
};

/// The hand-written loops' random numbers, on a generator as cheap as any.
struct Dice {
  using result_type = std::uint64_t;  // NOLINT(readability-identifier-naming)
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }

  result_type count = 0;
  std::normal_distribution<double> gaussian = std::normal_distribution<double>();

  result_type operator()() { return hs::detail::split_mix(1, ++count); }
  double uniform() { return (static_cast<double>((*this)() >> 11) + 0.5) * 0x1p-53; }
  double normal() { return gaussian(*this); }
};

/// Times `step(x, y, dice)`, where `y` is scratch.
void add_hand_loop(const std::string& name, const auto& step, Index size = dimension) {
  add_measure(name + "/hand-loop", 1, [=] {
    VectorXd x = VectorXd::Zero(size);
    VectorXd y = x;
    Dice dice;
    const double seconds = seconds_for([&] {
      auto fresh = step;
      for (Index t = 0; t < transitions; ++t) fresh(x, y, dice);
      return x[0] + y[0];
    });
    return 1e9 * seconds / transitions;
  });
}

/// Like the hand-written loops, these runs keep next to no draws.
void add_kernel(const std::string& name, const auto& plain, const auto& on_lanes,
                Index size = dimension) {
  const auto add = [&](const char* variant, const auto& target, const auto& kernel, int chains) {
    const hs::Options options{
        .chains = chains, .warmup = 0, .draws = 8, .thin = transitions / chains / 8, .seed = 1};
    add_measure(name + variant, chains, [=] {
      const VectorXd start = VectorXd::Zero(size);
      return 1e9 / transitions *
             seconds_for([&] { return hs::sample(target, start, kernel, options); });
    });
  };
  add("/plain", series, plain, 1);
  add("/vectorised", hs::vectorised(series), on_lanes, 16);
}

void add_steps() {
  add_kernel("own-step", hs::Metropolis{hs::Symmetric{shuffle}},
             hs::Metropolis{hs::Symmetric{hs::vectorised(shuffle)}});
  add_hand_loop("own-step", [lp = 0.0](VectorXd& x, VectorXd& y, Dice& dice) mutable {
    for (Index j = 0; j < x.size(); ++j) y[j] = shuffle(x[j], dice);
    const double next = series(y);
    if (!(std::log(dice.uniform()) < next - lp)) return;
    x.swap(y);
    lp = next;
  });

  const auto exact_step = [](VectorXd& x, VectorXd& /*y*/, Dice& dice) {
    redraw(x, x, dice);
    benchmark::DoNotOptimize(x.data());
    benchmark::ClobberMemory();
  };
  for (const auto& [name, size] : {std::pair{"gibbs", dimension}, {"gibbs1", 1}}) {
    add_kernel(name, hs::Gibbs{"x", redraw}, hs::Gibbs{"x", hs::vectorised(redraw)}, size);
    add_hand_loop(name, exact_step, size);
  }

  const hs::RandomWalk walk{0.6};
  add_kernel("delayed", hs::DelayedAcceptance{cheap, walk},
             hs::DelayedAcceptance{hs::vectorised(cheap), walk});
  add_hand_loop("delayed", [rough = 0.0, rest = 0.0](VectorXd& x, VectorXd& y, Dice& dice) mutable {
    for (Index j = 0; j < x.size(); ++j) y[j] = x[j] + 0.6 * dice.normal();
    const double next_rough = cheap(y);
    if (!(std::log(dice.uniform()) < next_rough - rough)) return;
    const double next_rest = series(y) - next_rough;
    if (!(std::log(dice.uniform()) < next_rest - rest)) return;
    x.swap(y);
    rough = next_rough;
    rest = next_rest;
  });
}

void add_stretch() {
  constexpr std::size_t count = 3 * dimension;
  std::vector<VectorXd> walkers(count, VectorXd::Zero(dimension));
  std::vector<double> lps;
  hs::Stream<double> stream(1);
  for (VectorXd& walker : walkers) {
    redraw(walker, walker, stream);
    lps.push_back(series(walker));
  }
  add_kernel("stretch", hs::Ensemble{}, hs::Ensemble{});
  add_hand_loop("stretch", [=, k = count](VectorXd& /*x*/, VectorXd& y, Dice& dice) mutable {
    k = k + 1 < count ? k + 1 : 0;
    auto other = static_cast<std::size_t>(static_cast<Index>(dice.uniform() * (count - 1)));
    other += other >= k ? 1 : 0;
    const double z = hs::square(dice.uniform() + 1) / 2;
    y = walkers[other] + z * (walkers[k] - walkers[other]);
    const double next = series(y);
    if (!(std::log(dice.uniform()) < next - lps[k] + (dimension - 1) * std::log(z))) return;
    walkers[k].swap(y);
    lps[k] = next;
  });
}

auto posterior() {
  return hs::Posterior{hs::vectorised([](const auto& x) { return -x.squaredNorm() / 200; }),
                       hs::vectorised(series)};
}

/// Independent draws, near enough to the posterior for timing.
hs::ExternalDraws exact_draws(Index size) {
  Eigen::MatrixXd draws(16'000, size);
  hs::Stream<double> stream(1);
  for (Index i = 0; i < draws.rows(); ++i) {
    auto row = draws.row(i);
    redraw(row, row, stream);
  }
  return {draws, 16};
}

/// A linear regression on a million rows, whose predictors have a correlation of 0.9.
double time_subsets(const auto& kernel, Index size) {
  Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> X(1'000'000, size);
  VectorXd y(X.rows());
  hs::Stream<double> stream(1);
  for (Index i = 0; i < X.rows(); ++i) {
    const double shared = stream.normal();
    X.row(i) = 0.95 * shared + 0.3 * stream.normals(size).array();
    y[i] = X.row(i).mean() + stream.normal();
  }
  const auto row = hs::vectorised(
      [&](const auto& b, Index i) { return -0.5 * hs::square(y[i] - X.row(i).dot(b)); });
  const hs::Posterior target{posterior().log_prior, hs::Rows{y.size(), row}.stored_in(X, y)};
  bool has_converged = false;
  const double seconds = seconds_for([&] {
    const VectorXd start = VectorXd::Zero(size);
    return has_converged = hs::sample(target, start, kernel, {.seed = 1}).converged();
  });
  return has_converged ? seconds : hs::not_a_number;
}

void add_sizes(const std::string& name, Index small, Index large, const auto& measure) {
  for (const Index size : {small, large}) {
    add_measure("jobs/" + name + "-" + std::to_string(size), 16, [=] { return measure(size); });
  }
}

void add_jobs() {
  add_sizes("tempering", 3, 10, [](Index size) {
    const VectorXd start = VectorXd::Zero(size);
    return seconds_for(
        [&] { return hs::sample(posterior(), start, hs::Tempering{}, {.seed = 1}); });
  });
  add_sizes("evidence", 100, 1000, [](Index size) {
    const hs::ExternalDraws draws = exact_draws(size);
    return seconds_for([&] { return hs::evidence(posterior(), draws); });
  });
  add_sizes("report", 10, 100, [](Index size) {
    const hs::Fit fit =
        hs::sample(posterior(), VectorXd::Zero(size).eval(), {.draws = 2000, .seed = 1});
    return seconds_for([&] { return hs::html_report(fit); });
  });
  add_sizes("bootstrap", 5, 20,
            [](Index size) { return time_subsets(hs::BootstrapMetropolis{}, size); });
  add_sizes("bags", 5, 20, [](Index size) { return time_subsets(hs::LittleBootstraps{}, size); });
}

const bool features_are_registered = (add_steps(), add_stretch(), add_jobs(), true);

}  // namespace
