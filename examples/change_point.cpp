// When did the Nile's flow change? The year is an integer parameter, and the noise is drawn
// exactly.
#include <hastings/hastings.hpp>
#include <iostream>

namespace hs = hastings;

int main() {
  // Yearly flow at Aswan from 1871 to 1970, in 1e8 cubic metres: the data set Nile of R.
  const Eigen::Vector<double, 100> flow{
      1120, 1160, 963, 1210, 1160, 1160, 813,  1230, 1370, 1140, 995,  935,  1110, 994,  1020,
      960,  1180, 799, 958,  1140, 1100, 1210, 1150, 1250, 1260, 1220, 1030, 1100, 774,  840,
      874,  694,  940, 833,  701,  916,  692,  1020, 1050, 969,  831,  726,  456,  824,  702,
      1120, 1100, 832, 764,  821,  768,  845,  864,  862,  698,  845,  744,  796,  1040, 759,
      781,  865,  845, 944,  984,  897,  822,  1010, 771,  676,  649,  846,  812,  742,  801,
      1040, 860,  874, 848,  890,  744,  749,  838,  1050, 918,  986,  797,  923,  975,  815,
      1020, 906,  901, 1170, 912,  746,  919,  718,  714,  740};

  const hs::Parameters start{{"year", 1920, hs::integer(1872, 1970)},  // the first at the new level
                             {"level", Eigen::Vector2d{900, 900}},
                             {"precision", 1e-4, hs::positive}};

  const auto squares = [&](const Eigen::VectorXd& p) {
    const auto before = static_cast<hs::Index>(p[0]) - 1871;
    return (flow.head(before).array() - p[1]).square().sum() +
           (flow.tail(100 - before).array() - p[2]).square().sum();
  };
  const auto target = [&](const Eigen::VectorXd& p) {
    return hs::normal_lpdf(p.segment(1, 2), 1000, 500) + hs::gamma_lpdf(p[3], 1, 1e4) +
           50 * std::log(p[3]) - p[3] * squares(p) / 2;
  };

  // hs::sample(target, start) would do. But the precision's conditional posterior is a gamma.
  const auto precision = [&](const Eigen::VectorXd& p, auto& stream) {
    return hs::gamma_rng(1 + 50, 1e4 + squares(p) / 2, stream);
  };
  const hs::Cycle kernel{hs::Block{"year"}, hs::Block{"level"}, hs::Gibbs{"precision", precision}};

  const auto is_1899 = [](const Eigen::VectorXd& p) { return p[0] == 1899; };
  const hs::Fit fit = hs::sample(target, start, kernel, {.derived = {{"year is 1899", is_1899}}});
  std::cout << fit;
  return fit.converged() ? 0 : 1;
}
