// Draws of one model must not give a trusted evidence for another.
#include "evidence/checks.hpp"

namespace hs = hastings;

using Eigen::MatrixXd;
using hs::Index;
using testing::AnyDensity;
using testing::check_refused;
using testing::check_right;
using testing::estimates;
using testing::KnownModel;
using testing::normal_draws;
using testing::normals_at;

TEST_CASE("a fit of another model is refused, however alike the two are", "[evidence]") {
  const KnownModel sampled = testing::conjugate(3, 0.3, 0.3);
  for (const Index chains : {2, 16}) {
    const hs::Fit fit = sampled.fit({.chains = chains, .seed = 1});
    for (const hs::Evidence& z : estimates(sampled, fit)) check_right(sampled, z);
    // Other data, and another prior.
    for (const KnownModel& other :
         {testing::conjugate(3, 0.3, 0.31), testing::conjugate(3, 0.303, 0.3)}) {
      for (const hs::Evidence& z : estimates(other, fit)) {
        if (z.method() == "importance sampling") {  // which takes only its proposal from the fit
          check_right(other, z);
        } else {
          check_refused(z, "not from this target");
        }
      }
      check_refused(hs::harmonic_mean(other.target, fit), "not from this target");
    }
  }
}

TEST_CASE("draws without log densities are refused where they would mislead", "[evidence]") {
  for (const Index d : {1, 5, 30}) {
    const hs::ExternalDraws draws{normal_draws(8000, d), 4};
    for (const hs::Evidence& z : estimates(normals_at(0, 1, d), draws)) {
      check_right(normals_at(0, 1, d), z);
    }
    const double unit = 1 / std::sqrt(d);
    for (const KnownModel& other : {normals_at(0.8 * unit, 1, d), normals_at(0, 1 + 0.3 * unit, d),
                                    normals_at(0, 1 - 0.2 * unit, d)}) {
      INFO(other.name);
      check_refused(hs::evidence(other.target, draws), "don't follow");
      check_refused(hs::bridge_sampling(other.target, draws, {.warp = false}), "don't follow");
      check_refused(hs::truncated_harmonic_mean(other.target, draws), "don't follow");
      check_refused(hs::learnt_harmonic_mean(other.target, draws), "don't follow");
      check_right(other, hs::importance_sampling(other.target, draws));
    }
  }
}

TEST_CASE("draws that stray too little to be refused give a right answer", "[evidence]") {
  std::uint64_t seed = 0;
  int trusted = 0;
  for (const testing::Mismatch& mismatch : testing::mismatches()) {
    const KnownModel model = mismatch.target(2, 0.15);
    const hs::ExternalDraws draws{mismatch.draws(8000, 2, 0.15, ++seed), 4};
    INFO(mismatch.name);
    for (const hs::Evidence& z : estimates(model, draws)) {
      if (z.reliable()) check_right(model, z);
      trusted += z.reliable() ? 1 : 0;
    }
  }
  CHECK(trusted >= 20);
}

TEST_CASE("so does a fit of a model that differs only where it has no draws", "[evidence]") {
  const KnownModel whole = normals_at(0, 1, 2);
  const KnownModel cut = testing::normalised("cut", 2, [](const auto& x) {
    return hs::select(x[0] > -1.8, hs::normal_lpdf(x, 0, 1), -hs::infinity);
  });
  for (const Index chains : {1, 16}) {
    const hs::Fit fit = cut.fit({.chains = chains, .draws = 16'000 / chains, .seed = 1});
    for (const hs::Evidence& z : estimates(whole, fit)) check_right(whole, z);
  }
}

TEST_CASE("a wary bridge that spans a valley costs the learnt mean nothing", "[evidence]") {
  MatrixXd values = normal_draws(8000, 1);
  for (Index i = 0; i < values.rows(); ++i) values(i) += i % 2 == 0 ? -10 : 10;
  const hs::Evidence z =
      hs::learnt_harmonic_mean(testing::two_modes.target, hs::ExternalDraws{values, 4});
  check_right(testing::two_modes, z);
  CHECK(z.std_error() < 0.015);
}

TEST_CASE("an error that a gap has widened is not trusted beyond the usual limit", "[evidence]") {
  hs::detail::LogEstimate result{0, 0.01};
  hs::detail::allow_for_stray_draws(result, {1, 0.01, {"unsound"}});
  CHECK(result.error == 0.01);
  hs::detail::allow_for_stray_draws(result, {1, 0.01});
  CHECK(result.error > 1);
  CHECK_CONTAINS(result.doubts.at(0), "another model");
}

TEST_CASE("a lone chain, whose one log density shows nothing, is checked too", "[evidence]") {
  const hs::Fit fit = normals_at(0, 1, 2).fit({.chains = 1, .draws = 20'000, .seed = 1});
  check_right(normals_at(0, 1, 2), hs::evidence(normals_at(0, 1, 2).target, fit));
  check_refused(hs::evidence(normals_at(0, 1.3, 2).target, fit), "don't follow");
}

TEST_CASE("stepping stones answer only for the posterior that was sampled", "[evidence]") {
  const KnownModel& model = testing::two_modes;
  const hs::Fit fit = hs::sample(model.target, model.start, hs::Tempering{}, {.seed = 1});
  REQUIRE(hs::evidence(model.target, fit).method() == "stepping stones");

  // Too small a change for the bridge to contradict them.
  KnownModel raised = model;
  raised.target.likelihood =
      hs::vectorised(AnyDensity([&](const auto& x) { return model.target.likelihood(x) + 1e-3; }));
  CHECK(hs::evidence(raised.target, fit).method() != "stepping stones");
  const auto product = hs::vectorised(AnyDensity(
      [&](const auto& x) { return model.target.log_prior(x) + model.target.likelihood(x); }));
  CHECK(hs::evidence(product, fit).method() != "stepping stones");

  KnownModel tilted = model;
  tilted.target.likelihood = hs::vectorised(
      AnyDensity([&](const auto& x) { return model.target.likelihood(x) + 1e-3 * x[0]; }));
  check_refused(hs::evidence(tilted.target, fit), "not from this target");
}
