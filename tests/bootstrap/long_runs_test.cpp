// Runs on rows that are stopped, resumed, spread over ranks or sharded give what a plain run gives.
#include <barrier>
#include <hastings/hastings.hpp>
#include <hastings/tall_data.hpp>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "support/resume.hpp"

namespace hs = hastings;
using hs::Index;
using testing::check_same_fit;

#define FOR_BOTH_KERNELS(name) \
  TEMPLATE_TEST_CASE(name, "", hs::BootstrapMetropolis, hs::LittleBootstraps)

namespace {

/// A normal mean, whose sums are NaN above `nan_above`.
struct Data {
  static constexpr Index rows = 20'000;

  Eigen::VectorXd y{rows};
  double nan_above = hs::infinity;
  Index bad_row = -1;
  testing::Calls calls;

  Data() {
    hs::Stream<double> stream(1);
    for (double& value : y) value = stream.normal();
  }

  /// Every hundredth row counts as a call, which keeps the counting cheap.
  auto row_from(Index first) {
    return hs::vectorised([this, first](const auto& mu, Index i) {
      if ((first + i) % 100 == 0) calls.count();
      if (first + i == bad_row) throw std::runtime_error("a bad row");
      return hs::select(mu > nan_above, hs::not_a_number, hs::normal_lpdf(y[first + i], mu, 1));
    });
  }

  static auto prior() {
    return hs::vectorised([](const auto& mu) { return -mu * mu / 2; });
  }
  auto posterior() { return hs::Posterior{prior(), hs::Rows{rows, row_from(0)}}; }

  /// Rank r has the rows from `ends[r]` up to `ends[r + 1]`.
  auto sharded(const std::vector<Index>& ends, hs::Ranks& ranks) {
    const auto r = static_cast<std::size_t>(ranks.rank());
    return hs::Posterior{prior(), hs::Rows{ends[r + 1] - ends[r], row_from(ends[r]), ranks}};
  }
};

struct Outcome {
  std::optional<hs::Fit> fit;
  std::string error;
  Index exchanges = 0;
};

/// Threads that meet at a barrier stand in for processes.
std::vector<Outcome> on_ranks(int count, const std::function<hs::Fit(hs::Ranks&)>& run) {
  struct Meeting {
    std::barrier<> barrier;
    std::vector<std::string> bytes;
  } meeting{std::barrier<>(count), std::vector<std::string>(static_cast<std::size_t>(count))};

  struct ThreadRank final : hs::Ranks {
    ThreadRank(Meeting& all, int number) : meeting(all), me(number) {}
    [[nodiscard]] int rank() const override { return me; }
    [[nodiscard]] int size() const override { return static_cast<int>(meeting.bytes.size()); }
    std::vector<std::string> gather(std::string_view mine) override {
      ++exchanges;
      meeting.bytes[static_cast<std::size_t>(me)] = mine;
      meeting.barrier.arrive_and_wait();
      std::vector<std::string> all = meeting.bytes;
      meeting.barrier.arrive_and_wait();
      return all;
    }
    Meeting& meeting;
    int me;
    Index exchanges = 0;
  };

  std::vector<Outcome> outcomes(static_cast<std::size_t>(count));
  std::vector<std::thread> threads;
  threads.reserve(outcomes.size());
  for (Outcome& outcome : outcomes) {
    threads.emplace_back([&meeting, &run, &outcome, number = static_cast<int>(threads.size())] {
      ThreadRank rank(meeting, number);
      outcome.error = testing::error_of([&] { outcome.fit = run(rank); });
      outcome.exchanges = rank.exchanges;
    });
  }
  for (std::thread& thread : threads) thread.join();
  return outcomes;
}

/// Sharded sums are rounded differently, which moves the draws by next to nothing.
void check_like_one_process(const std::vector<Outcome>& outcomes, const hs::Fit& whole) {
  for (const Outcome& outcome : outcomes) {
    INFO(outcome.error);
    REQUIRE(outcome.fit);
    check_same_fit(*outcome.fit, *outcomes[0].fit);
  }
  REQUIRE(outcomes[0].fit->draw_count() == whole.draw_count());
  CHECK((outcomes[0].fit->draws() - whole.draws()).cwiseAbs().maxCoeff() < 1e-4 * whole.sd()[0]);
}

struct EventSink {
  std::string events;
  Index draws = 0;

