// Writing 4 chains x 25,000 draws of 10 parameters, in ns per number, beside fprintf with %.17g.
// Every draw is new, which is the sinks' worst case: they format a repeated draw only once.
#include <cstdio>
#include <filesystem>
#include <hastings/output.hpp>
#include <random>
#include <string>

#include "workloads.hpp"

namespace {

constexpr hs::Index parameters = 10;
constexpr hs::Index chains = 4;
constexpr hs::Index draws = 25'000;

class Printf {
 public:
  explicit Printf(const std::filesystem::path& path) : file_(std::fopen(path.c_str(), "wb")) {
    if (file_ == nullptr) throw std::runtime_error("cannot write " + path.string());
  }

  void operator()(const hs::Draw& draw) const {
    std::fprintf(file_, "%td,%td,%.17g", draw.chain + 1, draw.iteration + 1, draw.log_density);
    for (const double x : draw.values) std::fprintf(file_, ",%.17g", x);
    std::fputc('\n', file_);
  }
  void end() const { std::fclose(file_); }

 private:
  std::FILE* file_;
};

template <class Sink>
void time_writing(benchmark::State& state) {
  Eigen::MatrixXd numbers(parameters + 1, chains * draws);
  hs::Stream<double> stream(1);
  for (double& x : numbers.reshaped()) x = stream.normal() + stream.uniform();  // all 53 bits
  const hs::Parameters names{{"b", Eigen::VectorXd::Zero(parameters)}};
  const auto folder = std::filesystem::temp_directory_path() /
                      ("hastings-bench-" + std::to_string(std::random_device()()));
  std::filesystem::create_directory(folder);
  for ([[maybe_unused]] auto once : state) {
    const double begin = workloads::cpu_seconds();
    const hs::AnySink sink = Sink(folder / "draws.csv");
    sink.begin({names, chains, 0, draws, 1, 1});
    for (hs::Index i = 0; i < numbers.cols(); ++i) {
      sink({i % chains, i / chains, numbers(0, i), {&numbers(1, i), parameters}});
    }
    sink.end();
    state.counters["value"] = 1e9 * (workloads::cpu_seconds() - begin) / double(numbers.size());
  }
  std::filesystem::remove_all(folder);
}

BENCHMARK(time_writing<hs::StanCsv>)->Name("csv/stan")->Iterations(1)->Arg(chains);
BENCHMARK(time_writing<hs::TidyCsv>)->Name("csv/tidy")->Iterations(1)->Arg(chains);
BENCHMARK(time_writing<Printf>)->Name("csv/fprintf")->Iterations(1)->Arg(chains);

}  // namespace
