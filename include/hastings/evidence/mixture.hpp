// A Gaussian mixture fitted to draws, for the learnt harmonic mean.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "hastings/evidence/average.hpp"
#include "hastings/evidence/gaussian.hpp"

namespace hastings::detail {

template <class Real = Lanes>
class Mixture {
 public:
  explicit Mixture(const Gaussian<Real>& only) : parts_{{only, 1.0}} {}

  /// Up to `count` components, by k-means and then EM with hard assignments. Those cut each
  /// component's tails where it meets another, which suits a density that has to be too light.
  Mixture(const Eigen::MatrixXd& rows, Index count, Stream<double>& stream) {
    std::vector<Index> labels = k_means(rows, count, stream);
    for (int round = 0; round < 8; ++round) {
      fit_parts(rows, labels, count);
      Values best(labels.size(), -infinity);
      for (Index k = 0; k < size(); ++k) {
        const Values heights = at_rows(
            rows, [&](const Vector<Real>& x, const Mask&) { return parts_[k].log_density(x); });
        for (std::size_t i = 0; i < best.size(); ++i) {
          if (heights[i] > best[i]) labels[i] = k;
          best[i] = (std::max)(best[i], heights[i]);
        }
      }
    }
  }

  [[nodiscard]] Index size() const { return std::ssize(parts_); }

  void scale(double factor) {
    for (Part& part : parts_) part.gaussian = part.gaussian.scaled(factor);
  }

  [[nodiscard]] Lanes log_density(const Vector<Real>& x) const {
    Lanes sum = -infinity;
    for (const Part& part : parts_) sum = log_sum_exp(sum, part.log_density(x));
    return sum;
  }

  void draw(Stream<Real>& stream, Vector<Real>& x) const {
    Lanes choice = stream.uniform();
    const auto z = stream.normals(x.size());
    Vector<Real> candidate(x.size());
    for (const Part& part : parts_) {
      part.gaussian.place(1.0, z, candidate);
      for (Index j = 0; j < x.size(); ++j) x[j] = select(choice > 0, candidate[j], x[j]);
      choice -= part.weight;
    }
  }

 private:
  struct Part {
    Gaussian<Real> gaussian;
    double weight;

    [[nodiscard]] Lanes log_density(const Vector<Real>& x) const {
      return std::log(weight) + gaussian.log_density(x);
    }
  };

  /// Clusters too small for a covariance are dropped.
  void fit_parts(const Eigen::MatrixXd& rows, const std::vector<Index>& labels, Index count) {
    std::vector<std::vector<Index>> clusters(count);
    for (Index i = 0; i < rows.rows(); ++i) clusters[labels[i]].push_back(i);
    parts_.clear();
    double total = 0;
    for (const std::vector<Index>& cluster : clusters) {
      if (std::ssize(cluster) < 20 + 4 * rows.cols()) continue;
      const auto gaussian = Gaussian<Real>::fitted_to(chosen_rows(rows, cluster));
      if (!gaussian) continue;
      parts_.push_back({*gaussian, static_cast<double>(cluster.size())});
      total += parts_.back().weight;
    }
    for (Part& part : parts_) part.weight /= total;
  }

  /// Lloyd's rounds from random rows, with each coordinate measured in its own sd.
  static std::vector<Index> k_means(const Eigen::MatrixXd& rows, Index count,
                                    Stream<double>& stream) {
    const Index n = rows.rows();
    std::vector<Index> labels(count);
    for (Index& row : labels) row = static_cast<Index>(stream.uniform() * static_cast<double>(n));
    Eigen::MatrixXd centres = chosen_rows(rows, labels);
    Values precisions(rows.cols());
    for (Index j = 0; j < rows.cols(); ++j) precisions[j] = 1 / variance_of(&rows(0, j), n);

    labels.assign(n, 0);
    for (int round = 0; round < 10; ++round) {
      for (Index i = 0; i < n; ++i) {
        double nearest = infinity;
        for (Index k = 0; k < count; ++k) {
          double distance = 0;
          for (Index j = 0; j < rows.cols(); ++j) {
            distance += precisions[j] * square(rows(i, j) - centres(k, j));
          }
          if (distance < nearest) labels[i] = k;
          nearest = (std::min)(nearest, distance);
        }
      }
      Values members(count);
      for (Index i = 0; i < n; ++i) {
        const Index k = labels[i];
        const double step = 1 / ++members[k];
        for (Index j = 0; j < rows.cols(); ++j)
          centres(k, j) += step * (rows(i, j) - centres(k, j));
      }
    }
    return labels;
  }

  std::vector<Part> parts_;
};

}  // namespace hastings::detail
