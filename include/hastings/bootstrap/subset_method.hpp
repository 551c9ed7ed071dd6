// How `sample` runs a tall-data kernel: it tries larger subsets while those might pass the check.
//
// A resumed run, or another rank, comes this whole way again and takes the sums from the tape.
#pragma once

#include <string>
#include <type_traits>

#include "hastings/bootstrap/approximation.hpp"
#include "hastings/run/method.hpp"

namespace hastings::detail {

/// Each enlargement makes subsets this many times larger.
inline constexpr Index enlargement = 4;

inline Index enlarged(Index size, int enlargements) {
  return enlargements == 0 ? size : enlarged(enlargement * size, enlargements - 1);
}

template <template <class> class Source, class Model, class Settings>
Fit approximate(const Model& model, const Settings& settings, Supervisor& supervisor) {
  constexpr int max_enlargements = 3;
  const Parameters& parameters = model.parameters();
  const Options& options = supervisor.options();
  const Plan& plan = supervisor.plan();
  if (parameters.has_discrete()) {
    fail(
        "subsets are rescaled and recentred, which discrete parameters can't be. Name no kernel, "
        "to sample exactly");
  }
  // The raw draws are held, several times over, even where the fit keeps none.
  const double bytes = 48 * static_cast<double>(plan.draws.value_or(0)) *
                       static_cast<double>(plan.chains * parameters.size());
  if (bytes > options.max_bytes) {
    fail("recentring that many draws needs ", bytes, " bytes, and max_bytes is ",
         double{options.max_bytes}, ". Ask for fewer chains or draws, or raise max_bytes");
  }
  check_derived(parameters, options.derived);
  const SubsetChains<Model> chains(model, plan, supervisor.first_version() == 1);
  for (int enlargements = 0;; ++enlargements) {
    Source<Model> source(chains, settings, enlargements);
    if (enlargements == 0 && supervisor.has_checkpoint()) {
      model.tape_all_rows(mean_column(source.pilot().positions));
    }
    const bool is_last =
        enlargements == max_enlargements || !source.can_enlarge() || source.pilot().is_split;
    if (!is_last && !source.is_promising()) continue;
    Approximation<Source<Model>, Model> attempt(source, chains, supervisor, settings.recentre);
    if (is_last || !attempt.needs_larger_subsets()) return attempt.finish();
  }
}

/// The `Method` of a kernel whose chains are run by `Source<RowModel>`.
template <template <class> class Source>
struct MethodOnSubsets {
  // `run` refuses other targets, so as to say why.
  template <class T, class PointShape>
  static constexpr bool applies = true;

  template <class PointShape, class T, class Settings>
  static Fit run(T& target, const Parameters& parameters, const Settings& settings,
                 const Options& options) {
    if constexpr (is_posterior_of_rows<std::remove_const_t<T>>) {
      Plan plan(options, parameters.size(), lane_count);
      Archive kernel = settings_of(settings);
      std::string rows = message(target.likelihood.size());
      kernel.bytes(rows.data(), rows.size());
      const RunSetup setup{options, plan, parameters, kernel, shards_of(target)};
      return supervise(setup, [&](Supervisor& supervisor) {
        const RowModel<Lanes> model(PointShape{}, target, supervisor.parameters());
        return approximate<Source>(model, settings, supervisor);
      });
    } else {
      static_assert(never<T>, "this kernel needs hs::Posterior{log_prior, hs::Rows{n, f}}");
    }
  }
};

/// "5 subsets of 1000 rows", or of "20 blocks of 50 rows".
inline std::string sizes_text(Index count, const char* what, Index size, const Units& units) {
  return message(count, " ", what, count == 1 ? " of " : "s of ", size,
                 units.block_size > 1 ? message(" blocks of ", units.block_size) : "", " rows");
}

}  // namespace hastings::detail
