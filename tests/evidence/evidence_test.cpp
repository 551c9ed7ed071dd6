// The estimators against known answers, and their verdicts.
#include <string>

#include "evidence/checks.hpp"

namespace hs = hastings;

namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using hs::Index;
using testing::AnyDensity;
using testing::check_refused;
using testing::check_right;
using testing::estimates;
using testing::KnownModel;
using testing::normal_draws;
using testing::printed;
using testing::two_modes;

void check_model(const KnownModel& model) {
  for (const hs::Evidence& z : estimates(model, model.fit({.seed = 1}))) check_right(model, z);
}

hs::Evidence stated(double log_z, double error) { return {"stated", {log_z, error}}; }

}  // namespace

TEST_CASE("every estimator is right on the benchmarks", "[evidence]") {
  for (const KnownModel& model : testing::benchmarks()) check_model(model);
}

TEST_CASE("constraints, Jacobians and edges of the support are allowed for", "[evidence]") {
  const AnyDensity none = testing::flat();
  const AnyDensity gamma = [](const auto& x) { return hs::gamma_lpdf(hs::abs(x[0]), 3, 1); };
  const AnyDensity uniform = [](const auto& x) { return hs::uniform_lpdf(x[0], 2, 5); };
  const AnyDensity exponential = [](const auto& x) { return hs::exponential_lpdf(x[0], 1); };
  const AnyDensity dirichlet = [](const auto& x) {
    return hs::dirichlet_lpdf(x.head(3), Eigen::Vector3d{2, 3, 4}) + hs::std_normal_lpdf(x[3]);
  };
  for (const KnownModel& model :
       std::vector<KnownModel>{{"positive", gamma, none, {{"x", 1.0, hs::positive}}, 0},
                               {"below", gamma, none, {{"x", -1.0, hs::below(0)}}, 0},
                               {"between", uniform, none, {{"x", 3.0, hs::between(2, 5)}}, 0},
                               {"by -inf", exponential, none, {{"x", 1.0}}, 0},
                               {"simplex",
                                dirichlet,
                                none,
                                {{"w", Eigen::Vector3d{0.2, 0.3, 0.5}, hs::simplex}, {"z", 0.0}},
                                0}}) {
    const hs::Fit fit = model.fit({.seed = 1});
    for (const hs::Evidence& z : estimates(model, fit)) check_right(model, z);
    // Under a Posterior, a lost Jacobian could cancel against the prior's.
    check_right(model, hs::evidence(model.target.log_prior, fit));
    check_right(model, hs::truncated_harmonic_mean(model.target.log_prior, fit));
  }
}

TEST_CASE("scales far apart and a near-singular correlation do no harm", "[evidence]") {
  const KnownModel model{"ridge", testing::flat(), testing::flat(), {}, 0};
  MatrixXd draws = normal_draws(4000, 3);
  draws.col(1) = draws.col(0) + 1e-6 * draws.col(1);
  draws.col(2) *= 1e7;
  const auto target = [](const Eigen::Vector3d& x) {
    return hs::normal_lpdf(x[0], 0, 1) + hs::normal_lpdf(x[1], x[0], 1e-6) +
           hs::normal_lpdf(x[2], 0, 1e7);
  };
  const hs::Evidence z = hs::evidence(target, hs::ExternalDraws{draws});
  check_right(model, z);
  CHECK(z.std_error() < 0.005);
}

TEST_CASE("all methods normalise the prior", "[evidence]") {
  // A half-Cauchy without its factor 2, and a likelihood mild enough for the harmonic mean.
  const KnownModel model{"half-Cauchy",
                         [](const auto& x) { return hs::cauchy_lpdf(x[0], 0, 1); },
                         [](const auto& x) { return hs::log(2 + 1 / (1 + x[0] * x[0])); },
                         {{"tau", 1.0, hs::positive}},
                         std::log(2.5)};
  const hs::Fit fit = model.fit({.seed = 1});
  for (const hs::Evidence& z : estimates(model, fit)) check_right(model, z);
  check_right(model, hs::harmonic_mean(model.target, fit));

  const double as_written = hs::evidence(model.target, fit, {.log_prior_integral = 0}).log_z();
  CHECK(std::abs(hs::evidence(model.target, fit).log_z() - as_written - std::log(2)) < 1e-6);

  KnownModel improper = testing::conjugate(2);
  improper.target.log_prior = hs::vectorised(testing::flat());
  const hs::Fit unbounded = improper.fit({.seed = 1});
  for (const hs::Evidence& z : estimates(improper, unbounded)) check_refused(z, "improper");
  check_refused(hs::harmonic_mean(improper.target, unbounded), "improper");
}

