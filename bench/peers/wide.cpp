// The hand-written loop on the models of wide_models.hpp, always at a fixed size.
// Usage: wide WORKLOAD CHAINS
#include <cstdlib>

#include "../wide_models.hpp"
#include "hand_loop.hpp"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string workload = argv[1];
  const auto run = [&]<int D>(const char* name, wide::Walk walk, const auto& logp) {
    if (workload == name) random_walk<D>(name, std::atoi(argv[2]), walk.transitions, walk.sd, logp);
  };
  run.operator()<1>("well1", wide::well_walk, [](const auto& x) { return wide::well(x[0]); });
  run.operator()<3>("ring3", wide::ring_walk, wide::ring);
  run.operator()<30>("lattice30", wide::lattice_walk(30), wide::lattice);
  run.operator()<1000>("lattice1000", wide::lattice_walk(1000), wide::lattice);
  run.operator()<20>("scales20", wide::scales_walk, [](const auto& u) {
    return wide::scales(u.array().exp().matrix().eval()) + u.sum();
  });
  for (const long rows : {300, 3000}) {
    const wide::Survival survival(rows);
    run.operator()<3>(("survival" + std::to_string(rows)).c_str(), wide::data_walk(rows),
                      [&](const auto& u) {
                        return survival(Eigen::Vector3d(std::exp(u[0]), u[1], u[2])) + u[0];
                      });
    run.operator()<12>(("counts" + std::to_string(rows)).c_str(), wide::data_walk(rows),
                       wide::Counts(rows));
  }
  run.operator()<12>("large-counts300", wide::data_walk(300), wide::Counts(300, wide::large_count));
  run.operator()<4>("linear300", wide::data_walk(300), wide::Linear(300));
}
