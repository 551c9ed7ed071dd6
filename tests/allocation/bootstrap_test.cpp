// Steps on subsets allocate nothing, nor does a row whose function declares another vector type.
#include <hastings/tall_data.hpp>

#include "allocation/counter.hpp"
#include "support/catch.hpp"

namespace hs = hastings;

TEST_CASE("Tall-data kernels allocate nothing per step") {
  const auto row = [](const Eigen::VectorXd& x, hs::Index i) {
    const double gap = x[i % 2] - static_cast<double>(i % 7);
    return -gap * gap / 8;
  };
  const hs::Posterior target{[](const Eigen::VectorXd& x) { return -x.squaredNorm() / 200; },
                             hs::Rows{1000, row}};
  // Thinning adds 4000 steps but no draws. The passes and diagnostics may differ a little.
  const auto added_by_thinning = [&](const auto& kernel) {
    const auto count = [&](int thin) {
      const std::int64_t before = testing::allocations();
      hs::sample(target, Eigen::Vector2d(0, 0), kernel, {.draws = 200, .thin = thin, .seed = 1});
      return testing::allocations() - before;
    };
    return count(21) - count(1);
  };
  CHECK(added_by_thinning(hs::BootstrapMetropolis{.subset_size = 50}) < 200);
  CHECK(added_by_thinning(hs::BootstrapMetropolis{.subset_size = 50, .with_replacement = false}) <
        200);
  CHECK(added_by_thinning(hs::LittleBootstraps{.exponent = 0.6}) < 200);
}
