// Finds, by probing a log density, which coordinates interact and which are Gaussian.
#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <vector>

#include "hastings/evidence/quadrature.hpp"
#include "hastings/math/elementary.hpp"

namespace hastings::detail {

using Coordinates = std::vector<Index>;

template <class Real = Lanes>
class Structure {
 public:
  Structure(Section<Real>& section, const Coordinates& coordinates, Stream<double>& stream)
      : section_(section),
        coordinates_(coordinates),
        height_(section.height()),
        nodes_(section.origin().size()) {
    const double pairs = square(static_cast<double>(coordinates.size())) / 2;
    const auto count =
        static_cast<Index>(section.surface().cost > 1 ? 4 : std::clamp(2e4 / pairs, 24.0, 256.0));
    for (const Index j : coordinates) probe(j, count, stream);
    // Pairs grow with the square of the dimension, so many coordinates are first tried in sets.
    const bool is_large = coordinates.size() > 4 * set_size && section.surface().cost == 1;
    std::vector<Set> sets;
    for (const Index j : coordinates) {
      if (sets.empty() || (is_large && sets.back().members.size() == set_size)) sets.emplace_back();
      sets.back().members.push_back(j);
    }
    for (std::size_t a = 0; a < sets.size(); ++a) {
      if (is_large) sets[a].heights = heights_after({&sets[a]});
      for (std::size_t b = 0; b <= a; ++b) {
        if (b == a || may_interact(sets[a], sets[b])) probe_pairs(sets[a], sets[b]);
      }
    }
  }

  [[nodiscard]] double height() const { return height_; }
  /// The peak along one coordinate, with the others at the origin.
  [[nodiscard]] const Peak& peak(Index j) const { return nodes_[j].peak; }
  [[nodiscard]] const Coordinates& neighbours(Index j) const { return nodes_[j].neighbours; }

  /// The sets of coordinates over which the density factorises.
  [[nodiscard]] std::vector<Coordinates> components() const {
    std::vector<Coordinates> all;
    std::vector<char> is_seen(nodes_.size());
    for (const Index first : coordinates_) {
      if (std::exchange(is_seen[first], 1) != 0) continue;
      Coordinates& found = all.emplace_back(1, first);
      for (std::size_t next = 0; next < found.size(); ++next) {
        for (const Index j : neighbours(found[next])) {
          if (std::exchange(is_seen[j], 1) == 0) found.push_back(j);
        }
      }
    }
    return all;
  }

  /// Whether the support of these coordinates seems to be a box, so that one point shows its edges.
  [[nodiscard]] bool has_fixed_bounds(const Coordinates& among) const {
    return std::none_of(among.begin(), among.end(), [&](Index j) { return nodes_[j].bound_moves; });
  }

  /// Those along which the log density is a parabola.
  [[nodiscard]] Coordinates gaussians(Coordinates among) const {
    std::erase_if(among, [&](Index j) { return !is_parabola(j); });
    return among;
  }

  /// Many coordinates of which no two interact: the lowest level of a hierarchy.
  [[nodiscard]] Coordinates leaves(const Coordinates& among) const {
    Coordinates chosen;
    std::vector<char> is_barred(nodes_.size());
    for (std::size_t degree = 1; degree < among.size(); ++degree) {
      for (const Index j : among) {
        if (neighbours(j).size() != degree || is_barred[j] != 0 || underflows(j)) continue;
        chosen.push_back(j);
        for (const Index other : neighbours(j)) is_barred[other] = 1;
      }
    }
    return chosen;
  }

  /// Whether moving all components at once is the sum of moving each. Pairs miss a bound on a sum.
  [[nodiscard]] bool factorises() const {
    const std::vector<Coordinates> parts = components();
    const auto moved = [&](const Coordinates& some, std::size_t k) {
      if (some.size() == 1) {  // it was probed already
        const double height = nodes_[some[0]].heights[k];
        return std::isfinite(height) ? height : height_;
      }
      Section<Real> copy = section_;
      for (const Index j : some) {
        if (std::isfinite(nodes_[j].heights[k])) copy.set_origin(j, nodes_[j].xs[k]);
      }
      return copy.height();
    };
    for (std::size_t k = 0; parts.size() > 1 && k < nodes_[parts[0][0]].xs.size(); ++k) {
      double sum = height_;
      for (const Coordinates& part : parts) sum += moved(part, k) - height_;
      if (sum > height_ - 50 && std::abs(moved(coordinates_, k) - sum) > 1e-6 + tolerance(sum))
        return false;
    }
    return true;
  }

 private:
  struct Node {
    Peak peak{};
    Values xs;
    Values heights;
    Coordinates neighbours;
    bool bound_moves = false;
  };

