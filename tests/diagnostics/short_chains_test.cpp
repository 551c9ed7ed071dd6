// Chains too short for some or all of the diagnostics.
#include <cmath>
#include <sstream>

#include <hastings/diagnostics/convergence.hpp>

#include "diagnostics/chains.hpp"
#include "support/catch.hpp"

namespace hs = hastings;

TEST_CASE("every short length gives a value or says too short", "[diagnostics]") {
  testing::ChainMaker maker(1);
  for (hs::Index length = 0; length <= 35; ++length) {
    for (const hs::Index chains : {0, 1, 2, 5}) {
      CAPTURE(length, chains);
      const Eigen::MatrixXd x = maker.ar1(length, chains, 0.3);
      const bool has_rhat = chains > 0 && length >= 4;
      const bool has_ess = chains > 0 && length >= 12;
      CHECK(std::isfinite(hs::quantile(x, 0)) == (x.size() > 0));
      CHECK(std::isfinite(hs::quantile(x, 1)) == (x.size() > 0));
      CHECK(std::isnan(hs::rhat(x)) == !has_rhat);
      for (const double value : {hs::ess_bulk(x), hs::ess_mean(x), hs::mcse_mean(x), hs::mcse_sd(x),
                                 hs::mcse_quantile(x, 0.5)}) {
        CHECK((has_ess ? value > 0 : std::isnan(value)));
      }
      if (!has_ess) CHECK(std::isnan(hs::ess_tail(x)));

      const hs::Summary summary = hs::summarise({"x"}, {x});
      CHECK(summary[0].defect == (has_ess ? hs::Defect::none : hs::Defect::too_short));
      if (has_ess) continue;
      std::ostringstream table;
      table << summary;
      CHECK_CONTAINS(table.str(), "too short");
      CHECK_CONTAINS(hs::complaints(summary, 0).at(0), "too short");
    }
  }
}
