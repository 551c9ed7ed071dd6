// Eight models of posteriordb (Magnusson, Bürkner and Vehtari), whose data are read in place.
#pragma once

#include <functional>
#include <hastings/hastings.hpp>
#include <string>
#include <vector>

#include "support/csv.hpp"

namespace testing {

namespace hs = hastings;

struct ReferencePosterior {
  std::string name;
  std::function<hs::Fit(const Csv& data, hs::Options options)> fit;
};

/// Every model goes through this one type, so that the sampler is compiled once.
using PlainDensity = std::function<double(const Eigen::VectorXd&)>;

inline hs::Fit fit_regression(const Eigen::VectorXd& y, const Eigen::MatrixXd& X, bool with_alpha,
                              const PlainDensity& log_prior, const hs::Options& options) {
  hs::Parameters start;
  if (with_alpha) start.add({"alpha", 0.0});
  const hs::Index slopes = X.cols() - (with_alpha ? 1 : 0);
  start.add(slopes == 1 ? hs::Parameter{"beta", 0.0}
                        : hs::Parameter{"beta", Eigen::VectorXd::Zero(slopes)});
  start.add({"sigma", 1.0, hs::positive});
  const PlainDensity density = [&](const Eigen::VectorXd& p) {
    return log_prior(p) + hs::normal_id_glm_lpdf(y, X, p.head(X.cols()), p[X.cols()]);
  };
  return hs::sample(density, start, options);
}

/// The table with its first column, the outcome, replaced by an intercept.
inline Eigen::MatrixXd with_intercept(Eigen::MatrixXd table) {
  table.col(0).setOnes();
  return table;
}

inline double flat(const Eigen::VectorXd& /*p*/) { return 0; }

inline hs::Fit kilpisjarvi(const Csv& data, const hs::Options& options) {
  const auto prior = [](const Eigen::VectorXd& p) {
    return hs::normal_lpdf(p[0], 9.31290322580645, 100) + hs::normal_lpdf(p[1], 0, 1.0 / 30);
  };
  return fit_regression(data.column("y"), with_intercept(data.matrix().rowwise().reverse()), true,
                        prior, options);
}

inline hs::Fit earn_height(const Csv& data, const hs::Options& options) {
  return fit_regression(data.column("earn"), with_intercept(data.matrix()), false, flat, options);
}

inline hs::Fit sblrc(const Csv& data, const hs::Options& options) {
  const auto prior = [](const Eigen::VectorXd& p) { return hs::normal_lpdf(p, 0, 10); };
  return fit_regression(data.column("y"), data.matrix().rightCols(5), false, prior, options);
}

inline hs::Fit logmesquite(const Csv& data, const hs::Options& options) {
  Eigen::MatrixXd table = data.matrix();
  table.leftCols(6) = table.leftCols(6).array().log();
  return fit_regression(table.col(0), with_intercept(table), false, flat, options);
}

inline hs::Fit ar_k(const Csv& data, const hs::Options& options) {
  const Eigen::VectorXd y = data.column("y");
  Eigen::MatrixXd lags(y.size() - 5, 6);
  for (int k = 0; k < 6; ++k) lags.col(k) = y.segment(5 - k, lags.rows());
  const auto prior = [](const Eigen::VectorXd& p) {
    return hs::normal_lpdf(p.head(6), 0, 10) + hs::cauchy_lpdf(p[6], 0, 2.5);
  };
  return fit_regression(lags.col(0), with_intercept(lags), true, prior, options);
}

inline hs::Fit eight_schools(const Csv& data, hs::Options options) {
  const Eigen::VectorXd y = data.column("y");
  const Eigen::VectorXd sigma = data.column("sigma");
  const auto theta = [](const Eigen::VectorXd& p) {
    return (p[0] + p[1] * p.tail<8>().array()).matrix();
  };
  const PlainDensity density = [&](const Eigen::VectorXd& p) {
    return hs::normal_lpdf(p[0], 0, 5) + hs::cauchy_lpdf(p[1], 0, 5) +
           hs::std_normal_lpdf(p.tail(8)) + hs::normal_lpdf(y, theta(p), sigma);
  };
  options.derived = {{"theta", theta}};
  return hs::sample(
      density,
      hs::Parameters{{"mu", 0.0}, {"tau", 1.0, hs::positive}, {"z", Eigen::VectorXd::Zero(8)}},
      options);
}

inline hs::Fit garch11(const Csv& data, const hs::Options& options) {
  const PlainDensity density = [y = data.column("y")](const Eigen::VectorXd& p) {
    if (p[2] + p[3] >= 1) return -hs::infinity;
    double variance = 0.25;
    double lp = 0;
    for (const double value : y) {
      lp += hs::normal_lpdf(value, p[0], std::sqrt(variance));
      variance = p[1] + p[2] * hs::square(value - p[0]) + p[3] * variance;
    }
    return lp;
  };
  const hs::Parameters start{{"mu", 0.0},
                             {"alpha0", 1.0, hs::positive},
                             {"alpha1", 0.3, hs::between(0, 1)},
                             {"beta1", 0.3, hs::between(0, 1)}};
  return hs::sample(density, start, options);
}

inline hs::Fit low_dim_gauss_mix(const Csv& data, const hs::Options& options) {
  const PlainDensity density = [y = data.column("y")](const Eigen::VectorXd& p) {
    double lp = hs::normal_lpdf(p.head(4), 0, 2) + hs::beta_lpdf(p[4], 5, 5);
    for (const double value : y) {
      lp +=
          hs::log_mix(p[4], hs::normal_lpdf(value, p[0], p[2]), hs::normal_lpdf(value, p[1], p[3]));
    }
    return lp;
  };
  const hs::Parameters start{{"mu", Eigen::Vector2d{-1, 1}, hs::ordered},
                             {"sigma", Eigen::Vector2d{1, 1}, hs::positive},
                             {"theta", 0.5, hs::between(0, 1)}};
  return hs::sample(density, start, options);
}

inline std::vector<ReferencePosterior> reference_posteriors() {
  return {{"kilpisjarvi", kilpisjarvi},
          {"earn_height", earn_height},
          {"eight_schools", eight_schools},
          {"arK", ar_k},
          {"garch11", garch11},
          {"low_dim_gauss_mix", low_dim_gauss_mix},
          {"sblrc", sblrc},
          {"logmesquite", logmesquite}};
}

/// The largest error of a mean, sd or quantile, in the combined MCSE of the fit and the reference.
inline double worst_error(const hs::Fit& fit, const Csv& reference) {
  const hs::Summary summary = fit.summary();
  double worst = 0;
  for (std::size_t i = 0; i < reference.rows.size(); ++i) {
    const hs::SummaryRow& row = summary[reference.cell(i, "parameter")];
    const auto compare = [&](const char* column, double value, double mcse, double ess) {
      // The reference states only its mean's MCSE, but has an ESS above 9000 throughout.
      const double error =
          (value - reference.number(i, column)) / (mcse * std::sqrt(1 + ess / 9000));
      worst = std::isnan(error) ? hs::infinity : std::fmax(worst, std::abs(error));
    };
    compare("mean", row.mean, row.mcse_mean, row.ess_mean);
    compare("sd", row.sd, row.mcse_sd, row.ess_tail);
    compare("q05", row.q05, row.mcse_q05, row.ess_q05);
    compare("q50", row.q50, row.mcse_q50, row.ess_bulk);
    compare("q95", row.q95, row.mcse_q95, row.ess_q95);
  }
  return worst;
}

}  // namespace testing
