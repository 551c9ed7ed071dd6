// One kernel type that holds every kind of part, so that the sampler is compiled once for them all.
#pragma once

#include <functional>
#include <initializer_list>
#include <utility>

#include "hastings/compose.hpp"
#include "support/exact.hpp"

namespace testing {

using Values = Eigen::VectorXd;
using Noise = hastings::Stream<double>;

/// A user's proposal in free coordinates, which leans upwards and corrects for that. It counts on
/// `to` beginning equal to `from`.
struct LeaningWalk {
  double propose(const auto& from, auto& to, Noise& stream) const {
    double correction = 0;
    for (hastings::Index j = 0; j < from.size(); ++j) {
      to[j] += 0.3 + stream.normal();
      correction -= 0.6 * (to[j] - from[j]);
    }
    return correction;
  }
};

struct Toolbox {
  enum Tool {
    symmetric,
    asymmetric,
    independence,
    leaning,
    uniform,
    student,
    multiplicative,
    crank_nicolson,
    delayed,
    gibbs_and_block,
    count
  };

  explicit Toolbox(hastings::Parameters parameters)
      : start(std::move(parameters)),
        prior_sds(Values::Ones(start.size())),
        gibbs_names(start.begin()->name()),
        block_names(std::prev(start.end())->name()) {}

  hastings::Parameters start;
  std::function<void(const Values&, Values&, Noise&)> step = [](auto&, auto&, auto&) {};
  bool skip_drift_check = false;
  std::function<double(const Values&, const Values&)> step_density;
  std::function<double(Noise&)> value;
  std::function<double(double)> value_density;
  Values prior_sds;
  Density surrogate = [](const Values&) { return 0.0; };
  std::function<double(const Values&, Noise&)> conditional;
  hastings::Names gibbs_names;
  hastings::Names block_names;

  /// A mixture that, in any run of this world's length, chooses only one tool.
  [[nodiscard]] auto only(Tool tool) const {
    namespace hs = hastings;
    hs::Symmetric either_way{step};
    either_way.skip_drift_check = skip_drift_check || tool != symmetric;
    const Values zeros = Values::Zero(prior_sds.size());
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return hs::Mixture{{(I == tool ? 1 : 1e-300)...},
                         hs::Metropolis{either_way},
                         hs::Metropolis{hs::Asymmetric{step, step_density}},
                         hs::Metropolis{hs::Independence{value, value_density}},
                         hs::Metropolis{LeaningWalk{}},
                         hs::Metropolis{hs::UniformWalk{1.5}},
                         hs::Metropolis{hs::StudentWalk{1.5, 0.7}},
                         hs::Metropolis{hs::MultiplicativeWalk{1}},
                         hs::Metropolis{hs::PreconditionedCrankNicolson{0.5, zeros, prior_sds}},
                         hs::DelayedAcceptance{surrogate},
                         hs::Cycle{hs::Gibbs{gibbs_names, conditional}, hs::Block{block_names}}};
    }
    (std::make_integer_sequence<int, count>{});
  }

  [[nodiscard]] hastings::Fit sample(const Density& target, Tool tool,
                                     const hastings::Options& options = {.seed = 1}) const {
    return hastings::sample(target, start, only(tool), options);
  }
};

}  // namespace testing