TEST_CASE("the harmonic mean is trusted only where it works", "[evidence]") {
  const auto harmonic = [](const KnownModel& model, const hs::Options& options = {.seed = 1}) {
    return hs::harmonic_mean(model.target, model.fit(options));
  };
  const KnownModel benign = testing::conjugate(1, 0.5, 0.5);
  check_right(benign, harmonic(benign));
  check_refused(harmonic(benign, {.chains = 1, .draws = 60, .seed = 1}), "ESS of the log");
  check_refused(harmonic(testing::sine()), "variance of the log likelihood");

  const KnownModel diffuse = testing::conjugate(1);
  const hs::Evidence too_high = harmonic(diffuse);
  check_refused(too_high, "Pareto k");
  CHECK(too_high.pareto_k() > 0.5);

  const KnownModel box{
      "box",
      [](const auto& x) { return hs::uniform_lpdf(x[0], -10, 10); },
      [](const auto& x) { return hs::select(hs::abs(x[0]) < 1, 0.0, -hs::infinity); },
      {{"x", 0.0}},
      std::log(0.1)};
  check_refused(harmonic(box), "from the truncated harmonic mean");
  CHECK(harmonic(box).unchecked_log_z() == 0);
  check_model(box);
}

TEST_CASE("a constant in the log likelihood moves log Z by just that", "[evidence]") {
  const KnownModel model = testing::conjugate(3, 0.2, 0.2);
  const hs::Fit fit = model.fit({.seed = 1});
  const auto all = [&](const KnownModel& which) {
    std::vector<hs::Evidence> found = estimates(which, fit);
    found.push_back(hs::harmonic_mean(which.target, fit));
    return found;
  };
  const std::vector<hs::Evidence> before = all(model);
  for (const double shift : {0.0, 1e6, -1e6}) {
    KnownModel moved = model;
    moved.target.likelihood = hs::vectorised(
        AnyDensity([&](const auto& x) { return model.target.likelihood(x) + shift; }));
    const std::vector<hs::Evidence> after = all(moved);
    for (std::size_t i = 0; i < after.size(); ++i) {
      const double gap = after[i].unchecked_log_z() - shift - before[i].unchecked_log_z();
      CHECK(std::abs(gap) <= 1e-14 * std::abs(shift));  // and with no shift, the same bytes
    }
  }
  CHECK(hs::evidence(model.target, fit, {.seed = 2}).log_z() != before[0].log_z());
}

TEST_CASE("modes must be crossed, and then a mixture beats an ellipsoid", "[evidence]") {
  MatrixXd apart = normal_draws(8000, 1);
  MatrixXd mixed = apart;
  const MatrixXd sides = normal_draws(8000, 1, 2);
  for (Index i = 0; i < 8000; ++i) {
    apart(i) += i < 4000 ? 10 : -10;
    mixed(i) += std::copysign(10, sides(i));
  }
  for (const hs::Evidence& z : estimates(two_modes, hs::ExternalDraws{apart, 4})) {
    check_refused(z, "chains disagree");
  }
  MatrixXd nested = normal_draws(8000, 1);
  nested.topRows(4000) *= 0.1;
  check_refused(hs::evidence(two_modes.target, hs::ExternalDraws{nested, 4}), "chains disagree");

  const std::vector<hs::Evidence> found = estimates(two_modes, hs::ExternalDraws{mixed, 4});
  for (const hs::Evidence& z : found) check_right(two_modes, z);
  CHECK(found[4].std_error() < found[3].std_error() / 3);

  const KnownModel banana = testing::banana();
  const hs::Fit fit = banana.fit({.seed = 1});
  const hs::Evidence learnt = hs::learnt_harmonic_mean(banana.target, fit);
  check_right(banana, learnt);
  CHECK(learnt.std_error() < hs::truncated_harmonic_mean(banana.target, fit).std_error());
}

TEST_CASE("a tempered fit gives its stepping stones, if they are sound", "[evidence]") {
  const auto temper = [](const hs::Options& options) {
    return hs::sample(two_modes.target, two_modes.start, hs::Tempering{}, options);
  };
  const hs::Fit fit = temper({.seed = 1});
  const hs::Evidence z = hs::evidence(two_modes.target, fit);
  check_right(two_modes, z);
  CHECK(z.method() == "stepping stones");
  CHECK(z.log_z() == fit.report<hs::TemperingReport>().log_z);
  check_right(two_modes, hs::bridge_sampling(two_modes.target, fit));

  // The stones belong to the target that was sampled, so they must not answer for another.
  KnownModel doubled = two_modes;
  doubled.target.likelihood = hs::vectorised(
      AnyDensity([](const auto& x) { return two_modes.target.likelihood(x) + std::log(2); }));
  doubled.log_z += std::log(2);
  check_right(doubled, hs::evidence(doubled.target, fit));

  check_refused(hs::evidence(two_modes.target, temper({.draws = 20, .seed = 1})), "round trips");
}

TEST_CASE("whole numbers are summed over", "[evidence]") {
  const KnownModel model{"count",
                         [](const auto& k) { return -hs::lgamma(k[0] + 1); },
                         [](const auto& k) { return k[0] * std::log(2); },
                         {{"k", 1, hs::integer(0, 1000)}},
                         1};
  check_model(model);
}

