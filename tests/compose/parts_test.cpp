// Proposals, blocks, Gibbs draws and delayed acceptance on plain targets, and the checks on them.
#include <algorithm>
#include <random>
#include <sstream>

#include "compose/toolbox.hpp"
#include "support/resume.hpp"

namespace hs = hastings;
using testing::check_mean;
using testing::check_moments;
using testing::Density;
using testing::Noise;
using testing::Toolbox;
using testing::Values;

namespace {

const Density gamma3 = [](const Values& x) { return hs::gamma_lpdf(x[0], 3, 1); };

// b ~ Gamma(3, 1) and a ~ N(b, 1).
const Density pair = [](const Values& x) {
  return hs::gamma_lpdf(x[1], 3, 1) + hs::normal_lpdf(x[0], x[1], 1);
};

const std::function<Values(Noise&)> draw_pair = [](Noise& stream) {
  const double b = stream.exponential() + stream.exponential() + stream.exponential();
  return Eigen::Vector2d{b + stream.normal(), b};
};

Toolbox tools_for_pair(Toolbox::Tool tool) {
  Toolbox tools({{"a", 1.0}, {"b", 1.0, hs::positive}});
  const double lean = tool == Toolbox::symmetric ? 0 : 0.5;
  tools.step = [=](const Values& /*from*/, Values& to, Noise& stream) {
    for (double& x : to) x += hs::normal_rng(lean, 1.5, stream);
  };
  tools.step_density = [=](const Values& to, const Values& from) {
    return -((to - from).array() - lean).square().sum() / 4.5;
  };
  tools.value = [](Noise& stream) { return hs::normal_rng(3, 4, stream); };
  tools.value_density = [](double x) { return hs::normal_lpdf(x, 3, 4); };
  tools.prior_sds << 4, 3;
  tools.surrogate = [](const Values& x) { return -std::abs(x[0] - 2) / 2 - x[1] / 3; };
  tools.conditional = [](const Values& x, Noise& stream) { return x[1] + stream.normal(); };
  return tools;
}

hs::Invariance invariance_of(const Toolbox& tools, Toolbox::Tool tool) {
  return hs::check_invariance(pair, tools.start, tools.only(tool), draw_pair);
}

/// What the trial before sampling says of a step that is declared symmetric.
std::string verdict_on(const Values& start, decltype(Toolbox::step) step) {
  Toolbox tools({{"x", start}});
  tools.step = std::move(step);
  const Density flat = [](const Values& /*x*/) { return 0.0; };
  return testing::error_of(
      [&] { (void)tools.sample(flat, Toolbox::symmetric, {.warmup = 0, .draws = 1}); });
}

std::string verdict_on(double start, const std::function<double(double, Noise&)>& step) {
  return verdict_on(Values::Constant(1, start), [&](const Values& from, Values& to, Noise& stream) {
    to[0] = step(from[0], stream);
  });
}

hs::Index pick(hs::Index count, Noise& stream) {
  return static_cast<hs::Index>(stream.uniform() * static_cast<double>(count));
}

/// A user's random-walk kernel, with one of the usual mistakes.
struct HomeMade {
  enum Mistake { none, retries, stale_density, silent_moves, frozen } mistake;

  template <class Point>
  hs::MetropolisState<Point> init(auto& /*scorer*/, const Point& start) const {
    return {start, start};
  }

  hs::Step<double> step(auto& scorer, auto& state, Noise& stream) const {
    const double before = state.current.log_density;
    const hs::UniformWalk walk(1);
    hs::Step<double> result{false};
    if (mistake != frozen) result = hs::metropolis_step(walk, scorer, state, stream);
    while (mistake == retries && !result.accepted) {
      result = hs::metropolis_step(walk, scorer, state, stream);
    }
    if (mistake == stale_density) state.current.log_density = before;
    return {result.accepted && mistake != silent_moves};
  }
};

}  // namespace

