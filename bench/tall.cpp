// A logistic regression on tall data: CPU seconds to a converged fit, and megabytes beyond the
// data. A hundred million rows come from a memory-mapped temporary file, of 2 GB.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>

#include "../examples/tall_logistic.hpp"
#include "workloads.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace {

using namespace workloads;

class MappedRows {
 public:
  explicit MappedRows(std::size_t count) : bytes_(count * sizeof(tall::Record)) {
    int descriptor = -1;
    if (count >= 100'000'000) {
      file_.reset(std::tmpfile());
      if (!file_ || ftruncate(descriptor = fileno(file_.get()), static_cast<off_t>(bytes_)) != 0) {
        throw std::runtime_error("there is no room for the rows' temporary file");
      }
    }
    const int kind = file_ ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
    void* memory = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, kind, descriptor, 0);
    if (memory == MAP_FAILED) throw std::runtime_error("the rows could not be mapped");
    rows_ = {static_cast<tall::Record*>(memory), count};
    tall::simulate(rows_);
  }
  MappedRows(const MappedRows&) = delete;
  ~MappedRows() { munmap(rows_.data(), bytes_); }

  [[nodiscard]] std::span<const tall::Record> rows() const { return rows_; }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::size_t bytes_;
  std::unique_ptr<std::FILE, Close> file_;
  std::span<tall::Record> rows_;
};

/// The process's peak memory since the last call. NaN except on Linux.
double take_peak_megabytes() {
  double kilobytes = hs::not_a_number;
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kilobytes;
  }
#ifdef __GLIBC__
  malloc_trim(0);
#endif
  std::ofstream("/proc/self/clear_refs") << 5;
  return kilobytes / 1024;
}

struct Case {
  int digits;
  bool is_hinted = false;
  int threads = 1;

  [[nodiscard]] std::size_t rows() const { return static_cast<std::size_t>(std::pow(10, digits)); }
};

template <class Kernel>
hs::Fit timed_fit(benchmark::State& state, const Case& c, hs::Options options) {
  const MappedRows data(c.rows());
  options.seed = 1;
  options.threads = c.threads;
  take_peak_megabytes();
  const double before = take_peak_megabytes();
  const auto clock = c.threads == 1 ? cpu_seconds : wall_seconds;
  const double begin = clock();
  hs::Fit fit = hs::sample(tall::posterior(data.rows(), c.is_hinted),
                           tall::Coefficients::Zero().eval(), Kernel{}, options);
  state.counters["value"] = clock() - begin;
  state.counters["megabytes"] = take_peak_megabytes() - before;
  return fit;
}

template <class Kernel>
void time_subsets(benchmark::State& state, const Case& c) {
  const hs::Fit fit = timed_fit<Kernel>(state, c, {});
  if (!fit.converged()) state.SkipWithError("not converged");
  const auto report = fit.report<hs::BootstrapReport>();
  state.counters["passes"] =
      static_cast<double>(report.rows_read) / static_cast<double>(report.rows);
}

/// R-hat would keep the exact sampler going long past an ESS of 1000, so it gets a length that has
/// about that, and is charged in proportion.
void time_exact(benchmark::State& state, const Case& c) {
  const hs::Fit fit = timed_fit<hs::Metropolis<>>(state, c, {.draws = 150});
  double ess = hs::infinity;
  for (const hs::SummaryRow& row : fit.summary()) ess = std::fmin(ess, row.ess_bulk);
  const auto warmup = static_cast<double>(fit.warmup());
  const auto steps = static_cast<double>(fit.draw_count());
  state.counters["warmup"] = warmup;
  state.counters["passes"] = warmup + steps * 1000 / ess;
  state.counters["value"].value *= state.counters["passes"] / (warmup + steps);
}

/// The passes that the exact sampler needs on 1e6 rows, at the time that one takes on all of these.
/// It takes a tenth of the time of the real run.
void estimate_exact(benchmark::State& state, const Case& c) {
  time_exact(state, {6});
  const MappedRows data(c.rows());
  const auto target = tall::posterior(data.rows());
  hs::Vector<hs::Lanes, 5> points;
  for (hs::Index j = 0; j < points.size(); ++j) points[j] = 0.5;
  constexpr int passes = 5;
  const double begin = cpu_seconds();
  for (int pass = 0; pass < passes; ++pass) {
    benchmark::DoNotOptimize(points);
    benchmark::DoNotOptimize(target.likelihood(points));
  }
  state.counters["value"] = state.counters["passes"] * (cpu_seconds() - begin) / passes;
  state.counters.erase("megabytes");
}

void add(const std::string& variant, void (*time)(benchmark::State&, const Case&), Case c) {
  const std::string name = "tall-1e" + std::to_string(c.digits) + "/" + variant;
  const auto run = [=](benchmark::State& state) {
    for ([[maybe_unused]] auto once : state) time(state, c);
  };
  benchmark::RegisterBenchmark(name.c_str(), run)->Iterations(1)->Arg(16);
}

const bool registered = [] {
  for (const int digits : {6, 7, 8}) {
    add("bootstrap", time_subsets<hs::BootstrapMetropolis>, {digits});
    add("bootstrap-hinted", time_subsets<hs::BootstrapMetropolis>, {digits, true});
    add("bags", time_subsets<hs::LittleBootstraps>, {digits});
    add("bags-hinted", time_subsets<hs::LittleBootstraps>, {digits, true});
  }
  add("bags-2-threads", time_subsets<hs::LittleBootstraps>, {7, false, 2});
  add("exact", time_exact, {6});
  add("exact", time_exact, {7});  // minutes
  add("exact-estimated", estimate_exact, {7});
  return true;
}();

}  // namespace
