// A billion transitions into a running-moments sink, against a hundredth of that: the same peak
// memory.
#include <sys/resource.h>

#include <cstdio>
#include <hastings/hastings.hpp>

namespace hs = hastings;

int main() {
  std::puts("| Transitions | Mean | sd | Peak memory, MB |\n|---|---|---|---|");
  const auto run = [](double transitions) {
    hs::RunningMoments moments;
    hs::sample(hs::vectorised([](auto x) { return -x * x / 2; }), 0.0,
               {.draws = transitions / 16, .seed = 1, .sinks = {moments}, .keep_draws = false});
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    const double peak = static_cast<double>(usage.ru_maxrss) / 1024;
    std::printf("| %.0e | %.5f | %.5f | %.1f |\n", transitions, moments.mean()[0], moments.sd()[0],
                peak);
    // A generous bound on four standard errors, since the autocorrelation time is below 4.
    const bool right =
        std::hypot(moments.mean()[0], moments.sd()[0] - 1) < 10 / std::sqrt(transitions);
    return right ? peak : hs::not_a_number;
  };
  const double short_peak = run(1e7);
  return run(1e9) < short_peak + 1 ? 0 : 1;
}