  void begin(const hs::RunInfo& info) { events += "begin " + std::to_string(info.chains); }
  void operator()(const hs::Draw& /*draw*/) { events += draws++ == 0 ? ", draws" : ""; }
  void end() { events += ", end"; }
};

}  // namespace

FOR_BOTH_KERNELS("A run that is stopped anywhere resumes to the same fit, and reads little twice") {
  Data data;
  data.nan_above = std::is_same_v<TestType, hs::BootstrapMetropolis> ? 0.1 : 0.04;
  const auto run = [&](const hs::Options& options) {
    return hs::sample(data.posterior(), 0.0, TestType{}, options);
  };
  const hs::Fit unbroken = run({.draws = 500, .seed = 2});
  const std::int64_t all_calls = data.calls.made;
  CHECK(unbroken.nan_count() > 0);

  const testing::TemporaryFolder folder;
  hs::Options options{.draws = 500, .seed = 2, .checkpoint = folder / "run"};
  std::int64_t spent = 0;
  for (int cut = 0; cut < 4; ++cut) {
    options.stop = data.calls.restart(all_calls / (cut == 0 ? 50 : 8));
    CHECK(run(options).was_stopped());
    spent += data.calls.made;
    options.seed = {};
  }
  options.threads = 2;
  options.stop = data.calls.restart();
  check_same_fit(run(options), unbroken);
  CHECK(spent + data.calls.made < all_calls * 5 / 4);
}

TEST_CASE("Asking for more extends a finished run to what an unbroken run gives") {
  Data data;
  const testing::TemporaryFolder folder;
  const auto check = [&](const auto& kernel, const char* file, hs::Options options) {
    options.seed = 3;
    const hs::Fit unbroken = hs::sample(data.posterior(), 0.0, kernel, options);
    const hs::Options less{.draws = 300, .seed = 3, .checkpoint = folder / file};
    hs::sample(data.posterior(), 0.0, kernel, less);
    options.checkpoint = folder / file;
    check_same_fit(hs::sample(data.posterior(), 0.0, kernel, options), unbroken);
  };
  check(hs::BootstrapMetropolis{}, "subsets", {});
  const hs::LittleBootstraps weighted{.bags = 2, .weights = hs::BagWeights::multinomial};
  check(weighted, "bags", {.draws = 2600});
  check(weighted, "bags", {.min_ess = 3000});
}

TEST_CASE("A finished run of format version 1 gives its draws back, also once it is saved anew") {
  Data data;
  // These are the same in every build.
  for (Index i = 0; i < Data::rows; ++i)
    data.y[i] = static_cast<double>(i * 7919 % 1001 - 500) / 256;
  const testing::TemporaryFolder folder;
  std::filesystem::copy_file(HASTINGS_SOURCE_DIR "/tests/bootstrap/data/version_1.checkpoint",
                             folder / "run");
  const auto run = [&](int draws) {
    return hs::sample(data.posterior(), 0.0, hs::LittleBootstraps{.bags = 2},
                      {.warmup = 60, .draws = draws, .checkpoint = folder / "run"})
        .draws();
  };
  for (int round = 0; round < 2; ++round) {
    const Eigen::MatrixXd draws = run(40);
    // As they were when the file was made. Processors differ in the last bits of their normals.
    CHECK(std::abs(draws(0) + 0.001219727) < 1e-6);
    CHECK(std::abs(draws(333) + 0.006477137) < 1e-6);
    CHECK(std::abs(draws(639) + 0.005063360) < 1e-6);
    run(1000);
  }
}

FOR_BOTH_KERNELS("A checkpoint is refused for other settings, or for a change in any one row") {
  Data data;
  const testing::TemporaryFolder folder;
  const hs::Options options{.draws = 10, .seed = 4, .checkpoint = folder / "run"};
  hs::sample(data.posterior(), 0.0, TestType{}, options);
  CHECK_ERROR("settings", hs::sample(data.posterior(), 0.0, TestType{.block_size = 2}, options));
  for (const Index row : {Index{7}, Data::rows - 1}) {
    const double before = std::exchange(data.y[row], 5);
    CHECK_ERROR("data have changed", hs::sample(data.posterior(), 0.0, TestType{}, options));
    data.y[row] = before;
  }
}