TEST_CASE("too few draws are unreliable, and wrong input is an error", "[evidence]") {
  const KnownModel wide = testing::conjugate(100);
  for (const Index chains : {1, 15}) {
    const hs::ExternalDraws few{normal_draws(150, 100).array() + 2, chains};
    for (const hs::Evidence& z : estimates(wide, few)) {
      check_refused(z, "Too few draws");
      CHECK_ERROR("second model", hs::bayes_factor(stated(0, 1), z));
      CHECK_ERROR("evidence of wide", hs::Comparison{{"sound", stated(0, 1)}, {"wide", z}});
    }
    check_refused(hs::harmonic_mean(wide.target, few), "Too few draws");
  }

  const KnownModel model = testing::sine();
  for (const hs::Evidence& z : estimates(model, hs::ExternalDraws{MatrixXd::Ones(500, 1)})) {
    check_refused(z, "don't vary");
  }
  const hs::Fit fit = model.fit({.seed = 1});
  CHECK_ERROR("no draws", hs::evidence(model.target, hs::ExternalDraws{}));
  CHECK_ERROR("no draws", hs::evidence(model.target, model.fit({.draws = 9, .keep_draws = false})));
  CHECK_ERROR("proposals is 0", hs::evidence(model.target, fit, {.proposals = 0}));
  CHECK_ERROR("must be finite",
              hs::evidence(model.target, fit, {.log_prior_integral = hs::infinity}));
  CHECK_ERROR("not an hs::Posterior",
              hs::evidence(model.target.log_prior, fit, {.log_prior_integral = 0}));
  CHECK_ERROR("not from this target",
              hs::evidence(model.target, hs::ExternalDraws{normal_draws(500, 1)}));
  CHECK_ERROR("takes one number",
              hs::evidence([](double x) { return x; }, hs::ExternalDraws{normal_draws(500, 2)}));
  CHECK_CONTAINS(hs::detail::solve_bridge(
                     {hs::detail::Values(100, 0.0), 1, hs::detail::Values(100, -hs::infinity)}, 0.5)
                     .doubts.at(0),
                 "did not converge");
}

TEST_CASE("Bayes factors and model probabilities carry their errors", "[evidence]") {
  const hs::Evidence a = stated(-1e6, 0.03);
  const hs::Evidence b = stated(-1e6 + std::log(3), 0.04);
  const hs::BayesFactor factor = hs::bayes_factor(b, a);
  CHECK(std::abs(factor.value() - 3) < 1e-8);
  CHECK(printed(factor) == "Bayes factor 3.00 (log 1.099 +/- 0.050)\n");

  const hs::Comparison even{{"a", a}, {"b", b}, {"hopeless", stated(-2e6, 0.1)}};
  CHECK(std::abs(even["a"].probability - 0.25) < 1e-8);
  CHECK(std::abs(even["b"].probability_error - 0.25 * 0.75 * 0.05) < 1e-8);
  CHECK(even["hopeless"].probability == 0);
  CHECK_CONTAINS(printed(even), "-1.099 +/- 0.050  0.2500 +/- 0.0094");
  CHECK(std::abs(hs::Comparison{{"a", a, 3}, {"b", b}}["a"].probability - 0.5) < 1e-8);

  CHECK_ERROR("no model named c", even["c"]);
  CHECK_ERROR("two models are named a", hs::Comparison{{"a", a}, {"a", b}});
  CHECK_ERROR("prior weight of a", hs::Comparison{{"a", a, -1}});
  CHECK_ERROR("at least one", hs::Comparison(std::vector<hs::Candidate>{}));
}

TEST_CASE("Pareto k equals that of the R package loo", "[evidence]") {
  const auto check_case = [](const std::string& path, double expected) {
    INFO(path);
    const double k = hs::pareto_k(testing::read_csv(path + ".csv").matrix());
    CHECK((k == expected || std::abs(k - expected) < 1e-8));
  };
  const std::string folder = HASTINGS_SOURCE_DIR "/tests/diagnostics/data/";
  check_case(folder + "odd_length", 0.12786336998683184);
  check_case(folder + "tied", -0.34500376556662166);
  check_case(folder + "very_short", 0.54240719511566537);
  check_case(folder + "binary", hs::infinity);
  check_case(folder + "constant", hs::infinity);
#ifdef HASTINGS_REFERENCE_DIR
  const std::string golden = HASTINGS_REFERENCE_DIR "/diagnostics/";
  const testing::Csv table = testing::read_csv(golden + "expected.csv");
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    check_case(golden + table.cell(row, "case"), table.number(row, "psis_k"));
  }
#endif
  CHECK(hs::pareto_k(VectorXd()) == hs::infinity);
  CHECK(std::isnan(hs::pareto_k(VectorXd::Constant(99, hs::not_a_number))));
  CHECK_ERROR("efficiency", hs::pareto_k(VectorXd::Ones(99), 0));
}
