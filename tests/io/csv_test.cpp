// The CSV sinks: every digit, any name, constant memory, and no silent loss.
#include "support/csv.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include <bit>
#include <clocale>
#include <csignal>
#include <locale>
#include <random>

#include "io/files.hpp"

namespace hs = hastings;
namespace fs = std::filesystem;
using testing::read_file;
using testing::run;
using testing::std_normal;
using testing::TemporaryFolder;

namespace {

const hs::Parameters start{{"mu", 0.0}, {"b", Eigen::Vector2d::Zero()}};

/// Feeds a sink by hand: one column of `draws` for each draw, chain by chain within iterations.
void feed(const hs::AnySink& sink, const hs::Parameters& parameters, hs::Index chains,
          const Eigen::MatrixXd& draws) {
  sink.begin({parameters, chains, 0, {}, 1, 7});
  for (hs::Index i = 0; i < draws.cols(); ++i) {
    sink({i % chains, i / chains, -1.5, {&draws(0, i), draws.rows()}});
  }
  sink.end();
}

/// Makes the process's locale one with a decimal comma: C++'s always, and C's if one is installed.
class CommaLocale {
 public:
  CommaLocale() : before_(std::locale::global(std::locale(std::locale::classic(), new Comma))) {
    std::setlocale(LC_ALL, "de_DE.UTF-8");
  }
  ~CommaLocale() { std::locale::global(before_); }

 private:
  struct Comma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };

  std::locale before_;
};

/// Makes writes fail beyond this size of file, as on a disk that fills.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_ = {};
};

}  // namespace