FOR_BOTH_KERNELS("A stop keeps the draws so far as unchecked; progress and sinks hear of it") {
  Data data;
  EventSink sink;
  std::stop_source source;
  hs::Progress last;
  hs::Options options{.draws = 1e6, .seed = 5, .sinks = {sink}, .stop = source.get_token()};
  options.progress = [&](const hs::Progress& progress) {
    if ((last = progress).draws > 0) source.request_stop();
  };
  const hs::Fit fit = hs::sample(data.posterior(), 0.0, TestType{}, options);
  CHECK(fit.was_stopped());
  CHECK_FALSE(fit.converged());
  CHECK_CONTAINS(testing::text_of(fit), "before its draws were checked");
  CHECK(fit.draw_count() == last.draws);
  CHECK(last.phase == hs::Progress::Phase::finished);
  CHECK(std::abs(fit.sd()[0] * std::sqrt(Data::rows) - 1) < 0.15);
  CHECK(sink.events == "begin 16, draws, end");
  CHECK(sink.draws == 16 * fit.draw_count());
}

FOR_BOTH_KERNELS("Two ranks share the work, and each gets the bytes of one process") {
  Data data;
  hs::Options options{.chains = 32, .draws = 400, .seed = 6};
  const hs::Fit alone = hs::sample(data.posterior(), 0.0, TestType{}, options);
  const std::int64_t all_calls = data.calls.made.exchange(0);
  const auto outcomes = on_ranks(2, [&](hs::Ranks& ranks) {
    hs::Options mine = options;
    mine.ranks = &ranks;
    return hs::sample(data.posterior(), 0.0, TestType{}, mine);
  });
  for (const Outcome& outcome : outcomes) check_same_fit(outcome.fit.value(), alone);
  CHECK(data.calls.made < all_calls * 11 / 10);
}

TEMPLATE_TEST_CASE("Sharded rows give one process's draws, with about one exchange for each sum",
                   "", hs::Metropolis<>, hs::BootstrapMetropolis, hs::LittleBootstraps) {
  Data data;
  const auto outcomes = on_ranks(3, [&](hs::Ranks& ranks) {
    const auto target = data.sharded({0, 0, 7001, Data::rows}, ranks);
    return hs::sample(target, 0.0, TestType{}, {.chains = 20, .draws = 100, .threads = 4});
  });
  const std::int64_t sharded_calls = data.calls.made.exchange(0);
  REQUIRE(outcomes[0].fit);
  const hs::Options options{.chains = 20, .draws = 100, .seed = outcomes[0].fit->seed()};
  check_like_one_process(outcomes, hs::sample(data.posterior(), 0.0, TestType{}, options));
  CHECK(sharded_calls == data.calls.made);
  // No sum has fewer than 1000 rows, of which 10 count as calls.
  CHECK(outcomes[0].exchanges < sharded_calls / 10);
}

TEST_CASE("A block that lies on two ranks is still one unit") {
  Data data;
  const hs::BootstrapMetropolis kernel{.subsets = 2, .subset_size = 8, .block_size = 2000};
  const hs::Options options{.warmup = 100, .draws = 100, .seed = 8};
  const auto outcomes = on_ranks(2, [&](hs::Ranks& ranks) {
    return hs::sample(data.sharded({0, 9000, Data::rows}, ranks), 0.0, kernel, options);
  });
  check_like_one_process(outcomes, hs::sample(data.posterior(), 0.0, kernel, options));
}

FOR_BOTH_KERNELS("A sharded run resumes, and an error on one rank ends them all") {
  Data data;
  const auto run = [&](const hs::Options& options, Index middle = 9000) {
    return on_ranks(2, [&](hs::Ranks& ranks) {
      return hs::sample(data.sharded({0, middle, Data::rows}, ranks), 0.0, TestType{}, options);
    });
  };
  hs::Options options{.draws = 100, .seed = 9};
  const auto unbroken = run(options);
  const testing::TemporaryFolder folder;
  options.checkpoint = folder / "run";
  options.stop = data.calls.restart(data.calls.made / 2);
  for (const Outcome& outcome : run(options)) CHECK(outcome.fit.value().was_stopped());
  options.stop = {};
  for (const Outcome& outcome : run(options)) {
    check_same_fit(outcome.fit.value(), unbroken[0].fit.value());
  }

  for (const Outcome& outcome : run({}, -1)) CHECK_CONTAINS(outcome.error, "on rank 0 is -1");
  data.bad_row = 15'001;
  for (const Outcome& outcome : run({})) CHECK_CONTAINS(outcome.error, "a bad row");
}