  /// Coordinates that move together, and the height after each of their probes.
  struct Set {
    Coordinates members;
    Values heights;
  };

  static constexpr std::size_t set_size = 32;

  [[nodiscard]] double tolerance(double height) const {
    return 1e-9 + 1e-12 * (std::abs(height) + std::abs(height_)) + 10 * section_.surface().noise;
  }

  void probe(Index j, Index count, Stream<double>& stream) {
    Node& node = nodes_[j];
    // A prior's spike is nearly always at 0, and a climb from elsewhere might never meet it.
    const double at_zero = section_.along(j, {0.0})[0];
    const Peak start =
        at_zero > height_ ? Peak{0, 1, at_zero} : Peak{section_.origin()[j], 1, height_};
    node.peak = find_peak(section_, j, start);
    for (Index k = 0; k < count; ++k) {
      const double centre = k % 2 == 0 ? node.peak.at : section_.origin()[j];
      node.xs.push_back(centre + (1 << (k / 2 % 4)) * node.peak.width * stream.normal());
    }
    node.heights = section_.along(j, node.xs);
  }

  /// A probe that falls very far would drown the others' digits, so it stays at the origin.
  Values heights_after(std::initializer_list<const Set*> sets) {
    return by_blocks(std::ssize(nodes_[coordinates_[0]].xs), [&](Index first, int count) {
      Vector<Real> points = section_.points();
      for (const Set* set : sets) {
        for (const Index j : set->members) {
          const Node& node = nodes_[j];
          for (int k = 0; k < count; ++k) {
            if (node.heights[first + k] > height_ - 1e3) lane(points[j], k) = node.xs[first + k];
          }
        }
      }
      return section_.surface().function(points, first_lanes(count));
    });
  }

  /// Anything but a clean sum, an edge included, is left for their pairs to tell.
  bool may_interact(const Set& a, const Set& b) {
    const Values both = heights_after({&a, &b});
    for (std::size_t k = 0; k < both.size(); ++k) {
      const double sum = a.heights[k] + b.heights[k] - height_;
      if (!std::isfinite(sum) || !(std::abs(sum - both[k]) <= tolerance(sum))) return true;
    }
    return false;
  }

  void probe_pairs(const Set& a, const Set& b) {
    for (const Index i : a.members) {
      for (const Index j : b.members) {
        if (&a != &b || j < i) probe_pair((std::max)(i, j), (std::min)(i, j));
      }
    }
  }

  /// Two coordinates interact if moving both differs from the sum of moving each.
  void probe_pair(Index i, Index j) {
    Node& a = nodes_[i];
    Node& b = nodes_[j];
    std::vector<typename Section<Real>::Move> moves;
    for (std::size_t k = 0; k < a.xs.size(); ++k) moves.push_back({i, a.xs[k], j, b.xs[k]});
    const Values both = section_.after(moves);
    bool interact = false;
    for (std::size_t k = 0; k < both.size(); ++k) {
      const double sum = a.heights[k] + b.heights[k] - height_;
      const double higher = (std::max)(sum, both[k]);
      const double gap = std::abs(sum - both[k]);
      if (gap == infinity && higher < height_ - 50) continue;  // a density may underflow out here
      if (gap == infinity) a.bound_moves = true;
      interact = interact || gap > tolerance(higher);
    }
    if (!interact) return;
    a.neighbours.push_back(j);
    b.neighbours.push_back(i);
  }

  [[nodiscard]] Values around_peak(Index j, Values widths) const {
    for (double& x : widths) x = peak(j).at + x * peak(j).width;
    return section_.along(j, widths);
  }

  [[nodiscard]] bool is_parabola(Index j) const {
    const Values widths{-4, 0, 4, 0.7, -1.9, -30, 30, -1e6, 1e6};
    const Values f = around_peak(j, widths);
    const double slope = (f[2] - f[0]) / 8;
    const double bend = (f[0] + f[2] - 2 * f[1]) / 32;
    for (std::size_t k = 3; k < f.size(); ++k) {
      const double x = widths[k];
      if (std::abs(f[1] + x * (slope + x * bend) - f[k]) > tolerance(0) * (1 + x * x)) return false;
    }
    return bend < 0 && bend > -infinity;
  }

  /// A density written as log(pdf) is -infinity far out, which would pass for an edge.
  [[nodiscard]] bool underflows(Index j) const {
    const Values f = around_peak(j, {-10, -4000, 10, 4000});
    return (f[0] > -infinity && f[1] == -infinity) || (f[2] > -infinity && f[3] == -infinity);
  }

  Section<Real>& section_;
  Coordinates coordinates_;
  double height_;
  std::vector<Node> nodes_;
};

}  // namespace hastings::detail
