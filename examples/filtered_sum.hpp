// A total over a rare filter, estimated from a sample of blocks, in which the matches cluster.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <hastings/hastings.hpp>
#include <hastings/tall_data.hpp>
#include <random>
#include <vector>

namespace filtered {

namespace hs = hastings;

inline constexpr int blocks = 2000;
inline constexpr int block_size = 500;

/// All that the model needs of a block: its matches, and the moments of their log amounts.
struct Block {
  double count = 0;
  double mean = 0;
  double squares = 0;
};

struct Table {
  /// Over all blocks, and over those that were read.
  double total = 0;
  double total_read = 0;
  /// Of the rows that were read; 0 where the filter doesn't match.
  std::vector<double> amounts;
  std::vector<Block> read;

  /// One block in twenty is hot, and about 4% of its rows match.
  Table(int blocks_read, std::mt19937_64& random) {
    std::uniform_real_distribution<double> uniform;
    std::normal_distribution<double> normal;
    for (int j = 0; j < blocks; ++j) {
      const double a = std::gamma_distribution<double>(2)(random);
      const double b = std::gamma_distribution<double>(48)(random);
      const double rate = uniform(random) < 0.05 ? a / (a + b) : 0;
      const double level = 3 + 0.5 * normal(random);
      Block block;
      for (int i = 0; i < block_size; ++i) {
        double amount = 0;
        if (rate > 0 && uniform(random) < rate) {
          const double log_amount = level + normal(random);
          const double gap = log_amount - block.mean;
          block.mean += gap / ++block.count;
          block.squares += gap * (log_amount - block.mean);
          amount = std::exp(log_amount);
        }
        total += amount;
        if (j < blocks_read) amounts.push_back(amount);
      }
      if (j >= blocks_read) continue;
      read.push_back(block);
      total_read = total;
    }
  }
};

struct Interval {
  double lower;
  double upper;
  /// Whether the method found nothing wrong with its own answer.
  bool is_vouched_for;
};

/// Takes the rows for independent, which those of one block are not.
inline Interval plain_blb(const Table& table, std::uint64_t seed) {
  const double scale = double{blocks} / static_cast<double>(table.read.size());
  const auto total = [&](const hs::WeightedRows& rows) {
    return scale *
           rows.sum([&](hs::Index i) { return table.amounts[static_cast<std::size_t>(i)]; });
  };
  const hs::BlbResult result = hs::bag_of_little_bootstraps(
      table.amounts.size(), total, {.bags = 20, .replicates = 100, .seed = seed});
  return {result.lower[0], result.upper[0], result.is_steady};
}

/// A block is occupied with probability `share`. It then has 1 + NegBin(`extra`, `shape`) matches,
/// whose log amounts are N(`mu` + v, `sigma`), with v ~ N(0, `tau`) for the block.
enum Place { share, extra, shape, mu, sigma, tau };

inline hs::Parameters start() {
  return {{"share", 0.1, hs::between(0, 1)}, {"extra", 10.0, hs::positive},
          {"shape", 1.0, hs::positive},      {"mu", 0.0},
          {"sigma", 1.0, hs::positive},      {"tau", 0.5, hs::positive}};
}

/// Each block is a row, with its v integrated out.
inline auto hierarchical_model(const Table& table) {
  const auto log_prior = hs::vectorised([](const auto& p) {
    return hs::beta_lpdf(p[share], 0.5, 0.5) + hs::lognormal_lpdf(p[extra], std::log(10), 2) +
           hs::lognormal_lpdf(p[shape], 0, 1) + hs::normal_lpdf(p[mu], 0, 10) +
           hs::lognormal_lpdf(p[sigma], 0, 1) + hs::normal_lpdf(p[tau], 0, 1);
  });
  const auto block = hs::vectorised([&table](const auto& p, hs::Index j) {
    const Block& b = table.read[static_cast<std::size_t>(j)];
    if (b.count == 0) return hs::log1m(p[share]);
    const auto variance = p[sigma] * p[sigma];
    return hs::log(p[share]) + hs::neg_binomial_2_lpmf(b.count - 1, p[extra], p[shape]) -
           (b.count - 1) * hs::log(p[sigma]) - b.squares / (2 * variance) +
           hs::normal_lpdf(b.mean, p[mu], hs::sqrt(p[tau] * p[tau] + variance / b.count));
  });
  return hs::Posterior{log_prior, hs::Rows{table.read.size(), block}};
}

/// Simulates the unread blocks for a thousand draws. Only quantiles exist: the mean is infinite.
inline Interval predict(const Table& table, const hs::Fit& fit, std::mt19937_64& random) {
  const Eigen::MatrixXd draws = fit.draws();
  const int unread = blocks - static_cast<int>(table.read.size());
  std::normal_distribution<double> normal;
  std::vector<double> totals(999, table.total_read);
  hs::Index made = 0;
  for (double& total : totals) {
    const Eigen::VectorXd p = draws.row(made++ * draws.rows() / std::ssize(totals));
    for (int j = std::binomial_distribution<int>(unread, p[share])(random); j > 0; --j) {
      const double rate = std::gamma_distribution<double>(p[shape], p[extra] / p[shape])(random);
      const int more = std::poisson_distribution<int>(std::fmin(rate + 1e-9, 1e4))(random);
      const double level = p[mu] + p[tau] * normal(random);
      for (int i = std::min(1 + more, block_size); i > 0; --i) {
        total += std::exp(level + p[sigma] * normal(random));
      }
    }
  }
  std::sort(totals.begin(), totals.end());
  return {totals[24], totals[974], fit.converged()};
}

struct Score {
  const char* method;
  double coverage = 0;
  double vouched_for = 0;
  /// Each interval's, over the true total.
  std::vector<double> widths = {};

