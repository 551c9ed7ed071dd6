#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "hastings/math/densities.hpp"
#include "support/exact.hpp"
#include "support/resume.hpp"

namespace hs = hastings;
namespace fs = std::filesystem;
using testing::check_same_fit;

namespace {

/// A normal mean and scale. Its 18 chains fill one group of lanes, and leave two alone.
struct Model {
  testing::Calls* calls = nullptr;
  double y = 1.5;
  std::chrono::microseconds pause{0};

  auto operator()(const auto& p) const {
    if (calls != nullptr) calls->count();
    std::this_thread::sleep_for(pause);
    return hs::normal_lpdf(p[0], 0, 3) + hs::gamma_lpdf(p[1], 5, 5) +
           hs::normal_lpdf(y, p[0], p[1]);
  }
};

const hs::Parameters start{{"mu", 0.0}, {"sigma", 1.0, hs::positive}};

hs::Fit run(const hs::Options& options, const Model& model = {},
            const hs::Parameters& from = start) {
  return hs::sample(hs::vectorised(model), from, options);
}

hs::Options with(hs::Options options, const fs::path& path) {
  options.checkpoint = path;
  return options;
}

std::string contents(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void write(const fs::path& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

/// Starts `work` in a new process, which exits with what that returns.
template <class Work>
pid_t spawn(const Work& work) {
  const pid_t child = fork();
  if (child != 0) return child;
  try {
    _exit(work());
  } catch (...) {
    _exit(99);
  }
}

int status_of(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

/// Makes the checksums right again, so that the damage reaches the code behind them.
void reseal(std::string& bytes) {
  const auto field = [&](std::size_t at) {
    std::uint64_t value = 0;
    std::memcpy(&value, &bytes[at], sizeof value);
    return std::min<std::size_t>(value, bytes.size());
  };
  const auto seal = [&](std::size_t at, std::size_t begin, std::size_t size) {
    const std::uint32_t crc = hs::detail::crc32(std::string_view(bytes).substr(begin, size));
    std::memcpy(&bytes[at], &crc, sizeof crc);
  };
  seal(36, 48, field(12) - 48);
  seal(40, field(20), field(28));
  seal(44, 0, 44);
}

const hs::Options tiny{.chains = 1, .warmup = 60, .draws = 5, .seed = 4};

}  // namespace

TEST_CASE("the checksum is zlib's") {
  CHECK(hs::detail::crc32("123456789") == 0xcbf43926U);
  CHECK(hs::detail::crc32("6789 and more", hs::detail::crc32("12345")) ==
        hs::detail::crc32("123456789 and more"));
}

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

TEST_CASE("a save that fails at any byte is an error, and the checkpoint before it still loads") {
  const testing::TemporaryFolder folder;
  const fs::path path = folder / "run";
  run(with(tiny, path));
  const std::string before = contents(path);
  hs::Options longer = tiny;
  longer.draws = 40;
  const hs::Fit expected = run(longer);

  const auto fails_at = [&](std::size_t limit) {
    write(path, before);
    return status_of(spawn([&] {
             std::signal(SIGXFSZ, SIG_IGN);
             const rlimit most{limit, limit};
             setrlimit(RLIMIT_FSIZE, &most);
             const std::string error = testing::error_of([&] { run(with(longer, path)); });
             return error.find("could not write the checkpoint") != std::string::npos ? 1 : 0;
           })) == 1;
  };
  std::size_t limit = 0;
  for (; fails_at(limit); limit += 499) check_same_fit(run(with(longer, path)), expected);
  CHECK(limit > before.size());
}

TEST_CASE("a cut or altered checkpoint is refused by name, and left as it is") {
  const testing::TemporaryFolder folder;
  const fs::path path = folder / "precious";
  run(with(tiny, path));
  const std::string whole = contents(path);
  const auto is_refused = [&](const std::string& bytes) {
    write(path, bytes);
    const std::string error = testing::error_of([&] { run(with(tiny, path)); });
    return error.find(path.string() + " is refused") != std::string::npos &&
           contents(path) == bytes;
  };
  std::size_t refused = 0;
  std::size_t tried = 0;
  for (std::size_t at = 0; at < whole.size(); at += at < 400 ? 1 : 23, tried += 2) {
    std::string altered = whole;
    altered[at] = static_cast<char>(altered[at] ^ (1 << at % 8));
    refused += (is_refused(altered) ? 1 : 0) + (is_refused(whole.substr(0, at)) ? 1 : 0);
  }
  CHECK(refused == tried);

  write(path, "mu,sigma\n1,2\n");
  CHECK_ERROR("not a checkpoint", run(with(tiny, path)));
  std::string later = whole;
  later[8] = 2;
  write(path, later);
  CHECK_ERROR("format is version 2", run(with(tiny, path)));
}

TEST_CASE("a checkpoint of another model or other settings is refused") {
  const testing::TemporaryFolder folder;
  const fs::path path = folder / "run";
  testing::Calls calls;
  hs::Options options{.chains = 4, .warmup = 4000, .draws = 5, .seed = 5, .checkpoint = path};
  const bool in_warmup = GENERATE(false, true);
  options.stop = calls.restart(in_warmup ? 1000 : -1);
  CHECK(run(options, {&calls}).was_stopped() == in_warmup);
  options.stop = {};
  const std::string before = contents(path);

  const auto changed = [&](auto member, auto value) {
    hs::Options other = options;
    other.*member = value;
    return run(other);
  };
  CHECK_ERROR("model or its data have changed", run(options, {.y = 1.5001}));
  CHECK_ERROR("seed 5, but this call has 6", changed(&hs::Options::seed, 6));
  CHECK_ERROR("chains 4, but this call has 5", changed(&hs::Options::chains, 5));
  CHECK_ERROR("thin 1", changed(&hs::Options::thin, 2));
  CHECK_ERROR("warmup 4000", changed(&hs::Options::warmup, std::nullopt));
  CHECK_ERROR("another start", run(options, {}, {{"mu", 1.0}, {"sigma", 1.0, hs::positive}}));
  CHECK_ERROR("parameter mu", run(options, {}, {{"m", 0.0}, {"sigma", 1.0, hs::positive}}));
  CHECK_ERROR("constraint on sigma",
              run(options, {}, {{"mu", 0.0}, {"sigma", 1.0, hs::above(0.1)}}));
  CHECK_ERROR("another kernel", hs::sample(hs::vectorised(Model{}), start,
                                           hs::Metropolis{hs::RandomWalk{0.5}}, options));
  CHECK(contents(path) == before);
}

TEST_CASE(
    "a path that can't be used is an error before any work, and a failed call leaves no file") {
  const testing::TemporaryFolder folder;
  testing::Calls calls;
  CHECK_ERROR("could not create", run({.checkpoint = folder / "no/such"}, {&calls}));
  CHECK_ERROR("could not open", run({.checkpoint = folder / "."}, {&calls}));
  CHECK(calls.made == 0);
  CHECK_ERROR("at the start", run({.checkpoint = folder / "run"}, {.y = hs::infinity}));
  CHECK(fs::is_empty(folder / "."));

  const auto same_file = [&](const hs::Progress&) { run(with(tiny, folder / "run")); };
  CHECK_ERROR("another run is using it",
              run({.checkpoint = folder / "run", .progress = same_file}));
}

TEST_CASE("damage behind right checksums ends in a fit or a refusal, in bounded memory") {
  const testing::TemporaryFolder folder;
  const fs::path path = folder / "run";
  testing::Calls calls;
  hs::Options options{.chains = 5, .warmup = 300, .draws = 20, .seed = 6, .checkpoint = path};
  options.stop = calls.restart(GENERATE(-1, 20));
  run(options, {&calls});
  options.stop = {};
  options.draws = 22;
  const std::string whole = contents(path);

  const int status = status_of(spawn([&] {
    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlim_t bytes = pages * static_cast<rlim_t>(getpagesize()) + (rlim_t{1} << 26);
    const rlimit most{bytes, bytes};
    setrlimit(RLIMIT_AS, &most);
    std::mt19937_64 random(7);
    int refused = 0;
    for (int trial = 0; trial < 1500; ++trial) {
      std::string bytes_now = whole;
      // Sizes and counts stand near the start of the file and of the state.
      std::uint64_t state = 0;
      std::memcpy(&state, &whole[20], sizeof state);
      const std::size_t places[] = {12 + random() % 600, state + random() % 500, random()};
      const std::uint64_t values[] = {0, 1, random() % 64, ~0ULL, 1ULL << random() % 64, random()};
      std::memcpy(&bytes_now[places[random() % 3] % (whole.size() - 8)], &values[random() % 6],
                  1U << random() % 4);
      reseal(bytes_now);
      write(path, bytes_now);
      const std::string error = testing::error_of([&] { run(options); });
      refused += error.find("is refused") != std::string::npos ? 1 : 0;
      if (!error.starts_with("hastings: ") && error != "nothing was thrown") return 2;
    }
    return refused > 300 ? 0 : 1;
  }));
  CHECK(status == 0);
}

TEST_CASE("checkpoints of format version 1 open whole") {
  const testing::TemporaryFolder folder;
  const fs::path path = folder / "run";
  const fs::path data = fs::path(HASTINGS_SOURCE_DIR) / "tests/run/data";
  const hs::Options options{
      .chains = 18, .warmup = 500, .draws = 40, .thin = 3, .checkpoint = path};
  hs::Options longer = options;
  longer.draws = 2000;

  fs::copy_file(data / "version_1.checkpoint", path);
  const hs::Fit saved = run(options);
  CHECK(saved.seed() == 2027);
  // The draws as they were when the file was made, column by column.
  const Eigen::MatrixXd draws = saved.draws();
  CHECK(hs::detail::crc32({reinterpret_cast<const char*>(draws.data()), 18 * 40 * 2 * 8}) ==
        0xcc0d5595U);
  const hs::Fit extended = run(longer);
  CHECK(extended.chains(0).topRows(40) == saved.chains(0));

  // y is normal around 0 with a variance of 9 + sigma^2, so mu's mean given sigma is known.
  double weight = 0;
  double mean = 0;
  for (int i = 1; i < 10'000; ++i) {
    const double variance = 9 + 1e-6 * i * i;
    const double w =
        std::exp(hs::gamma_lpdf(1e-3 * i, 5, 5) + hs::normal_lpdf(1.5, 0, std::sqrt(variance)));
    weight += w;
    mean += w * 1.5 * 9 / variance;
  }
  testing::check_mean(extended.chains(0).array(), mean / weight, 0.02);

  fs::copy_file(data / "version_1_in_warm_up.checkpoint", path,
                fs::copy_options::overwrite_existing);
  const hs::Fit warmed = run(longer);
  CHECK(warmed.seed() == 2027);
  testing::check_mean(warmed.chains(0).array(), mean / weight, 0.02);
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
