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

template <class Kernel>
void time_fit(benchmark::State& state, std::size_t count, int threads) {
  const MappedRows data(count);
  const auto target = tall::posterior(data.rows());
  const tall::Coefficients start = tall::Coefficients::Zero();
  for ([[maybe_unused]] auto once : state) {
    take_peak_megabytes();
    const double before = take_peak_megabytes();
    // R-hat would keep the exact sampler going long past an ESS of 1000, so it gets a length that
    // has about that, and is charged in proportion.
    constexpr bool is_exact = std::is_same_v<Kernel, hs::Metropolis<>>;
    hs::Options options{.seed = 1, .threads = threads};
    if (is_exact) options.draws = 150;
    const auto clock = threads == 1 ? cpu_seconds : wall_seconds;
    const double begin = clock();
    const hs::Fit fit = hs::sample(target, start, Kernel{}, options);
    if (!is_exact && !fit.converged()) state.SkipWithError("not converged");
    const double seconds = clock() - begin;
    state.counters["megabytes"] = take_peak_megabytes() - before;
    state.counters["value"] = seconds;
    if (!is_exact) {
      const auto rows_read = fit.report<hs::BootstrapReport>().rows_read;
      state.counters["passes"] = static_cast<double>(rows_read) / static_cast<double>(count);
      continue;
    }
    double ess = hs::infinity;
    for (const hs::SummaryRow& row : fit.summary()) ess = std::fmin(ess, row.ess_bulk);
    const auto warmup = static_cast<double>(fit.warmup());
    const auto steps = static_cast<double>(fit.draw_count() * fit.thin());
    state.counters["passes"] = warmup + steps * 1000 / ess;
    state.counters["value"] = seconds * state.counters["passes"] / (warmup + steps);
    state.counters["seconds_run"] = seconds;
    state.counters["warmup"] = warmup;
  }
}

template <class Kernel>
void add(int digits, const std::string& variant, int threads = 1) {
  const std::string name = "tall-1e" + std::to_string(digits) + "/" + variant;
  const auto run = [=](benchmark::State& state) {
    time_fit<Kernel>(state, static_cast<std::size_t>(std::pow(10, digits)), threads);
  };
  benchmark::RegisterBenchmark(name.c_str(), run)->Iterations(1)->Arg(16);
}

const bool registered = [] {
  for (const int digits : {6, 7, 8}) {
    add<hs::BootstrapMetropolis>(digits, "bootstrap");
    add<hs::LittleBootstraps>(digits, "bags");
    if (digits < 8) add<hs::Metropolis<>>(digits, "exact");  // minutes, at 1e7 rows
  }
  add<hs::LittleBootstraps>(7, "bags-2-threads", 2);
  return true;
}();

}  // namespace
