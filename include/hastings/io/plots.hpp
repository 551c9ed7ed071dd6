// The trace, density, ranks and autocorrelation of one quantity, in bytes that don't grow with it.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "hastings/io/svg.hpp"

namespace hastings::detail {

/// The distribution of all draws: bars for whole numbers, and otherwise a smooth curve.
class Density {
 public:
  Density() = default;
  Density(const Eigen::MatrixXd& x, const Statistics& row)
      : axis_(axis_of(x, row)), inner_{row.q05, row.q95} {
    // Silverman's rule, kept narrow enough to show modes and spikes.
    const double sd = (axis_.position(row.q95) - axis_.position(row.q05)) * axis_.bins / 3.3;
    bandwidth_ = std::clamp(sd * std::pow(std::fmax(row.ess_bulk, 1), -0.2), 0.6, 2.0);
    shares_ = histogram(x.data(), x.size(), axis_);
    for (const double share : shares_) beyond_ -= share;
    if (!axis_.is_whole) shares_ = smoothed(shares_, bandwidth_);
    for (const double share : shares_) top_ = std::fmax(top_, 1.2 * share);
    highest_top_ = 2 * top_;
  }

  [[nodiscard]] const PlotAxis& axis() const { return axis_; }
  /// The share of the draws that lie off the axis.
  [[nodiscard]] double beyond() const { return beyond_; }
  /// The share of one bin that the top of the frame stands for.
  [[nodiscard]] double top() const { return top_; }

  [[nodiscard]] std::string svg(const Frame& frame) const {
    if (axis_.is_whole) {
      Path bars(frame);
      for (int i = 0; i < axis_.bins; ++i) {
        bars.box(centre(i - 0.4), centre(i + 0.4), 0, shares_[i] / top());
      }
      return bars.svg("bars");
    }
    return area(frame, 0, 1).svg("area") +
           area(frame, axis_.position(inner_.low), axis_.position(inner_.high)).svg("area inner") +
           curve(frame, shares_, 1).svg("outline");
  }

  /// One chain's distribution, for which the top is raised, but not so far as to flatten the whole.
  [[nodiscard]] std::vector<double> admit(const double* draws, Index count) {
    std::vector<double> shares = histogram(draws, count, axis_);
    if (!axis_.is_whole) shares = smoothed(shares, bandwidth_ + 0.5);
    for (const double share : shares) top_ = std::clamp(share, top_, highest_top_);
    return shares;
  }

  [[nodiscard]] Path overlay(const Frame& frame, const std::vector<double>& shares) const {
    if (!axis_.is_whole) return curve(frame, shares, 2);
    Path marks(frame);
    for (int i = 0; i < axis_.bins; ++i) {
      const double up = shares[i] / top();
      if (up > 0) marks.move(centre(i - 0.4), up).line(centre(i + 0.4), up);
    }
    return marks;
  }

 private:
  [[nodiscard]] double centre(double bin) const { return (bin + 0.5) / axis_.bins; }

  [[nodiscard]] Path curve(const Frame& frame, const std::vector<double>& shares, int step) const {
    Path path(frame);
    path.move(0, shares.front() / top());
    for (int i = 0; i < axis_.bins; i += step) path.line(centre(i), shares[i] / top());
    return path.line(1, shares.back() / top());
  }

  [[nodiscard]] Path area(const Frame& frame, double from, double to) const {
    Path path(frame);
    const auto bin = [&](double at) {
      return (std::min)(static_cast<int>(Frame::inside(at) * axis_.bins), axis_.bins - 1);
    };
    path.move(from, 0).line(from, shares_[bin(from)] / top());
    for (int i = bin(from) + 1; i < bin(to); ++i) path.line(centre(i), shares_[i] / top());
    return path.line(to, shares_[bin(to)] / top()).line(to, 0);
  }

  PlotAxis axis_;
  PlotAxis inner_;
  double bandwidth_ = 1;
  double beyond_ = 1;
  double top_ = 0;
  double highest_top_ = 0;
  std::vector<double> shares_;
};

/// For draws that are finite and not all equal. It refers to its arguments.
template <class Draws>
class QuantityPlots {
 public:
  QuantityPlots(const Draws& x, const Statistics& row)
      : x_(x),
        row_(row),
        density_(x, row),
        ranks_(rank_histograms(x)),
        chains_(telling_chains(ranks_)) {
    for (const Index c : chains_) overlays_.push_back(density_.admit(&x(0, c), x.rows()));
  }

  [[nodiscard]] std::string svg() const {
    return figure_svg(780, height, "trace", trace()) +
           figure_svg(540, height, "density", density()) +
           figure_svg(440, height, "ranks", ranks()) +
           figure_svg(440, height, "autocorrelation", autocorrelation());
  }

 private:
  static constexpr int height = 250;

  static Frame frame_between(double left, double right) { return {left, 10, right - left, 200}; }
  static std::string style(const char* kind, int place) { return markup("{} c{}", {kind, place}); }