  [[nodiscard]] double median_width() const {
    std::vector<double> sorted = widths;
    std::sort(sorted.begin(), sorted.end());
    return sorted[sorted.size() / 2];
  }
};

/// Prints how the four methods' 95% intervals fare over simulated tables.
inline std::array<Score, 4> compare(int tables, int blocks_read) {
  std::array<Score, 4> scores{{{"plain BLB on rows"},
                               {"hierarchical model, `BootstrapMetropolis`"},
                               {"hierarchical model, `LittleBootstraps`"},
                               {"hierarchical model, exact"}}};
  std::mt19937_64 random(1);
  for (int t = 0; t < tables; ++t) {
    const Table table(blocks_read, random);
    const auto model = hierarchical_model(table);
    const hs::BootstrapMetropolis subsets{.subsets = 10, .subset_size = blocks_read / 4};
    const hs::LittleBootstraps bags{.exponent = 0.7};
    const hs::Options brief{.warmup = 1000, .draws = 500, .seed = random()};
    const std::array<Interval, 4> intervals{
        plain_blb(table, random()),
        predict(table, hs::sample(model, start(), subsets, brief), random),
        predict(table, hs::sample(model, start(), bags, brief), random),
        predict(table, hs::sample(model, start(), {.seed = random()}), random)};
    for (std::size_t m = 0; m < scores.size(); ++m) {
      const auto [lower, upper, is_vouched_for] = intervals[m];
      scores[m].coverage += lower <= table.total && table.total <= upper ? 1.0 / tables : 0;
      scores[m].vouched_for += is_vouched_for ? 1.0 / tables : 0;
      scores[m].widths.push_back((upper - lower) / table.total);
    }
  }
  std::printf("%d tables, of which %d of %d blocks are read\n\n", tables, blocks_read, blocks);
  std::puts("| Method | Coverage | Median width / total | No warning |\n|---|---|---|---|");
  for (const Score& score : scores) {
    std::printf("| %s | %.2f | %.2f | %.2f |\n", score.method, score.coverage, score.median_width(),
                score.vouched_for);
  }
  return scores;
}

}  // namespace filtered