TEST_CASE("every kind of part leaves its target invariant, and samples it") {
  const auto tool = static_cast<Toolbox::Tool>(GENERATE(range(0, int{Toolbox::count})));
  const Toolbox tools = tools_for_pair(tool);
  const hs::Invariance verdict = invariance_of(tools, tool);
  CAPTURE(tool, verdict);
  CHECK(verdict.passed());
  if (tool == Toolbox::multiplicative) return;  // it never changes a sign
  const hs::Fit fit = tools.sample(pair, tool);
  check_moments(fit, 0, 3, 2);
  check_moments(fit, 1, 3, std::sqrt(3));
}

TEST_CASE("broken kernels fail the invariance check") {
  Toolbox tools = tools_for_pair(Toolbox::asymmetric);
  tools.step_density = [](const Values& /*to*/, const Values& /*from*/) { return 0.0; };
  CHECK_FALSE(invariance_of(tools, Toolbox::asymmetric).passed());
  tools.conditional = [](const Values& x, Noise& stream) { return x[1] + 1.1 * stream.normal(); };
  CHECK_FALSE(invariance_of(tools, Toolbox::gibbs_and_block).passed());

  const auto verdict = [&](HomeMade::Mistake mistake) {
    std::ostringstream text;
    text << hs::check_invariance(pair, tools.start, HomeMade{mistake}, draw_pair);
    return text.str();
  };
  CHECK_CONTAINS(verdict(HomeMade::none), "Passed");
  CHECK_CONTAINS(verdict(HomeMade::retries), "FAILED: the largest change");
  CHECK_CONTAINS(verdict(HomeMade::stale_density), "not that of its point");
  CHECK_CONTAINS(verdict(HomeMade::silent_moves), "didn't say accepted");
  CHECK_CONTAINS(verdict(HomeMade::frozen), "never moved");
}

TEST_CASE("x exp(z) gives Gamma(3, 1) its mean of 3, with and without a transform") {
  const Toolbox tools({{"x", 1.0, GENERATE(hs::Constraint{}, hs::positive)}});
  check_moments(tools.sample(gamma3, Toolbox::multiplicative), 0, 3, std::sqrt(3));
}

TEST_CASE("a Beta(2, 2) prior as an independence proposal, with and without a transform") {
  Toolbox tools({{"p", 0.5, GENERATE(hs::Constraint{}, hs::between(0, 1))}});
  tools.value = [](Noise& stream) { return hs::beta_rng(2, 2, stream); };
  tools.value_density = [](double p) { return hs::beta_lpdf(p, 2, 2); };
  const Density posterior = [](const Values& p) { return hs::beta_lpdf(p[0], 2, 12); };
  check_mean(tools.sample(posterior, Toolbox::independence).chains(0), 1.0 / 7, 0.003);
}