  /// Lines through evenly spaced draws, over the range of all draws of all chains.
  [[nodiscard]] std::string trace() const {
    const Frame frame = frame_between(100, 750);
    const PlotAxis& axis = density_.axis();
    const Index n = x_.rows();
    const Index slices = (std::min)(n, Index{108});
    Path range(frame);
    std::vector<double> lows(slices, infinity);
    for (Index i = 0; i < slices; ++i) {
      double high = -infinity;
      for (Index c = 0; c < x_.cols(); ++c) {
        for (Index t = i * n / slices; t < (i + 1) * n / slices; ++t) {
          lows[i] = (std::min)(lows[i], x_(t, c));
          high = (std::max)(high, x_(t, c));
        }
      }
      range.line(fraction(i, slices), axis.position(high));
    }
    for (Index i = slices - 1; i >= 0; --i) range.line(fraction(i, slices), axis.position(lows[i]));

    std::string svg = range.svg("range");
    const Index points = (std::min)(n, Index{217});
    int place = 0;
    for (const Index c : chains_) {
      Path path(frame);
      for (Index i = 0; i < points; ++i) {
        const double at = fraction(i, points);
        path.line(at, axis.position(x_(std::lround(at * static_cast<double>(n - 1)), c)));
      }
      svg += path.svg(style("trace", place++));
    }
    return svg + axis_svg(frame, Side::left, axis, 6) +
           axis_svg(frame, Side::bottom, {0, static_cast<double>(n), 1, true}, 5);
  }

  [[nodiscard]] std::string density() const {
    const PlotAxis& axis = density_.axis();
    const Frame frame = frame_between(axis.is_whole ? 76 : 30, 510);
    std::string svg = density_.svg(frame);
    int place = 0;
    for (const std::vector<double>& shares : overlays_) {
      svg += density_.overlay(frame, shares).svg(style("chain", place++));
    }
    if (axis.is_whole) svg += axis_svg(frame, Side::left, {0, density_.top()}, 4);
    if (density_.beyond() >= 0.001) {
      const std::string note = significant_text(100 * density_.beyond(), 1) + "% off the axis";
      svg += label_svg(frame.x(1), frame.top + 16, note, "end halo");
    }
    return svg + axis_svg(frame, Side::bottom, axis, 6);
  }

  [[nodiscard]] std::string ranks() const {
    const Frame frame = frame_between(116, 426);
    const double pitch = frame.height / static_cast<double>(chains_.size());
    std::string svg;
    int place = 0;
    for (const Index c : chains_) {
      const Frame strip{frame.left, frame.top + place * pitch + 4, frame.width, pitch - 4};
      double top = 1.6;
      for (int k = 0; k < rank_bins; ++k) top = std::fmax(top, ranks_(k, c));
      Path bars(strip);
      bars.move(0, 0);
      for (int k = 0; k < rank_bins; ++k) {
        const double up = ranks_(k, c) / top;
        bars.line(fraction(k, rank_bins + 1), up).line(fraction(k + 1, rank_bins + 1), up);
      }
      svg += bars.line(1, 0).svg(style("ranks", place));
      svg += Path(strip).move(0, 1 / top).line(1, 1 / top).svg("level");
      svg += label_svg(frame.left - 10, strip.y(0.5) + 10, markup("chain {}", {c + 1}),
                       style("end", place++).c_str());
    }
    return svg + label_svg(frame.x(0), frame.y(0) + 30, "low", "start") +
           label_svg(frame.x(1), frame.y(0) + 30, "high", "end");
  }

  /// Out to a few autocorrelation times.
  [[nodiscard]] std::string autocorrelation() const {
    constexpr Index most_bars = 40;
    const Frame frame = frame_between(70, 410);
    const double wanted = std::fmax(20, 3 * static_cast<double>(x_.size()) / row_.ess_mean);
    const auto last = static_cast<Index>(std::fmin(wanted, static_cast<double>(x_.rows()) / 2));
    const Index step = last / most_bars + 1;
    const std::vector<double> values = autocorrelations(x_, row_, step, last / step + 1);
    PlotAxis up{-0.1, 1};
    for (const double value : values) up.low = std::fmin(up.low, value);
    const PlotAxis lags{-0.9 * static_cast<double>(step), static_cast<double>(last + step), 1,
                        true};
    Path bars(frame);
    double lag = 0;
    for (const double value : values) {
      bars.move(lags.position(lag), up.position(0)).line(lags.position(lag), up.position(value));
      lag += static_cast<double>(step);
    }
    return bars.svg("lags") +
           Path(frame).move(0, up.position(0)).line(1, up.position(0)).svg("level") +
           axis_svg(frame, Side::left, up, 4) + axis_svg(frame, Side::bottom, lags, 5);
  }

  /// From 0 for the first of `count` to 1 for the last.
  static double fraction(Index i, Index count) {
    return static_cast<double>(i) / std::fmax(static_cast<double>(count - 1), 1);
  }

  const Draws& x_;
  const Statistics& row_;
  Density density_;
  Eigen::MatrixXd ranks_;
  std::vector<Index> chains_;
  std::vector<std::vector<double>> overlays_;
};

}  // namespace hastings::detail