TEST_CASE("N(1e6, 1) written under a decimal-comma locale is read back bit for bit") {
  const TemporaryFolder folder;
  hs::StanCsv stan(folder / "stan.csv");
  const auto far = [](const Eigen::VectorXd& x) { return -(x[0] - 1e6) * (x[0] - 1e6) / 2; };
  const hs::Fit fit = [&] {
    const CommaLocale locale;
    return run(
        far, {{"x", 1e6}},
        {.chains = 3, .draws = 5000, .seed = 1, .sinks = {stan, hs::TidyCsv(folder / "t.csv")}});
  }();
  const Eigen::MatrixXd chains = fit.chains(0);
  const testing::Csv tidy = testing::read_csv(folder / "t.csv");
  REQUIRE(tidy.rows.size() == 15'000);
  CHECK(tidy.column("x") == chains.transpose().reshaped());
  CHECK(tidy.cell(14'998, ".chain") == "2");
  CHECK(tidy.cell(14'998, ".iteration") == "5000");
  REQUIRE(stan.paths().size() == 3);
  for (int c = 0; c < 3; ++c) {
    const testing::Csv file = testing::read_csv(stan.paths()[c]);
    REQUIRE(file.rows.size() == 5000);
    CHECK(file.column("x") == chains.col(c));
    CHECK(file.number(4999, "lp__") == far(chains.col(c).tail(1)));
    CHECK_CONTAINS(read_file(stan.paths()[c]).substr(0, 200), "# num_samples = 5000 ");
  }
}

TEST_CASE("any double survives") {
  std::mt19937_64 bits(1);
  Eigen::MatrixXd draws(3, 5000);
  for (double& x : draws.reshaped()) x = std::bit_cast<double>(bits());
  draws.col(0) << 0.0, 5e-324, -2.2250738585072014e-308;
  draws.col(1) << -0.0, 5e-324, -2.2250738585072014e-308;  // equal to the last, but for its bits
  draws.col(2) << hs::infinity, -hs::infinity, -1.7976931348623157e308;
  const TemporaryFolder folder;
  feed(hs::TidyCsv(folder / "t.csv"), start, 1, draws);
  const Eigen::MatrixXd back =
      testing::read_csv(folder / "t.csv").matrix().rightCols(3).transpose();
  const auto same = [](double a, double b) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
  };
  REQUIRE(back.cols() == draws.cols());
  CHECK(std::equal(draws.data(), draws.data() + draws.size(), back.data(), same));
}

TEST_CASE("names stay text, and stay distinct") {
  const hs::Parameters odd{{"<b>&\"", 0.0}, {"log.s", 0.0}, {"log_s", 0.0},
                           {"a,b\nc", 0.0}, {"=1+1", 0.0},  {"lp__", 0.0},
                           {".chain", 0.0}, {"chain", 0.0}, {"σ", Eigen::Vector2d::Zero()}};
  const TemporaryFolder folder;
  const Eigen::MatrixXd draw = Eigen::VectorXd::LinSpaced(10, 1, 10);
  feed(hs::TidyCsv(folder / "t.csv"), odd, 1, draw);
  CHECK(read_file(folder / "t.csv") ==
        ".chain,.iteration,lp__,\"<b>&\"\"\",log.s,log_s,\"a,b\nc\",\"'=1+1\",lp___2,.chain_2,"
        "chain,σ[1],σ[2]\n1,1,-1.5,1,2,3,4,5,6,7,8,9,10\n");
  feed(hs::StanCsv(folder / "s"), odd, 1, draw);
  CHECK_CONTAINS(read_file(folder / "s_1.csv"),
                 "\nlp__,_b_,log_s_2,log_s,a_b_c,_1_1,lp_,_chain,chain_2,σ.1,σ.2\n-1.5,1,");
  CHECK_CONTAINS(read_file(folder / "s_1.csv"), "# (a_b_c is a%2Cb%0Ac)\n");
}

TEST_CASE("the files of a resumed run equal those of an unbroken one") {
  const TemporaryFolder folder;
  const auto write = [&](const std::string& name, int draws, const hs::Checkpoint& checkpoint) {
    run(std_normal, start,
        {.chains = 2,
         .draws = draws,
         .thin = 7,
         .seed = 3,
         .checkpoint = checkpoint,
         .sinks = {hs::StanCsv(folder / name), hs::TidyCsv(folder / name)}});
  };
  write("whole", 3000, {});
  write("cut", 1000, folder / "run");
  CHECK(testing::read_csv(folder / "cut_2.csv").rows.size() == 1000);
  write("cut", 3000, folder / "run");
  for (const std::string ending : {"", "_1.csv", "_2.csv"}) {
    const std::string whole = read_file(folder / ("whole" + ending));
    CHECK(whole.size() > 100'000);
    CHECK((read_file(folder / ("cut" + ending)) == whole));
  }
  CHECK_CONTAINS(read_file(folder / "cut_1.csv").substr(0, 200), "# num_samples = 21000 ");
}

TEST_CASE("making a sink touches no file, and a refused run leaves files as they are") {
  const TemporaryFolder folder;
  CHECK_NOTHROW(hs::TidyCsv(folder / "only/on/rank/0.csv"));
  CHECK_NOTHROW(hs::StanCsv(folder / "only/on/rank/0.csv"));
  testing::write_file(folder / "t.csv", "old");
  testing::write_file(folder / "s_1.csv", "old");
  testing::write_file(folder / "run", "This is no checkpoint.");
  hs::Options options{.draws = 10,
                      .sinks = {hs::TidyCsv(folder / "t.csv"), hs::StanCsv(folder / "s.csv"),
                                hs::TidyCsv(folder / "new.csv")}};
  CHECK_THROWS(run([](const Eigen::VectorXd&) { return -hs::infinity; }, start, options));
  options.checkpoint = folder / "run";
  CHECK_THROWS(run(std_normal, start, options));
  options.checkpoint = {};
  options.sinks.emplace_back(hs::TidyCsv(folder / "no/such.csv"));
  int calls = 0;
  const auto counted = [&](const Eigen::VectorXd& x) { return ++calls, std_normal(x); };
  CHECK_ERROR("no/such.csv: No such file", run(counted, start, options));
  CHECK(calls < 10);  // before warm-up
  options.sinks.clear();
  CHECK(read_file(folder / "t.csv") == "old");
  CHECK(read_file(folder / "s_1.csv") == "old");
  CHECK(std::distance(fs::directory_iterator(folder / ""), {}) == 3);
}

TEST_CASE("bad paths and misuse are refused by name") {
  const TemporaryFolder folder;
  CHECK_ERROR("empty", hs::TidyCsv(""));
  CHECK_ERROR("need a name", hs::StanCsv(folder / ""));
  CHECK_ERROR("Is a directory", hs::AnySink(hs::TidyCsv(folder / "")).check_destination());
  CHECK_ERROR("no/s_1.csv", hs::StanCsv(folder / "no/s").check_destination());
  hs::TidyCsv tidy(folder / "t.csv");
  CHECK_ERROR("before begin()", tidy({0, 0, 0, {nullptr, 0}}));
  CHECK_ERROR("expected 3 values of chain 1",
              run(std_normal, start, {.draws = 10, .sinks = {tidy, tidy}}));
}

TEST_CASE("a disk that fills at any byte is an error") {
  const TemporaryFolder folder;
  const Eigen::MatrixXd draws = Eigen::VectorXd::LinSpaced(18, 0, 1).reshaped(3, 6);
  const auto check = [&](const hs::AnySink& sink, const std::string& name) {
    feed(sink, start, 2, draws);
    const std::string whole = read_file(folder / name);
    std::size_t silent = 0;
    for (std::size_t room = 0; room < whole.size(); ++room) {
      const FileSizeLimit limit(room);
      const std::string error = testing::error_of([&] { feed(sink, start, 2, draws); });
      silent += error.starts_with("hastings: cannot write " + (folder / "").string()) ? 0 : 1;
    }
    CHECK(silent == 0);
    feed(sink, start, 2, draws);
    CHECK(read_file(folder / name) == whole);
  };
  check(hs::TidyCsv(folder / "t.csv"), "t.csv");
  check(hs::StanCsv(folder / "s.csv"), "s_1.csv");
  CHECK_ERROR("/dev/full: No space left",
              run(std_normal, start, {.draws = 1, .sinks = {hs::TidyCsv("/dev/full")}}));
}

TEST_CASE("a run that throws leaves complete files with chains of equal length") {
  const TemporaryFolder folder;
  const auto throws = [](const hs::Draw& draw) {
    if (draw.iteration == 40 && draw.chain == 1) throw std::runtime_error("enough");
  };
  CHECK_ERROR("enough",
              run(std_normal, start,
                  {.chains = 3,
                   .draws = 100,
                   .sinks = {hs::StanCsv(folder / "s"), hs::TidyCsv(folder / "t.csv"), throws}}));
  CHECK(testing::read_csv(folder / "t.csv").rows.size() == 120);
  for (const char* name : {"s_1.csv", "s_3.csv"}) {
    CHECK(testing::read_csv(folder / name).rows.size() == 40);
    CHECK_CONTAINS(read_file(folder / name), "# num_samples = 40 ");
    CHECK(read_file(folder / name).ends_with("(Total)\n"));
  }
}

TEST_CASE("an earlier run's further chains are removed, and other programs' files are not") {
  const TemporaryFolder folder;
  feed(hs::StanCsv(folder / "s"), start, 3, Eigen::MatrixXd::Zero(3, 3));
  testing::write_file(folder / "s_4.csv", "# model = another\n");
  feed(hs::StanCsv(folder / "s"), start, 2, Eigen::MatrixXd::Zero(3, 2));
  CHECK(fs::exists(folder / "s_2.csv"));
  CHECK_FALSE(fs::exists(folder / "s_3.csv"));
  CHECK(fs::exists(folder / "s_4.csv"));
}

TEST_CASE("streaming 1e4 and 1e6 steps to files takes the same peak memory", "[heap]") {
  const TemporaryFolder folder;
  const hs::Parameters x{{"x", 0.0}};
  std::size_t peak = 0;
  const auto measure = [&](const hs::Draw& draw) {
    if (draw.iteration % 100 != 0) return;
    const auto heap = mallinfo2();
    peak = (std::max)(peak, heap.uordblks + heap.hblkhd);
  };
  const auto sinks = [&] {
    peak = 0;
    return std::vector<hs::AnySink>{hs::StanCsv(folder / "s"), hs::TidyCsv(folder / "t"), measure};
  };
  const auto peak_of_sinks = [&](int draws) {
    const std::vector<hs::AnySink> all = sinks();
    for (const hs::AnySink& sink : all) sink.begin({x, 1, 0, draws, 1, 1});
    for (int t = 0; t < draws; ++t) {
      const double value = std::sin(t);
      for (const hs::AnySink& sink : all) sink({0, t, value, {&value, 1}});
    }
    return peak;
  };
  const std::size_t short_run = peak_of_sinks(10'000);
  CHECK(short_run > 0);
  CHECK(peak_of_sinks(1'000'000) < short_run + 10'000);

  run(std_normal, x, {.chains = 1, .draws = 1e4, .sinks = sinks(), .keep_draws = false});
  const std::size_t short_whole_run = peak;
  run(std_normal, x, {.chains = 1, .draws = 1e6, .sinks = sinks(), .keep_draws = false});
  CHECK(fs::file_size(folder / "s_1.csv") > 30'000'000);
  CHECK(peak < short_whole_run + 100'000);
}
