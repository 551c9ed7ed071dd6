// Integrates the lower levels out of a hierarchical density, which leaves one of its top level.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "hastings/evidence/structure.hpp"
#include "hastings/math/density_parts.hpp"
#include "hastings/math/triangular.hpp"

namespace hastings::detail {

/// The integral over coordinates that are jointly Gaussian, given the others. Finite differences
/// of a quadratic are exact, and the result is checked against the density itself.
template <class Real = Lanes>
class GaussianBlock {
 public:
  GaussianBlock(const Structure<Real>& structure, Coordinates block) : block_(std::move(block)) {
    for (Index a = 0; a < size(); ++a) {
      widths_.push_back(structure.peak(block_[a]).width);
      const Coordinates& others = structure.neighbours(block_[a]);
      for (Index b = 0; b < a; ++b) {
        if (std::count(others.begin(), others.end(), block_[b]) > 0) pairs_.push_back({a, b});
      }
    }
  }

  [[nodiscard]] const Coordinates& coordinates() const { return block_; }
  [[nodiscard]] double cost() const { return static_cast<double>(4 * size() + std::ssize(pairs_)); }
  [[nodiscard]] double noise(double inner) const {
    return 1e-5 + 10 * inner * static_cast<double>(size());
  }

  /// +infinity if the density is flat in some direction, and NaN if it is not Gaussian after all.
  [[nodiscard]] double log_integral(Section<Real>& section) const {
    Values steps = widths_;
    for (int attempt = 0; attempt < 5; ++attempt) {
      const double height = section.height();
      if (!std::isfinite(height)) return height;
      Values slopes(size());
      const std::optional<Eigen::MatrixXd> precision = differences(section, height, steps, slopes);
      if (!precision) break;
      std::optional<Eigen::MatrixXd> root = cholesky(*precision);
      if (!root || !mend_pivots(section, height, *precision, steps, *root)) {
        return is_flat(*precision) ? infinity : not_a_number;
      }

      for (Index a = 0; a < size(); ++a) {
        for (Index b = 0; b < a; ++b) slopes[a] -= (*root)(a, b) * slopes[b];
        slopes[a] /= (*root)(a, a);
      }
      shift(section, *root, steps, slopes);
      double value = section.height();
      if (!is_mode(section, *root, steps, value)) continue;
      for (Index a = 0; a < size(); ++a) {
        value += log_root_two_pi + std::log(steps[a] / (*root)(a, a));
      }
      return value;
    }
    return not_a_number;
  }

 private:
  /// The places in the block of two coordinates that interact.
  struct Pair {
    Index a;
    Index b;
  };

  [[nodiscard]] Index size() const { return std::ssize(block_); }

  /// The height at `z` in standard coordinates.
  [[nodiscard]] double height_at(Section<Real> section, const Eigen::MatrixXd& root,
                                 const Values& steps, const Values& z) const {
    shift(section, root, steps, z);
    return section.height();
  }

  /// A small pivot is a difference of large numbers, so it is measured again along its own
  /// direction. False if it was all rounding.
  bool mend_pivots(const Section<Real>& section, double height, const Eigen::MatrixXd& precision,
                   const Values& steps, Eigen::MatrixXd& root) const {
    for (Index a = 0; a < size(); ++a) {
      if (square(root(a, a)) > 1e-5 * precision(a, a)) continue;
      Values z(size());
      z[a] = std::sqrt(1 + std::abs(height));
      const double up = height_at(section, root, steps, z);
      z[a] = -z[a];
      const double ratio = (2 * height - up - height_at(section, root, steps, z)) / square(z[a]);
      if (!(ratio > 0.25 && ratio < 4)) return false;
      root(a, a) *= std::sqrt(ratio);
    }
    return true;
  }

  static bool is_flat(Eigen::MatrixXd singular) {
    for (Index a = 0; a < singular.rows(); ++a) singular(a, a) *= 1 + 1e-9;
    return cholesky(singular).has_value();
  }

  /// The precision matrix and the gradient, in units of `steps`. Those are first made to change the
  /// height by about its own size, since less would be lost to rounding.
  std::optional<Eigen::MatrixXd> differences(Section<Real>& section, double height, Values& steps,
                                             Values& slopes) const {
    const auto stepped = [&](Index a, double sign) {
      return section.origin()[block_[a]] + sign * steps[a];
    };
    Eigen::MatrixXd precision = spans::filled(size(), size(), 0);
    std::vector<typename Section<Real>::Move> moves;
    Values f;
    bool are_fit = false;
    for (int round = 0; round < 16 && !are_fit; ++round) {
      moves.clear();
      for (Index a = 0; a < 2 * size(); ++a) {
        moves.push_back({block_[a / 2], stepped(a / 2, a % 2 == 0 ? 1 : -1)});
      }
      f = section.after(moves);
      are_fit = true;
      for (Index a = 0; a < size(); ++a) {
        slopes[a] = (f[2 * a] - f[2 * a + 1]) / 2;
        precision(a, a) = 2 * height - f[2 * a] - f[2 * a + 1];
        const double share = precision(a, a) / (1 + std::abs(height));
        if (!std::isfinite(share)) return std::nullopt;
        if (share > 1e-3 && share < 1e3) continue;
        steps[a] /= std::sqrt((std::max)(100 * share, 1e-12));
        are_fit = false;
      }
    }
    if (!are_fit) return std::nullopt;
    moves.clear();
    for (const auto& [a, b] : pairs_) {
      moves.push_back({block_[a], stepped(a, 1), block_[b], stepped(b, 1)});
    }
    const Values both = section.after(moves);
    for (std::size_t k = 0; k < both.size(); ++k) {
      const auto [a, b] = pairs_[k];
      precision(a, b) = f[2 * a] + f[2 * b] - height - both[k];
    }
    return precision;
  }

