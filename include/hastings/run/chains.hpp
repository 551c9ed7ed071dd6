// The chains of a run: grouped into lanes, seeded, started, and shared among threads.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <type_traits>
#include <vector>

#include "hastings/math/stream.hpp"
#include "hastings/model/scorer.hpp"
#include "hastings/run/box.hpp"
#include "hastings/run/plan.hpp"
#include "hastings/run/threads.hpp"

namespace hastings::detail {

/// One chain, or up to sixteen in lanes. Spare lanes repeat the last chain.
template <class Scorer>
struct alignas(128) ChainGroup {
  using Real = typename Scorer::Real;
  using Point = typename Scorer::Point;

  Index number;
  Index first_chain;
  int chains;
  Scorer scorer;
  Stream<Real> stream;
  Point point;

  /// This group's columns of a matrix that has one for each chain.
  [[nodiscard]] Vector<Real> load(const Eigen::MatrixXd& all) const {
    Vector<Real> mine(all.rows());
    for (int i = 0; i < width_of<Real>; ++i) {
      const Index chain = first_chain + (std::min)(i, chains - 1);
      for (Index j = 0; j < all.rows(); ++j) lane(mine[j], i) = all(j, chain);
    }
    return mine;
  }

  template <class Values>
  void store(const Values& mine, Eigen::MatrixXd& all) const {
    for (int i = 0; i < chains; ++i) {
      for (Index j = 0; j < all.rows(); ++j) all(j, first_chain + i) = lane(mine[j], i);
    }
  }
};

/// The grouping depends only on the number of chains, so results never depend on threads.
template <class UserTarget, class PointShape, bool OnLanes>
class Chains {
 public:
  using SingleGroup = ChainGroup<Scorer<UserTarget, double, PointShape>>;
  using LaneGroup =
      std::conditional_t<OnLanes, ChainGroup<Scorer<UserTarget, Lanes, PointShape>>, SingleGroup>;

  Chains(UserTarget& target, const Parameters& parameters, const Plan& plan)
      : size_(plan.chains),
        dimension_(parameters.free_size()),
        lane_groups_(count_lane_groups()),
        threads_(plan.threads),
        groups_(static_cast<std::size_t>(group_count())) {
    const Eigen::VectorXd start = parameters.unconstrain(parameters.start());
    typename SingleGroup::Point scored{};
    if constexpr (!has_own_start) scored = scored_start(target, start, parameters);

    Index number = 0;
    Index first = 0;
    const auto add = [&]<class Group>(std::type_identity<Group> /*kind*/) {
      const Index chains = (std::min)(Index{width_of<typename Group::Real>}, size_ - first);
      groups_[static_cast<std::size_t>(number)].fill([&] {
        decltype(Group::scorer) scorer(target, parameters, chains);
        return Group{number,
                     first,
                     static_cast<int>(chains),
                     scorer,
                     Stream<typename Group::Real>(plan.seed, first, chains, dimension_),
                     scorer.point_at(start)};
      });
      first += chains;
      ++number;
    };
    while (number < lane_groups_) add(std::type_identity<LaneGroup>{});
    while (first < size_) add(std::type_identity<SingleGroup>{});
    for_each_group([&](auto& group) {
      if constexpr (has_own_start) {
        group.scorer.start(group.point, {plan.seed, group.first_chain, size_, plan.max_bytes});
      } else if constexpr (std::same_as<decltype(group), SingleGroup&>) {
        // The first is scored again for the tape, by which a checkpoint knows its model.
        group.number == 0 ? group.scorer.score(group.point) : void(group.point = scored);
      } else {
        group.scorer.score(group.point);
      }
    });
  }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index dimension() const { return dimension_; }
  [[nodiscard]] Index group_count() const {
    return lane_groups_ + (std::max)(Index{0}, size_ - lane_groups_ * lane_count);
  }
  [[nodiscard]] bool is_cancelled() const { return threads_.is_cancelled(); }

  /// Calls `task(group)` for every group, on several threads if the run has them.
  template <class Task>
  void for_each_group(const Task& task) {
    threads_.for_each(group_count(), [&](Index number) { with_group(number, task); });
  }

  /// The same, in order and on the caller's thread.
  template <class Task>
  void for_each_group_in_order(const Task& task) {
    for (Index number = 0; number < group_count(); ++number) with_group(number, task);
  }

  /// Moves each chain to where chain `sources[chain]` stands.
  void restart_from(const std::vector<Index>& sources) {
    Eigen::MatrixXd positions(dimension_, size_);
    for_each_group_in_order([&](auto& group) { group.store(group.point.position, positions); });
    Eigen::MatrixXd moved(dimension_, size_);
    bool has_moved = false;
    for (Index c = 0; c < size_; ++c) {
      for (Index j = 0; j < dimension_; ++j) {
        moved(j, c) = positions(j, sources[static_cast<std::size_t>(c)]);
        has_moved = has_moved || moved(j, c) != positions(j, c);
      }
    }
    if (!has_moved) return;
    for_each_group_in_order([&](auto& group) {
      const auto mine = group.load(moved);
      for (Index j = 0; j < dimension_; ++j) group.point.position[j] = mine[j];
      if constexpr (has_own_start) {
        group.scorer.place(group.point);
      } else {
        group.scorer.score(group.point);
      }
    });
  }

 private:
  static constexpr bool has_own_start = requires(SingleGroup & group) {
    group.scorer.start(group.point, ChainSetup{});
  };

  /// Fewer chains than this run faster one by one than in lanes that are mostly spare. A lone chain
  /// of many coordinates fills the registers by itself.
  [[nodiscard]] Index min_chains_on_lanes() const { return dimension_ < 8 ? 4 : 8; }

  [[nodiscard]] Index count_lane_groups() const {
    return OnLanes ? (size_ + lane_count - min_chains_on_lanes()) / lane_count : 0;
  }

  template <class Task>
  void with_group(Index number, const Task& task) {
    const Box& group = groups_[static_cast<std::size_t>(number)];
    if constexpr (OnLanes) {
      if (number < lane_groups_) return task(group.as<LaneGroup>());
    }
    task(group.as<SingleGroup>());
  }

  static auto scored_start(UserTarget& target, const Eigen::VectorXd& start,
                           const Parameters& parameters) {
    Scorer<UserTarget, double, PointShape> scorer(target, parameters);
    auto point = scorer.point_at(start);
    scorer.score(point);
    if (std::isfinite(point.log_density)) return point;
    fail<std::domain_error>("the log density is ", std::isnan(point.log_density) ? "NaN" : "-inf",
                            " at the start, ", parameters.describe(parameters.start()),
                            ". Start inside the support, where it is finite");
  }

  Index size_;
  Index dimension_;
  Index lane_groups_;  // they come first
  Threads threads_;
  std::vector<Box> groups_;
};

}  // namespace hastings::detail
