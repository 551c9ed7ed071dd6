// Checkpoints that fail to be written, are damaged, or come from another run or release.
#include "run/saved_runs.hpp"

namespace checkpoint_file_test {

using namespace saved_runs;

namespace {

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

/// The exact posterior mean of the model's first parameter.
double exact_mean() {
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
  return mean / weight;
}

}  // namespace

TEST_CASE("the checksum is zlib's") {
  CHECK(hs::detail::crc32("123456789") == 0xcbf43926U);
  CHECK(hs::detail::crc32("6789 and more", hs::detail::crc32("12345")) ==
        hs::detail::crc32("123456789 and more"));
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
  later[8] = 3;
  write(path, later);
  CHECK_ERROR("format is version 3", run(with(tiny, path)));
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

TEST_CASE("a start and a covariance may differ by another build's rounding, but by no more") {
  const testing::TemporaryFolder folder;
  const auto resume = [&](double start_error, double covariance_error, int draws) {
    const Eigen::Matrix2d covariance{{1, 0.1 + covariance_error}, {0.1 + covariance_error, 0.3}};
    return hs::sample(hs::vectorised(Model{}),
                      hs::Parameters{{"mu", start_error}, {"sigma", 1.0, hs::positive}},
                      hs::Metropolis{hs::RandomWalk{covariance}},
                      {.draws = draws, .seed = 1, .checkpoint = folder / "run"});
  };
  resume(0, 0, 10);
  const hs::Fit resumed = resume(1e-15, 1e-15, 30);
  CHECK_ERROR("another start", resume(1e-8, 0, 30));
  CHECK_ERROR("another kernel", resume(0, 1e-8, 30));
  fs::remove(folder / "run");
  check_same_fit(resumed, resume(0, 0, 30));
}

TEST_CASE("warm-up goes on from the saved start, and still tells rounding from other data") {
  const testing::TemporaryFolder folder;
  testing::Calls calls;
  hs::Options options{.chains = 4, .draws = 5, .seed = 5};
  const hs::Fit unbroken = run(options);
  options.checkpoint = folder / "run";
  options.stop = calls.restart(300);
  CHECK(run(options, {&calls}).draw_count() == 0);
  options.stop = {};
  const hs::Parameters rounded{{"mu", 1e-14}, {"sigma", 1.0, hs::positive}};
  CHECK_ERROR("data have changed", run(options, {.y = 1.5001}, rounded));
  check_same_fit(run(options, {}, rounded), unbroken);
  CHECK(run(options, {.y = 1.5 + 1e-8}).draws() == unbroken.draws());
}

TEST_CASE("settings within settings may differ by rounding too") {
  struct Part {
    Eigen::Vector2d sds;
    void persist(hs::Archive& archive) const { archive.expect("sds", sds); }
  };
  const auto load = [](const Part& part) {
    hs::Archive saved;
    saved.expect_all("parts", Part{{3, 4}}, Part{{1, 2}});
    hs::Archive(saved.written()).expect_all("parts", Part{{3, 4}}, part);
  };
  CHECK_NOTHROW(load({{1, 2 + 1e-15}}));
  CHECK_ERROR("another parts", load({{1, 2 + 1e-8}}));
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

  testing::check_mean(extended.chains(0).array(), exact_mean(), 0.02);

  fs::copy_file(data / "version_1_in_warm_up.checkpoint", path,
                fs::copy_options::overwrite_existing);
  const hs::Fit warmed = run(longer);
  CHECK(warmed.seed() == 2027);
  testing::check_mean(warmed.chains(0).array(), exact_mean(), 0.02);
}

TEST_CASE("a checkpoint of format version 2, saved between two draws, opens whole") {
  const testing::TemporaryFolder folder;
  const fs::path path = folder / "run";
  fs::copy_file(fs::path(HASTINGS_SOURCE_DIR) / "tests/run/data/version_2.checkpoint", path);
  hs::Options options{.chains = 18, .warmup = 500, .draws = 5, .thin = 300, .checkpoint = path};
  const hs::Fit saved = run(options);
  const Eigen::MatrixXd draws = saved.draws();
  CHECK(hs::detail::crc32({reinterpret_cast<const char*>(draws.data()), 18 * 5 * 2 * 8}) ==
        0xd4216435U);
  CHECK(saved.acceptance_rate() == 0.64821081656953061);  // of 5 x 300 + 273 steps
  options.draws = 300;
  testing::check_mean(run(options).chains(0).array(), exact_mean(), 0.02);
}

}  // namespace checkpoint_file_test
