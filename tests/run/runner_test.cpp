// Threads, seeds, thinning, sinks, derived quantities, stopping and options.
#include <unistd.h>

#include <atomic>
#include <set>
#include <sstream>

#include "support/exact.hpp"

namespace hs = hastings;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using testing::Density;

namespace {

const auto on_lanes =
    hs::vectorised([](const auto& x) { return -x.squaredNorm() / 2 + x[0] * x[1] / 2; });
const Density plain = on_lanes;
const VectorXd origin = VectorXd::Zero(3);

/// Keeps every draw, one row each, in the order of `Fit::draws`.
struct DenseSink {
  hs::Index draws;
  MatrixXd values;
  hs::Index seen = 0;
  bool consistent = true;

  DenseSink(hs::Index chains, hs::Index length) : draws(length), values(chains * length, 3) {}

  void operator()(const hs::Draw& draw) {
    consistent = consistent && seen++ == draw.iteration * (values.rows() / draws) + draw.chain &&
                 std::abs(draw.log_density - plain(draw.values)) < 1e-12;
    values.row(draw.chain * draws + draw.iteration) = draw.values;
  }
};

template <class Action>
std::string stderr_of(const Action& action) {
  std::FILE* file = std::tmpfile();
  const int saved = dup(2);
  dup2(fileno(file), 2);
  action();
  dup2(saved, 2);
  close(saved);
  std::string text(10'000, ' ');
  std::rewind(file);
  text.resize(std::fread(text.data(), 1, text.size(), file));
  std::fclose(file);
  return text;
}

/// A kernel from outside the library: a unit walk in which the second chain never moves.
struct SecondChainFrozen {
  template <class Point>
  struct State {
    Point current, candidate;
    bool frozen;
  };
  mutable int made = 0;

  template <class Scorer>
  State<typename Scorer::Point> init(Scorer& /*scorer*/,
                                     const typename Scorer::Point& start) const {
    return {start, start, made++ == 1};
  }

  template <class Scorer, class Point>
  hs::Step<double> step(Scorer& scorer, State<Point>& state, hs::Stream<double>& stream) const {
    if (state.frozen) return {false};
    state.candidate.position = state.current.position + stream.normals(3);
    scorer.score(state.candidate);
    return hs::accept_or_reject(state.candidate.log_density - state.current.log_density,
                                state.current, state.candidate, stream);
  }
};

}  // namespace

TEST_CASE("one seed gives the same bytes on any number of threads, and no two chains are alike") {
  const hs::Metropolis kernel;
  const auto check = [&](const auto& target) {
    const auto run = [&](hs::Index threads) {
      return hs::sample(target, origin, kernel, {.chains = 40, .seed = 1, .threads = threads});
    };
    const hs::Fit fit = run(1);
    for (const hs::Index threads : {hs::Index{1}, hs::Index{3}, hs::Index{8}, hs::all_cores}) {
      const MatrixXd again = run(threads).draws();
      REQUIRE(again.rows() == fit.draws().rows());
      CHECK((again == fit.draws()));
    }
    const VectorXd firsts = fit.chains(0).row(0);
    CHECK(std::set<double>(firsts.begin(), firsts.end()).size() == 40);
  };
  check(on_lanes);
  check(plain);
}

TEST_CASE("an unset seed is fresh, and recorded") {
  const hs::Fit fit = hs::sample(plain, origin, {.draws = 20});
  CHECK(fit.seed() != hs::sample(plain, origin, {.draws = 20}).seed());
  CHECK((fit.draws() == hs::sample(plain, origin, {.draws = 20, .seed = fit.seed()}).draws()));
}

TEST_CASE("the store, the sinks and thinning agree, at any size") {
  hs::Stream<double> random(2);
  const auto up_to = [&](int most) { return 1 + static_cast<hs::Index>(most * random.uniform()); };
  for (int trial = 0; trial < 40; ++trial) {
    const hs::Index chains = up_to(40);
    const hs::Index draws = up_to(trial % 2 == 0 ? 5 : 700);
    const hs::Index thin = up_to(4);
    CAPTURE(chains, draws, thin);
    DenseSink sink(chains, draws * thin);
    hs::Options options{
        .chains = chains, .warmup = 50, .draws = draws * thin, .seed = trial, .sinks = {sink}};
    const hs::Fit streamed = hs::sample(on_lanes, origin, options);
    REQUIRE(sink.consistent);
    REQUIRE((streamed.draws() == sink.values));

    options.sinks.clear();
    options.draws = draws;
    options.thin = thin;
    const hs::Fit fit = hs::sample(on_lanes, origin, options);
    const MatrixXd expected =
        sink.values(Eigen::seqN(thin - 1, chains * draws, thin), Eigen::seqN(0, 3));
    REQUIRE((fit.draws() == expected));
    REQUIRE((fit.chains("x[3]").reshaped() == expected.col(2)));
    REQUIRE(fit.acceptance_rate() == streamed.acceptance_rate());
    REQUIRE((fit.mean() - expected.colwise().mean().transpose()).norm() < 1e-12);
  }
}

TEST_CASE("a long default run thins the fit, but not the sinks") {
  const hs::Metropolis slow{hs::RandomWalk{0.1}};
  std::vector<double> last_chain;
  const auto keep = [&](const hs::Draw& draw) {
    if (draw.chain == 15) last_chain.push_back(draw.values[1]);
  };
  const hs::Fit fit = hs::sample(on_lanes, origin, slow, {.seed = 3, .sinks = {keep}});
  testing::check_moments(fit, 0, 0, std::sqrt(4.0 / 3));
  CHECK(fit.thin() > 4);
  CHECK(fit.draw_count() <= 8192);
  REQUIRE(std::ssize(last_chain) == fit.draw_count() * fit.thin());
  const auto all = VectorXd::Map(last_chain.data(), std::ssize(last_chain));
  CHECK((fit.chains(1).col(15) == all(Eigen::seqN(fit.thin() - 1, fit.draw_count(), fit.thin()))));
  CHECK((fit.draws() == hs::sample(on_lanes, origin, slow, {.seed = 3}).draws()));
}

TEST_CASE("running moments match the fit's, and need no kept draws") {
  hs::RunningMoments moments;
  const hs::Fit fit = hs::sample(plain, origin, {.draws = 500, .seed = 4});
  const hs::Fit empty =
      hs::sample(plain, origin, {.draws = 500, .seed = 4, .sinks = {moments}, .keep_draws = false});
  CHECK((moments.mean() - fit.mean()).norm() < 1e-12);
  CHECK((moments.sd() - fit.sd()).norm() < 1e-12);
  CHECK_FALSE(empty.converged());
  CHECK_ERROR("keep_draws", empty.mean());
}

TEST_CASE("an exception on a worker thread reaches the caller, and sinks keep what they had") {
  struct Broken : std::runtime_error {
    using std::runtime_error::runtime_error;
  };
  for (const int warmup : {1000, 0}) {
    std::atomic<int> calls = 0;
    const Density target = [&](const VectorXd& x) {
      return ++calls == 500 ? throw Broken("call 500") : plain(x);
    };
    hs::RunningMoments moments;
    CHECK_THROWS_AS(
        hs::sample(target, origin, {.warmup = warmup, .seed = 5, .threads = 3, .sinks = {moments}}),
        Broken);
    // Sinks get whole iterations, a stretch at a time, and none from warm-up.
    CHECK((moments.count() > 0) == (warmup == 0));
    CHECK(moments.count() % 16 == 0);
    CHECK(moments.count() < 500);
  }
}

TEST_CASE("derived quantities are summarised, and constant or tied ones don't hold a run up") {
  const hs::Fit fit =
      hs::sample(plain, origin,
                 {.seed = 6,
                  .derived = {{"sum", [](const VectorXd& x) { return x[0] + x[1]; }},
                              {"twice", [](const VectorXd& x) { return 2 * x.head(2); }},
                              {"positive", [](const VectorXd& x) { return x[2] > 0; }},
                              {"one", [](const VectorXd&) { return 1; }}}});
  testing::check_moments(fit, 3, 0, 2);
  CHECK(fit.draws().cols() == 3);
  CHECK((fit.chains("twice[2]") == 2 * fit.chains(1)));
  testing::check_mean(fit.chains("positive"), 0.5, 0.02);

  const hs::Fit more = fit.with_derived("square", [](const VectorXd& x) { return x[2] * x[2]; });
  CHECK((more.chains("square") == fit.chains(2).cwiseAbs2()));
  CHECK_ERROR("no quantity named square", fit.chains("square"));
  CHECK_ERROR("chains(8)", fit.chains(8));
  CHECK_ERROR("named sum", fit.with_derived("sum", [](const VectorXd&) { return 0; }));
  CHECK_ERROR("takes one number", fit.with_derived("f", [](double x) { return x; }));
  CHECK_ERROR("elements at one draw", fit.with_derived("f", [](const VectorXd& x) {
    return VectorXd::Zero(x[0] > 0 ? 1 : 2);
  }));
}

TEST_CASE("the default run reaches min_ess, silently") {
  CHECK(stderr_of([] {
          const hs::Fit fit = hs::sample(on_lanes, origin, {.min_ess = 30'000, .seed = 7});
          for (const hs::SummaryRow& row : fit.summary())
            CHECK(std::fmin(row.ess_bulk, row.ess_tail) >= 30'000);
          std::ostringstream text;
          text << fit;
          CHECK(text.str().starts_with("Converged: 16 chains"));
        }).empty());
}

TEST_CASE("an improper target ends at the cap, with one message") {
  const hs::Parameters positive{{"s", 1.0, hs::positive}};
  const hs::Parameters free{{"a", 0.0}, {"b", 0.0}};
  const std::pair<Density, hs::Parameters> cases[] = {
      {[](const VectorXd& x) { return -x[0] * x[0]; }, free},
      {[](const VectorXd& x) { return x[0] + x[1]; }, free},
      {[](const VectorXd& x) { return -hs::square(x[0] + x[1]); }, free},
      // These three pile up against the ends of a double's range, where their chains do mix.
      {[](const VectorXd&) { return 0.0; }, positive},
      {[](const VectorXd& x) { return -std::log(x[0]); }, positive},
      {[](const VectorXd& x) { return -2 * std::log(x[0]) - x[0]; }, positive}};
  for (const auto& improper : cases) {
    const std::string text = stderr_of([&] {
      const hs::Fit fit =
          hs::sample(improper.first, improper.second, {.seed = 8, .max_draws = 20'000});
      CHECK_FALSE(fit.converged());
      CHECK(fit.draws().allFinite());
    });
    CHECK(text.rfind("hastings: not converged after 20000 draws") == 0);
    CHECK_CONTAINS(text, "proper");
  }
}

TEST_CASE("a stuck chain is named") {
  const hs::Fit fit = hs::sample(plain, origin, SecondChainFrozen{},
                                 {.chains = 4, .warmup = 0, .draws = 2000, .seed = 9});
  CHECK_FALSE(fit.converged());
  CHECK_CONTAINS(testing::all_warnings(fit), "stuck in chain 2");
}

TEST_CASE("bad options are refused at once, by name") {
  const Density never = [](const VectorXd&) -> double {
    throw std::logic_error("the target was called");
  };
  const auto run = [&](const hs::Options& options) { return hs::sample(never, origin, options); };
  CHECK_ERROR("chains is 0", run({.chains = 0}));
  CHECK_ERROR("chains is 1e+09", run({.chains = 1e9}));
  CHECK_ERROR("warmup is -1", run({.warmup = -1}));
  CHECK_ERROR("draws is 0", run({.draws = 0}));
  CHECK_ERROR("draws is 2.5", run({.draws = 2.5}));
  CHECK_ERROR("draws is 1844", run({.draws = std::size_t{0} - 1}));
  CHECK_ERROR("thin is 0", run({.thin = 0}));
  CHECK_ERROR("min_ess is nan", run({.min_ess = hs::not_a_number}));
  CHECK_ERROR("threads is 0", run({.threads = 0}));
  CHECK_ERROR("max_bytes is", run({.draws = 1e10}));
  CHECK_ERROR("2^62", run({.draws = 1e6, .thin = 1e15}));
  CHECK_ERROR("needs draws", run({.keep_draws = false}));
  CHECK_ERROR("named x", run({.derived = {{"x", [](const VectorXd&) { return 0; }}}}));
}
