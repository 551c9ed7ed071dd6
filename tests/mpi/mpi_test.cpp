// Every rank of `mpirun -n 2` runs each of these tests.
#include "hastings/mpi.hpp"

#include <filesystem>
#include <stdexcept>
#include <string>

#include "support/exact.hpp"
#include "support/resume.hpp"

namespace hs = hastings;
using hs::Index;
using testing::check_same_fit;

namespace {

hs::Mpi& world() {
  static hs::Mpi mpi;
  return mpi;
}

/// A normal mean on many rows, of which this rank reads those from `first` on.
struct Row {
  const Eigen::VectorXd* y;
  testing::Calls* calls;
  Index first = 0;
  std::int64_t fails_at = -1;

  auto operator()(const auto& mu, Index i) const {
    if (i % 100 == 0) {
      calls->count();
      if (calls->made == fails_at) throw std::runtime_error("the disk is on fire");
    }
    return hs::normal_lpdf((*y)[first + i], mu, 1);
  }
};

struct Problem {
  explicit Problem(Index rows) : y(rows) {
    hs::Stream<double> stream(1);
    for (double& value : y) value = stream.normal();
  }

  static double prior(double mu) { return -mu * mu / 2; }
  [[nodiscard]] double mean() const { return y.sum() / static_cast<double>(y.size() + 1); }
  [[nodiscard]] double sd() const { return 1 / std::sqrt(static_cast<double>(y.size() + 1)); }

  auto whole() {
    return hs::Posterior{&prior, hs::Rows{y.size(), hs::vectorised(Row{&y, &calls, 0, fails_at})}};
  }

  /// The first rank has a third of the rows.
  auto sharded() {
    const Index first = world().rank() == 0 ? 0 : y.size() / 3;
    const Index end = world().rank() == 0 ? y.size() / 3 : y.size();
    const Row row{&y, &calls, first, fails_at};
    return hs::Posterior{&prior, hs::Rows{end - first, hs::vectorised(row), world()}};
  }

  Eigen::VectorXd y;
  testing::Calls calls;
  std::int64_t fails_at = -1;
};

hs::Options spread(hs::Options options) {
  options.ranks = &world();
  return options;
}

}  // namespace

TEST_CASE("ranks share the chains, and each gets the fit of one process") {
  REQUIRE(world().size() == 2);
  Problem problem(100);
  const hs::Fit shared = hs::sample(problem.whole(), 0.0, spread({.chains = 64, .threads = 2}));
  const std::int64_t my_calls = problem.calls.made;
  testing::check_moments(shared, 0, problem.mean(), problem.sd());

  // No seed was given, so this also shows that the ranks agreed on one.
  problem.calls.restart();
  check_same_fit(shared, hs::sample(problem.whole(), 0.0, {.chains = 64, .seed = shared.seed()}));
  CHECK(static_cast<double>(my_calls) < 0.51 * static_cast<double>(problem.calls.made));
}

TEST_CASE("ranks share the bags") {
  Problem problem(50'000);
  const auto run = [&](const hs::Options& options) {
    problem.calls.restart();
    return hs::sample(problem.whole(), 0.0, hs::LittleBootstraps{}, options);
  };
  const hs::Fit shared = run(spread({.seed = 2}));
  const std::int64_t my_calls = problem.calls.made;
  check_same_fit(shared, run({.seed = 2}));
  CHECK(static_cast<double>(my_calls) < 0.75 * static_cast<double>(problem.calls.made));
}

TEMPLATE_TEST_CASE("sharded rows give the posterior of all rows", "", hs::Metropolis<>,
                   hs::BootstrapMetropolis, hs::LittleBootstraps) {
  Problem problem(20'000);
  const hs::Fit fit = hs::sample(problem.sharded(), 0.0, TestType{}, {.seed = 3});
  const hs::SummaryRow row = fit.summary()[0];
  CHECK(fit.converged());
  CHECK(std::abs(row.mean - problem.mean()) < 4 * row.mcse_mean);
  CHECK(std::abs(row.sd / problem.sd() - 1) < 0.1);
  const auto all = world().exchange(testing::text_of(fit));
  CHECK(all[0] == all[1]);
}

TEST_CASE("an error on one rank ends all of them with its message") {
  Problem problem(100);
  const int failing = GENERATE(0, 1);
  const std::int64_t call = GENERATE(1, 40, 2500);  // at the start, in warm-up and in sampling
  const bool is_sharded = GENERATE(false, true);
  if (world().rank() == failing) problem.fails_at = call;
  const hs::Options options{.chains = 32, .warmup = 500, .draws = 4000, .seed = 4};
  CHECK_ERROR("the disk is on fire", is_sharded
                                         ? hs::sample(problem.sharded(), 0.0, options)
                                         : hs::sample(problem.whole(), 0.0, spread(options)));
}

TEST_CASE("ranks that make different calls are told so") {
  Problem problem(100);
  const int rank = world().rank();
  CHECK_ERROR("same call", hs::sample(problem.whole(), 0.0, spread({.chains = 32 + rank})));
  CHECK_ERROR("chains is 0", hs::sample(problem.whole(), 0.0, spread({.chains = 32 * rank})));
  problem.y[0] += rank;
  CHECK_ERROR("ranks", hs::sample(problem.whole(), 0.0, spread({.chains = 32})));
}

TEST_CASE("a rank that leaves ends the others' run") {
  Problem problem(100);
  hs::Mpi own;
  if (own.rank() == 1) return;
  CHECK_ERROR("it has left", hs::sample(problem.whole(), 0.0, {.chains = 32, .ranks = &own}));
}

TEST_CASE("a run that one rank stops is resumed by two, or by one") {
  Problem problem(100);
  const testing::TemporaryFolder folder;
  const std::filesystem::path path = world().exchange(folder / "run")[0];
  hs::Options options{.chains = 32, .warmup = 4000, .draws = 300, .seed = 5};
  const hs::Fit unbroken = hs::sample(problem.whole(), 0.0, options);

  options.checkpoint = path;
  options.stop = problem.calls.restart(world().rank() == 1 ? 1000 : -1);
  CHECK(hs::sample(problem.whole(), 0.0, spread(options)).was_stopped());
  options.stop = {};
  options.draws = 100;
  CHECK(hs::sample(problem.whole(), 0.0, spread(options)).draw_count() == 100);
  options.draws = 300;
  if (world().rank() == 0) check_same_fit(hs::sample(problem.whole(), 0.0, options), unbroken);
  world().exchange({});
  check_same_fit(hs::sample(problem.whole(), 0.0, spread(options)), unbroken);
}
