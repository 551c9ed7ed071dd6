// Runs that are stopped, killed, resumed and watched.
#include "run/saved_runs.hpp"

namespace checkpoint_test {

using namespace saved_runs;

TEST_CASE("a run that is cut in warm-up and in sampling gives the same bytes") {
  testing::Calls calls;
  testing::check_resumes(calls, {.chains = 18, .warmup = 4000, .draws = 1000, .thin = 7, .seed = 1},
                         [&](const hs::Options& options) { return run(options, {&calls}); });
}

TEST_CASE("333 draws in one process and 667 in another are the 1000 of an unbroken run") {
  const testing::TemporaryFolder folder;
  const fs::path path = folder / "run";
  CHECK(status_of(spawn([&] {
          return run({.draws = 333, .thin = 7, .checkpoint = path}).draw_count() == 333 ? 0 : 1;
        })) == 0);

  std::vector<double> seen;
  std::vector<double> expected;
  const auto into = [](std::vector<double>& all) {
    return [&all](const hs::Draw& draw) {
      all.insert(all.end(), {static_cast<double>(draw.chain), static_cast<double>(draw.iteration),
                             draw.log_density, draw.values[0], draw.values[1]});
    };
  };
  const hs::Fit resumed =
      run({.draws = 1000, .thin = 7, .checkpoint = path, .sinks = {into(seen)}});
  const auto seed = resumed.seed();
  check_same_fit(resumed, run({.draws = 1000, .thin = 7, .seed = seed, .sinks = {into(expected)}}));
  CHECK(seen == expected);

  // Asking for fewer draws gives the first ones, and takes none from the file.
  const std::string before = contents(path);
  CHECK(run({.draws = 10, .thin = 7, .checkpoint = path}).draws() ==
        run({.draws = 10, .thin = 7, .seed = seed}).draws());
  CHECK(contents(path) == before);
}

TEST_CASE("a run until convergence resumes, and extends to a higher ESS") {
  const testing::TemporaryFolder folder;
  const fs::path path = folder / "run";
  testing::Calls calls;
  const hs::Options options{.min_ess = 3000, .seed = 2};
  hs::Options cut = with(options, path);
  int stops = 0;
  for (;; ++stops) {
    cut.stop = calls.restart(150);
    if (!run(cut, {&calls}).was_stopped()) break;
  }
  CHECK(stops > 0);
  calls.restart();
  check_same_fit(run(with(options, path), {&calls}), run(options));
  CHECK(calls.made < 10);

  // Far enough that the fit thins what it holds.
  const hs::Options more{.chains = 16, .min_ess = 10'000, .seed = 2};
  check_same_fit(run(with(more, path)), run(more));
  const hs::Options fixed{.draws = 20'001, .seed = 2};
  check_same_fit(run(with(fixed, path)), run(fixed));
  const hs::Fit all = run(with(options, path));
  CHECK(all.thin() > 1);
  CHECK(all.draw_count() * all.thin() >= 20'001);
}

TEST_CASE("a run survives kill -9 in warm-up and in sampling") {
  const testing::TemporaryFolder folder;
  const fs::path path = folder / "run";
  const hs::Options options{.chains = 4, .warmup = 3000, .draws = 3000, .seed = 3};
  const auto size = [&] { return fs::exists(path) ? fs::file_size(path) : 0; };
  for (int life = 0; life < 2; ++life) {
    const auto before = size();
    const pid_t child = spawn([&] {
      run(with(options, path), {.pause = std::chrono::milliseconds(1)});
      return 0;
    });
    // It is killed in the middle of a save, or just after one.
    while (size() == before && waitpid(child, nullptr, WNOHANG) == 0) usleep(100);
    kill(child, SIGKILL);
    CHECK(status_of(child) == -SIGKILL);
  }
  testing::Calls calls;
  check_same_fit(run(with(options, path), {&calls}), run(options));
  CHECK(calls.made < 6000);
}

TEST_CASE("a stop token or a time budget ends a run with the draws so far") {
  testing::Calls calls;
  const hs::Fit cut =
      run({.warmup = 100, .draws = 1e7, .seed = 8, .stop = calls.restart(5000)}, {&calls});
  CHECK(cut.was_stopped());
  CHECK_CONTAINS(testing::all_warnings(cut), "stopped early");
  CHECK(cut.draws() == run({.warmup = 100, .draws = cut.draw_count(), .seed = 8}).draws());

  const hs::Fit none = run({.max_seconds = 0});
  CHECK(none.was_stopped());
  CHECK_FALSE(none.converged());
  CHECK_CONTAINS(testing::text_of(none), "before it kept a draw");
  CHECK_ERROR("stopped", none.mean());
  CHECK(run({.draws = 1e12, .keep_draws = false, .max_seconds = 0.05}).was_stopped());
  CHECK_ERROR("max_seconds is -1", run({.max_seconds = -1}));
}

TEST_CASE("heavy thinning delays no stop, and the steps towards a draw are saved") {
  const testing::TemporaryFolder folder;
  testing::Calls calls;
  hs::Options options{.chains = 1, .warmup = 0, .draws = 12, .thin = 50'000, .seed = 3};
  const hs::Fit unbroken = run(options);
  options.checkpoint = folder / "run";
  for (int cut = 0; cut < 3; ++cut) {
    options.stop = calls.restart(1000);
    CHECK(run(options, {&calls}).draw_count() == 0);
    CHECK(calls.made < 5000);
  }
  options.stop = calls.restart();
  testing::check_same_fit(run(options, {&calls}), unbroken);
  CHECK(calls.made < 12 * 50'000 - 3000);
}

TEST_CASE("a time budget leaves out the reading back, so every call gets further") {
  const testing::TemporaryFolder folder;
  const hs::Options options =
      with({.chains = 1, .warmup = 60, .draws = 50, .seed = 4}, folder / "run");
  run(options);
  hs::Options longer = options;
  longer.draws = 60;
  longer.max_seconds = 0.02;
  longer.sinks = {
      [](const hs::Draw&) { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }};
  CHECK(run(longer).draw_count() > 50);
}

TEST_CASE("progress goes to the callback, on the caller's thread, and changes no draw") {
  std::vector<hs::Progress> seen;
  const auto caller = std::this_thread::get_id();
  hs::Options options{.chains = 17, .warmup = 400, .draws = 400, .seed = 9, .threads = 2};
  const hs::Fit unwatched = run(options);
  options.progress = [&](const hs::Progress& progress) {
    if (std::this_thread::get_id() == caller) seen.push_back(progress);
  };
  check_same_fit(run(options, {.pause = std::chrono::milliseconds(1)}), unwatched);

  REQUIRE(seen.size() >= 3);
  CHECK(seen.front().phase == hs::Progress::Phase::warm_up);
  CHECK(seen[seen.size() - 2].phase == hs::Progress::Phase::sampling);
  const hs::Progress last = seen.back();
  CHECK(last.phase == hs::Progress::Phase::finished);
  CHECK(last.draws == 400);
  CHECK(last.fraction == 1);
  CHECK(last.acceptance_rate == unwatched.acceptance_rate());
  CHECK(std::abs(std::log(last.ess / unwatched.summary()[0].ess_bulk)) < std::log(5));
  CHECK(
      hs::detail::progress_text({hs::Progress::Phase::sampling, 3, 10, 0.25, 125, 0.314, 812.3}) ==
      "sampling [#####---------------]  accept 0.31  ESS ~812  2 min 5 s left");
}

}  // namespace checkpoint_test