  /// Moves the origin by `z` in standard coordinates.
  void shift(Section<Real>& section, const Eigen::MatrixXd& root, const Values& steps,
             Values z) const {
    for (Index a = size() - 1; a >= 0; --a) {
      for (Index b = a + 1; b < size(); ++b) z[a] -= root(b, a) * z[b];
      z[a] /= root(a, a);
      section.set_origin(block_[a], section.origin()[block_[a]] + steps[a] * z[a]);
    }
  }

  /// Whether the density falls on both sides of the origin as the fitted Gaussian does.
  bool is_mode(const Section<Real>& section, const Eigen::MatrixXd& root, const Values& steps,
               double height) const {
    const auto misfit = [&](double sign) {
      Values z(size());
      for (Index a = 0; a < size(); ++a) z[a] = split_mix(0, a + 1) % 2 == 0 ? sign : -sign;
      return height_at(section, root, steps, z) - height + static_cast<double>(size()) / 2;
    };
    const double up = misfit(1);
    const double down = misfit(-1);
    const double allowed = noise(section.surface().noise);
    return std::abs(up + down) < allowed && square(up - down) < allowed;
  }

  Coordinates block_;
  Values widths_;
  std::vector<Pair> pairs_;
};

/// The integral over coordinates of any law that are independent, given the others.
template <class Real = Lanes>
class Leaves {
 public:
  Leaves(const Structure<Real>& structure, Coordinates leaves) : leaves_(std::move(leaves)) {
    for (const Index j : leaves_) widths_.push_back(structure.peak(j).width);
  }

  [[nodiscard]] const Coordinates& coordinates() const { return leaves_; }
  [[nodiscard]] double cost() const { return 250 * static_cast<double>(leaves_.size()); }
  [[nodiscard]] double noise(double inner) const {
    return 1e-5 + tolerance(inner) * static_cast<double>(leaves_.size());
  }

  [[nodiscard]] double log_integral(Section<Real>& section) const {
    double height = section.height();
    if (!std::isfinite(height)) return height;
    // While some leaves are far from their peaks, their terms drown the digits of the others.
    Values widths = widths_;
    double before = -infinity;
    for (int pass = 0; pass < 10 && height - before > 1e6; ++pass) {
      before = height;
      for (std::size_t k = 0; k < leaves_.size(); ++k) {
        const Peak peak =
            find_peak(section, leaves_[k], {section.origin()[leaves_[k]], widths[k], height});
        section.set_origin(leaves_[k], peak.at);
        widths[k] = peak.width;
        height = peak.height;
      }
    }
    double value = height;
    const double wanted = tolerance(section.surface().noise);
    for (std::size_t k = 0; k < leaves_.size(); ++k) {
      const Peak peak{section.origin()[leaves_[k]], widths[k], height};
      if (peak.width < 1e-9 * std::abs(peak.at)) return not_a_number;
      const Integral one = Quadrature<Real>(section, leaves_[k], peak, wanted, false).integral();
      if (one.value == infinity) return infinity;
      if (!(one.error < 100 * wanted)) return not_a_number;
      value += one.value - height;
    }
    return value;
  }

 private:
  static double tolerance(double inner_noise) { return 1e-6 + inner_noise; }

  Coordinates leaves_;
  Values widths_;
};

/// What is left of a surface once `part` is integrated out. Both must outlive the result.
template <class Part, class Real = Lanes>
Surface without(const Part& part, const Surface& surface) {
  const auto function = [&](const Vector<Real>& points, const Mask& wanted) {
    Lanes heights = not_a_number;
    Values point(points.size());
    for (int i = 0; i < lane_count; ++i) {
      if (((wanted.bits() >> i) & 1U) == 0) continue;
      for (Index j = 0; j < points.size(); ++j) point[j] = lane(points[j], i);
      Section<Real> section(surface, point);
      lane(heights, i) = part.log_integral(section);
    }
    // Far out, a part that is merely too wide for doubles looks improper.
    return select(heights < infinity, heights, not_a_number);
  };
  return {function, surface.axes, surface.cost * part.cost(), part.noise(surface.noise)};
}

}  // namespace hastings::detail
