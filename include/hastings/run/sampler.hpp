// The sampling loop: steps every chain with a frozen kernel, and logs where they go.
#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "hastings/kernels/kernel.hpp"
#include "hastings/kernels/report.hpp"
#include "hastings/run/chains.hpp"
#include "hastings/run/fit.hpp"

namespace hastings::detail {

/// What the runner needs of the chains. All that depends on the target's type is behind it.
class Sampler {
 public:
  virtual ~Sampler() = default;

  /// A block with a log for each group of chains.
  virtual DrawBlock empty_block() = 0;

  /// Fills the block, with `first` steps to its first draw and `thin` to each other. A column after
  /// the parameters gets the log density. Returns how many steps were accepted.
  virtual std::int64_t fill(DrawBlock& block, Index first, Index thin) = 0;

  /// Fills in the NaNs and the last points.
  virtual void conclude(RunRecord& record) = 0;

  /// Null unless the kernel has something to report.
  virtual std::shared_ptr<const Report> report() = 0;

  /// The frozen kernel, and all that the chains carry from step to step.
  virtual void persist(Archive& archive) = 0;
};

template <class K, class Chains>
class KernelSampler final : public Sampler {
 public:
  KernelSampler(K kernel, Chains& chains)
      : kernel_(std::move(kernel)),
        chains_(chains),
        states_(static_cast<std::size_t>(chains.group_count())) {
    // Each state is made on a thread that will use it, away from the others' cache lines.
    chains_.for_each_group([&](auto& group) {
      group.scorer.forget_nans();  // warm-up's wild probes say nothing about the draws
      init(group);
    });
  }

  DrawBlock empty_block() override {
    DrawBlock block;
    chains_.for_each_group_in_order([&](auto& group) { block.add_group(group.chains); });
    return block;
  }

  std::int64_t fill(DrawBlock& block, Index first, Index thin) override {
    std::atomic<std::int64_t> accepted = 0;
    chains_.for_each_group([&](auto& group) { accepted += run(group, block, first, thin); });
    return accepted;
  }

  void conclude(RunRecord& record) override {
    NanTally& total = record.nans;
    LastPoints& last = record.last_points;
    last.positions.resize(chains_.dimension(), chains_.size());
    last.log_densities.resize(1, chains_.size());
    chains_.for_each_group_in_order([&](auto& group) {
      if (total.count == 0) total.first = Eigen::VectorXd(group.scorer.nans().first);
      total.count += group.scorer.nans().count;
      group.store(state_of(group).current.position, last.positions);
      group.store(&state_of(group).current.log_density, last.log_densities);
    });
  }

  std::shared_ptr<const Report> report() override {
    if constexpr (requires { kernel_.report(); }) {
      auto result = std::make_shared<decltype(kernel_.report())>(kernel_.report());
      chains_.for_each_group_in_order([&](auto& group) { result->add(state_of(group)); });
      return result;
    } else {
      return nullptr;
    }
  }

  [[gnu::cold]] void persist(Archive& archive) override {
    archive.expect("a number of groups of chains of", chains_.group_count());
    if constexpr (Persistent<K>) archive(kernel_);
    chains_.for_each_group_in_order([&](auto& group) {
      if constexpr (Persistent<decltype(group.scorer)>) archive(group.scorer);
      group.point = state_of(group).current;
      archive(group.stream);
      persist_point(archive, group.point);
      if (archive.is_loading()) {
        auto again = group.point;
        group.scorer.score(again);
        for (int i = 0; i < group.chains; ++i) {
          check_same_density(lane(group.point.log_density, i), lane(again.log_density, i));
        }
        init(group);
      }
      if constexpr (Persistent<State<std::remove_cvref_t<decltype(group)>>>)
        archive(state_of(group));
      group.scorer.persist_nans(archive);
    });
  }

 private:
  template <class Group>
  using State = StateOf<K, decltype(Group::scorer)>;

  template <class Group>
  [[gnu::noinline]] void init(Group& group) {
    states_[static_cast<std::size_t>(group.number)].fill(
        [&] { return kernel_.init(group.scorer, group.point); });
  }

  template <class Point>
  static void persist_point(Archive& archive, Point& point) {
    if constexpr (Persistent<Point>) {
      archive(point);
    } else {
      point.pair_with(point, [&](auto& part, auto& /*same*/) { archive.sized(part); });
    }
  }

  template <class Group>
  State<Group>& state_of(const Group& group) {
    return states_[static_cast<std::size_t>(group.number)].template as<State<Group>>();
  }

  template <class Group>
  [[gnu::flatten, gnu::noinline]] std::int64_t run(Group& group, DrawBlock& block, Index until_kept,
                                                   Index thin) {
    State<Group> state = std::move(state_of(group));  // a local can live in registers
    MoveLog& log = block.log(group.number);
    if (group.number > 0) log.follow(block.log(group.number - 1));
    MoveLog::Writer writer(log);
    const unsigned real_chains = log.all_chains();
    const bool with_density = block.columns() > state.current.natural().size();

    std::int64_t accepted = 0;
    unsigned moved = real_chains;
    for (Index left = block.draws();;) {
      if (chains_.is_cancelled()) return accepted;
      const unsigned chains =
          bits(kernel_.step(group.scorer, state, group.stream).accepted) & real_chains;
      accepted += width_of<typename Group::Real> == 1 ? chains : std::popcount(chains);
      moved |= chains;
      if (--until_kept > 0) continue;
      until_kept = thin;
      writer.begin(std::exchange(moved, 0));
      writer.add(state.current.natural());
      if (with_density) writer.add(state.current.log_density);
      if (--left == 0) break;
    }
    writer.close(log);
    state_of(group) = std::move(state);
    return accepted;
  }

  K kernel_;
  Chains& chains_;
  std::vector<Box> states_;
};

}  // namespace hastings::detail
