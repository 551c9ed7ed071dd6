// Every way of calling the sampler, on models of many sizes, in ns per transition per chain.
#include "timed_walk.hpp"
#include "wide_models.hpp"

namespace {

using namespace workloads;

template <class Target, class Start>
void add_wide(const std::string& name, const Target& target, const Start& start, wide::Walk walk,
              const hs::Options& options = {}) {
  add_walk(name, target, start, {walk.sd, walk.transitions}, options)->Arg(1)->Arg(4)->Arg(1000);
}

template <class Plain, class Generic, class Start>
void add_paths(const std::string& name, const std::string& kind, const Plain& plain,
               const Generic& generic, const Start& start, wide::Walk walk) {
  add_wide(name + "/plain-" + kind, plain, start, walk);
  add_wide(name + "/vectorised-" + kind, hs::vectorised(generic), start, walk);
}

template <int D, class Plain, class Generic>
void add_sizes(const std::string& name, const Plain& plain, const Generic& generic,
               wide::Walk walk) {
  add_paths(name, "fixed", plain, generic, Eigen::Matrix<double, D, 1>::Zero().eval(), walk);
  add_paths(name, "dynamic", plain, generic, Eigen::VectorXd::Zero(D).eval(), walk);
}

void add_data(long rows) {
  const wide::Survival survival(rows);
  const auto survival_by_row = [=](const auto& p) {
    auto sum = survival.died.sum() * hs::log(p[0]);
    for (long i = 0; i < rows; ++i) {
      const auto log_hazard = p[0] * survival.log_time[i] + p[1] + p[2] * survival.dose[i];
      sum += survival.died[i] * log_hazard - hs::exp(log_hazard);
    }
    return sum;
  };
  add_paths("survival" + std::to_string(rows), "constrained", survival, survival_by_row,
            hs::Parameters{{"shape", 1.0, hs::positive}, {"b", Eigen::Vector2d::Zero()}},
            wide::data_walk(rows));

  const wide::Counts counts(rows);
  const auto glm = [=](const auto& b) { return hs::poisson_log_glm_lpmf(counts.y, counts.X, b); };
  add_sizes<12>("counts" + std::to_string(rows), counts, glm, wide::data_walk(rows));
}

template <int D, class Generic>
void add_glm(const std::string& name, const Generic& glm) {
  add_wide(name, hs::vectorised(glm), Eigen::Matrix<double, D, 1>::Zero().eval(),
           wide::data_walk(300));
}

void add_glms() {
  const wide::Counts large(300, wide::large_count);
  add_glm<12>("large-counts300/lpmf",
              [=](const auto& b) { return hs::poisson_log_glm_lpmf(large.y, large.X, b); });
  add_glm<12>("large-counts300/lupmf",
              [=](const auto& b) { return hs::poisson_log_glm_lupmf(large.y, large.X, b); });
  const wide::Linear linear(300);
  add_glm<4>("linear300/glm",
             [=](const auto& b) { return hs::normal_id_glm_lpdf(linear.y, linear.X, b, 1); });
}

const bool wide_is_registered = [] {
  using wide::lattice, wide::lattice_walk;
  add_paths("well1", "fixed", wide::well, wide::well, 0.0, wide::well_walk);
  add_sizes<3>("ring3", wide::ring, wide::ring, wide::ring_walk);
  add_sizes<30>("lattice30", lattice, lattice, lattice_walk(30));
  add_paths("lattice1000", "dynamic", lattice, lattice, Eigen::VectorXd::Zero(1000).eval(),
            lattice_walk(1000));
  add_paths("scales20", "constrained", wide::scales, wide::scales,
            hs::Parameters{{"x", Eigen::VectorXd::Ones(20), hs::positive}}, wide::scales_walk);
  add_data(300);
  add_data(3000);
  add_glms();

  const auto add_option = [](const std::string& name, const hs::Options& options) {
    add_wide("lattice30/" + name, hs::vectorised(lattice), Eigen::VectorXd::Zero(30).eval(),
             lattice_walk(30), options);
  };
  add_option("moments-sink", {.sinks = {hs::RunningMoments()}, .keep_draws = false});
  add_option("progress", {.progress = [](const hs::Progress& /*now*/) {}});
  return true;
}();

}  // namespace