TEST_CASE("a normal pair of correlation 0.9, by an exact draw and a Metropolis block") {
  Toolbox tools({{"x", 1.0}, {"y", 1.0}});
  tools.conditional = [](const Values& p, Noise& stream) {
    return hs::normal_rng(0.9 * p[1], std::sqrt(0.19), stream);
  };
  const Density target = [](const Values& p) {
    return -(p.squaredNorm() - 1.8 * p[0] * p[1]) / 0.38;
  };
  double worst = 0;
  const auto compare = [&](const hs::Draw& draw) {
    worst = std::fmax(worst, std::abs(draw.log_density - target(draw.values)));
  };
  const hs::Fit fit = tools.sample(target, Toolbox::gibbs_and_block,
                                   {.draws = 10'000, .seed = 1, .sinks = {compare}});
  check_mean(fit.chains(0).array() * fit.chains(1).array(), 0.9, 0.015);
  check_moments(fit, 0, 0, 1);
  CHECK(worst < 1e-12);
}

TEST_CASE("Crank-Nicolson steps are accepted as often in 400 dimensions as in 4") {
  const auto acceptance = [](hs::Index size) {
    const Toolbox tools({{"x", Values::Ones(size)}});
    const Density target = [](const Values& x) {
      return -x.squaredNorm() / 2 + hs::normal_lpdf(1.0, x[0], 0.5);
    };
    const hs::Fit fit =
        tools.sample(target, Toolbox::crank_nicolson, {.warmup = 100, .draws = 1000, .seed = 1});
    check_mean(fit.chains(0), 0.8, 0.012);
    return fit.acceptance_rate();
  };
  CHECK(std::abs(acceptance(400) - acceptance(4)) < 0.03);
}

TEST_CASE("delayed acceptance spares the target the candidates that the surrogate rejects") {
  Toolbox tools({{"x", 1.0, hs::positive}});
  tools.surrogate = [](const Values& x) { return hs::gamma_lpdf(x[0], 2.7, 0.9); };
  double calls = 0;
  const Density counted = [&](const Values& x) { return ++calls, gamma3(x); };
  const hs::Fit fit =
      tools.sample(counted, Toolbox::delayed, {.warmup = 400, .draws = 20'000, .seed = 1});
  check_moments(fit, 0, 3, std::sqrt(3));
  CHECK(calls / (16 * 20'000) < fit.acceptance_rate() + 0.08);
  CHECK(fit.acceptance_rate() < 0.85);

  tools.surrogate = [](const Values& x) { return std::log(x[0] - 2); };
  CHECK_ERROR("the surrogate is not finite at x = 1", tools.sample(gamma3, Toolbox::delayed));
}

TEST_CASE("a symmetric step that drifts or is skewed is refused before sampling") {
  CHECK_CONTAINS(verdict_on(1, [](double x, Noise& s) { return x + s.uniform(); }),
                 "steps in x[1] drift upwards: 100%");
  CHECK_CONTAINS(verdict_on(1, [](double x, Noise& s) { return x + s.normal() - 0.1; }),
                 "drift downwards");
  CHECK_CONTAINS(verdict_on(1, [](double x, Noise& s) { return x + s.exponential() - 1; }),
                 "are skewed");
  CHECK_CONTAINS(
      verdict_on(1, [](double x, Noise& s) { return std::fmod(x + s.uniform() / 3, 2); }),
      "are skewed");
  for (const double sd : {0.1, 1.0}) {
    CHECK_CONTAINS(verdict_on(1, [=](double x, Noise& s) { return x * std::exp(sd * s.normal()); }),
                   "drift upwards at every point");
  }
}

TEST_CASE("a step by element makes the draws of a loop over the elements") {
  // It takes a varying number of variates, and its sums are exact, however they are compiled.
  const auto step = [](double x, auto& stream) {
    double size = 0.125;
    while (stream.uniform() < 0.6) size /= 2;
    return x + std::copysign(size, stream.normal());
  };
  const auto loop = [&](const auto& from, auto& to, auto& stream) {
    for (hs::Index j = 0; j < from.size(); ++j) to[j] = step(from[j], stream);
  };
  const auto draws = [](const auto& draw) {
    hs::Symmetric proposal{draw};
    proposal.skip_drift_check = true;
    return hs::sample([](const Eigen::VectorXd& x) { return -x.squaredNorm(); },
                      Eigen::VectorXd::Zero(19).eval(), hs::Metropolis{proposal},
                      {.chains = 1, .warmup = 0, .draws = 300, .seed = 1})
        .draws();
  };
  const Eigen::MatrixXd expected = draws(loop);
  CHECK(expected.bottomRows(1).norm() > 1);
  CHECK((draws(step) == expected));
}

TEST_CASE("swaps, flips, reflections and wrap-arounds pass the trial") {
  const std::string passed = "nothing was thrown";
  CHECK(verdict_on(1, [](double x, Noise& /*s*/) { return -x; }) == passed);
  CHECK(verdict_on(1, [](double x, Noise& /*s*/) { return 1 - x; }) == passed);
  CHECK(verdict_on(1, [](double /*x*/, Noise& s) { return s.uniform(); }) == passed);
  CHECK(verdict_on(1, [](double x, Noise& s) { return x + (s.uniform() < 0.5 ? 1 : -1); }) ==
        passed);
  for (const double size : {1e-6, 0.01, 0.3, 1.0, 50.0}) {
    CAPTURE(size);
    const auto wrap = [=](double x, Noise& s) {
      const double y = x + size * s.normal();
      return y - std::floor(y);
    };
    const auto reflect = [=](double x, Noise& s) { return std::abs(x + size * s.normal()); };
    const auto cauchy = [=](double x, Noise& s) {
      return std::abs(x + size * std::tan(3.141592653589793 * (s.uniform() - 0.5)));
    };
    CHECK(verdict_on(0.001, wrap) == passed);
    CHECK(verdict_on(0.001, reflect) == passed);
    CHECK(verdict_on(0.001, cauchy) == passed);
  }
  for (const hs::Index size : {2, 5, 40, 200}) {
    CAPTURE(size);
    const auto swap = [=](const Values& /*from*/, Values& to, Noise& s) {
      const hs::Index i = pick(size, s);
      std::swap(to[i], to[pick(size, s)]);
    };
    const auto share_out = [=](const Values& /*from*/, Values& to, Noise& s) {
      const hs::Index i = pick(size, s);
      const hs::Index j = (i + 1 + pick(size - 1, s)) % size;
      const double sum = to[i] + to[j];
      to[i] = sum * s.uniform();
      to[j] = sum - to[i];
    };
    const Values indicator = Values::Ones(size) + Values::Unit(size, 0);
    CHECK(verdict_on(indicator, swap) == passed);
    CHECK(verdict_on(Values::LinSpaced(size, 1, 9).array().exp(), swap) == passed);
    CHECK(verdict_on(indicator, share_out) == passed);
  }
}

TEST_CASE("the invariance check finds the false symmetries that escape the trial") {
  const std::function<double(double, Noise&)> steps[] = {
      [](double x, Noise& s) { return x + (1.5 + std::sin(x)) * s.normal(); },
      [](double x, Noise& s) { return x / 2 + s.normal(); },
      [](double x, Noise& s) {
        for (;;) {
          if (const double y = x + 3 * s.normal(); y > 0) return y;
        }
      }};
  for (const auto& step : steps) {
    Toolbox tools = tools_for_pair(Toolbox::symmetric);
    tools.skip_drift_check = true;
    tools.step = [&](const Values& from, Values& to, Noise& s) { to[1] = step(from[1], s); };
    CHECK_FALSE(invariance_of(tools, Toolbox::symmetric).passed());
    CHECK(verdict_on(1, step) == "nothing was thrown");
  }
}

TEST_CASE("mistakes in a composed kernel are named") {
  Toolbox tools = tools_for_pair(Toolbox::gibbs_and_block);
  const auto run = [&] { return tools.sample(pair, Toolbox::gibbs_and_block); };
  SECTION("names") {
    tools.block_names = "c";
    CHECK_ERROR("a block names c, which is not among a = 1, b = 1", run());
    tools.block_names = {"b", "b"};
    CHECK_ERROR("names b twice", run());
    const auto block =
        hs::detail::bind_whole<hs::detail::ShapeOf<hs::Parameters>>(hs::Block{"a"}, tools.start);
    CHECK_ERROR("no part of the kernel moves b", block.check_that_all_move(tools.start));
    const hs::Parameters weights{{"w", Eigen::Vector2d{0.5, 0.5}, hs::simplex}};
    CHECK_ERROR("w[1] can't move alone", hs::detail::selection_of(weights, "w[1]"));
  }
  SECTION("Gibbs draws") {
    tools.gibbs_names = {"a", "b"};
    CHECK_ERROR("gives 1 values, but its block has 2", run());
    tools.gibbs_names = "b";
    tools.conditional = [](const Values& /*x*/, Noise& /*stream*/) { return -1.0; };
    CHECK_ERROR("a Gibbs draw gave b = -1", run());
    tools.start = {{"a", 1.0}, {"b", 1, hs::integer(1, 9)}};
    tools.conditional = [](const Values& /*x*/, Noise& /*stream*/) { return 1.5; };
    CHECK_ERROR("a draw of b is not a whole number", run());
  }
  SECTION("a proposal of the wrong size, with and without a transform") {
    tools.step = [](const Values& /*from*/, Values& to, Noise& /*stream*/) { to.setOnes(1); };
    CHECK_ERROR("drew 1 values, but is to move 2", tools.sample(pair, Toolbox::symmetric));
    tools.start = {{"a", 1.0}, {"b", 1.0}};
    CHECK_ERROR("drew 1 values, but is to move 2", tools.sample(pair, Toolbox::symmetric));
  }
  SECTION("settings") {
    tools.prior_sds = Values::Ones(3);
    CHECK_ERROR("prior has 3 values, but it is to move 2", run());
    tools.start = {{"a", 0.0}, {"b", 1.0}};
    CHECK_ERROR("can never leave 0", hs::MultiplicativeWalk::check(tools.start));
    CHECK_ERROR("half width is -1", hs::UniformWalk{-1});
    CHECK_ERROR("2 kernels has 1 weights", hs::Mixture({1.0}, hs::Metropolis{}, hs::Metropolis{}));
    CHECK_ERROR("weight is 0", hs::Mixture({1.0, 0.0}, hs::Metropolis{}, hs::Metropolis{}));
    CHECK_ERROR("k starts at 0.5", hs::Parameters{{"k", 0.5, hs::integer(0, 3)}});
    CHECK_ERROR("from 0 to 2", hs::Parameters{{"k", 3, hs::categorical(3)}});
    CHECK_ERROR("whole numbers in order", hs::Parameters{{"k", 1, hs::integer(3, 0)}});
  }
}

TEST_CASE("gamma and beta variates, and those of <random>, have their moments") {
  Noise stream(1);
  const auto draws = [](const auto& draw) {
    return Eigen::ArrayXXd(Eigen::ArrayXXd::NullaryExpr(10'000, 4, [&] { return draw(); }));
  };
  for (const double shape : {0.05, 0.9, 1.0, 7.0, 1e6}) {
    const Eigen::ArrayXXd z =
        (draws([&] { return hs::gamma_rng(shape, 2, stream); }) * 2 - shape) / std::sqrt(shape);
    check_mean(z, 0, 0.006);
    check_mean(z.square(), 1, 0.1);
    check_mean(draws([&] { return hs::beta_rng(shape, 0.5, stream); }), shape / (shape + 0.5),
               0.002);
  }
  hs::RandomBits bits(stream);
  check_mean(draws([&] { return std::poisson_distribution(4.5)(bits) * 1.0; }), 4.5, 0.012);
}

TEST_CASE("a composed kernel resumes with the same bytes, and refuses another's checkpoint") {
  testing::Calls calls;
  const Density counted = [&](const Values& x) { return calls.count(), pair(x); };
  const auto tool = GENERATE(Toolbox::gibbs_and_block, Toolbox::delayed, Toolbox::asymmetric);
  const Toolbox tools = tools_for_pair(tool);
  testing::check_resumes(calls, {.chains = 3, .warmup = 6000, .draws = 300, .seed = 1},
                         [&](const auto& options) { return tools.sample(counted, tool, options); });

  const testing::TemporaryFolder folder;
  const hs::Options options{.warmup = 100, .draws = 10, .checkpoint = folder / "run"};
  (void)tools.sample(pair, tool, options);
  CHECK_ERROR("kernel", tools.sample(pair, Toolbox::uniform, options));
}
